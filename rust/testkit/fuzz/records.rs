#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| drop(mctiny_testkit::targets::records::run(input)));
