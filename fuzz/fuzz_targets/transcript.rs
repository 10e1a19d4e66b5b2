#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    ctxbudget::internals::exercise_transcript(bytes);
});
