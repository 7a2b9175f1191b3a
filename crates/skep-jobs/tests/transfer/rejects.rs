use skep_config::{Connection, Tolerance};
use skep_databases::execute;
use skep_jobs::ImportOptions;
use skep_jobs::transfer::{Existing, Limits, Target};
use tempfile::NamedTempFile;

use crate::support::{Site, assert_refused};

fn files_of_rejects(site: &Site) -> usize {
    std::fs::read_dir(site.session.warehouse().config().home.join("rejects")).unwrap().count()
}

#[test]
fn an_import_that_fails_at_a_later_table_keeps_no_file() {
    let (site, file) = (Site::new("create table a (v int); create table b (v int)"), NamedTempFile::new().unwrap());
    let connection = Connection::Sqlite(file.path().to_owned());
    for sql in [
        "CREATE TABLE a (v text)",
        "CREATE TABLE b (v text)",
        "INSERT INTO a VALUES ('1'), ('x')",
        "INSERT INTO b VALUES ('x'), ('y')",
    ] {
        execute(&connection, sql, |_| Ok(())).unwrap();
    }
    let import = |limit| {
        let options = ImportOptions { into: "default".to_owned(), max_rejects: Some(limit), ..Default::default() };
        skep_jobs::import(&site.session, &options.database_job(connection.clone(), &[]).unwrap())
    };
    assert_refused(import(1), &["cannot import b", "more than 1 rows"]);
    assert_eq!(files_of_rejects(&site), 0);
    import(2).unwrap();
    assert_eq!(files_of_rejects(&site), 2);
}

#[test]
fn a_transfer_that_fails_after_its_rows_are_staged_keeps_no_file() {
    let site = Site::new("create table p (k int, v string) stored as parquet location '/p'");
    let send = |rows| {
        let target = site.folder("/p", Existing::Merge { key: vec!["id".to_owned()] });
        let tolerance = Tolerance { max_rejects: Some(1), ..Tolerance::default() };
        site.send(Target::Folder(Box::new(target)), Limits { tolerance, ..Limits::default() }, "id|name", rows)
    };
    assert_refused(send(&["x|a", "NULL|b"]), &["cannot be merged"]);
    assert_eq!(files_of_rejects(&site), 0);
    send(&["x|a", "1|b"]).unwrap();
    assert_eq!(files_of_rejects(&site), 1);
}
