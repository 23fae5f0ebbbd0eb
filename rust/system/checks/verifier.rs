//! The memory that a record's check takes in the release build.

#[test]
fn records_are_verified_within_8000_bytes_of_ram() {
    mctiny_testkit::records::assert_small_verification();
}
