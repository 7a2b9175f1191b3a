use std::time::Duration;
use std::{fs, thread};

use super::*;

fn shell(site: &Site, command: &str) -> Task {
    let (environment, folder) = (vec![("CITY".into(), "北京; ls".into())], site.home.path().to_owned());
    task("fetch", Work::Shell { command: command.into(), environment, folder })
}

#[test]
fn a_command_runs_in_the_folder_and_knows_the_day() {
    let site = Site::new("");
    site.run(&shell(&site, r#"echo "$SKEP_PIPELINE $SKEP_STEP $SKEP_DATE $CITY" > out"#), first()).unwrap();
    assert_eq!(fs::read_to_string(site.home.path().join("out")).unwrap(), "shop fetch 2024-03-01 北京; ls\n");
}

#[test]
fn a_failure_shows_the_end_of_stderr() {
    let site = Site::new("");
    let failure = site.failure(&shell(&site, "seq 100000 >&2; sleep 60 & exit 3"), first());
    assert!(failure.contains("exited with 3") && failure.contains("  100000") && failure.len() < 300, "{failure}");
}

#[test]
fn a_failure_does_not_show_the_commands_password() {
    let site = Site::new("");
    let failure = site.failure(&shell(&site, "DB_PASS=hunter2; echo \"denied: $DB_PASS\" >&2; exit 1"), first());
    assert!(failure.contains("denied: ***"), "{failure}");
    let failure = site.failure(&shell(&site, "set -x; PGPASSWORD=\"${CITY}\" false"), first());
    assert!(failure.contains("***") && !failure.contains("ls'"), "{failure}");
}

#[test]
fn cancelling_ends_the_command_and_its_children() {
    let site = Site::new("");
    let (mut session, beats) = (site.session(), site.home.path().join("beats"));
    let (progress, file) = (Arc::clone(session.progress()), beats.clone());
    thread::spawn(move || {
        while !file.exists() {
            thread::sleep(Duration::from_millis(10));
        }
        progress.cancel();
    });
    let task = shell(&site, "(trap '' TERM; while :; do echo >> beats; sleep 0.02; done) & wait");
    assert_eq!(execute(&task, &first(), &mut session).unwrap_err().kind(), skep_error::Kind::Interrupted);
    let later = || (thread::sleep(Duration::from_millis(150)), fs::read(&beats).unwrap()).1;
    assert_eq!(later(), later());
}
