#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| precedent_fuzz::amounts(text));
