#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    ctxbudget::internals::exercise_scenario(text);
});
