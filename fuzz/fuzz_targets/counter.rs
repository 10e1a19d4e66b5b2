#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    for newer in [false, true] {
        // A letter and its three markers is the dearest that a byte can be.
        assert!(ctxbudget::internals::count_text("claude", newer, text) as usize <= 4 * text.len());
    }
});
