#[test]
fn every_file_passes() {
    crate::slt::check_files("");
}
