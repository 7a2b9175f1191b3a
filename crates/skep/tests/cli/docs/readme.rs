//! Each README, followed from top to bottom by a user who has never run skep.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use skep_testkit::MariaDb;

use super::commands::calls;
use super::{Block, Page};
use crate::home::{Home, Run, assert_mentions};

const READMES: [&str; 2] = ["README.md", "README.zh-CN.md"];
/// These build, run these very tests, and hold fixed ports until they are stopped.
const NOT_RUN: [&str; 3] = ["cargo install ", "scripts/test", "skep serve"];

/// `shop` takes the place of the demo's shop.
fn follow(readme: &str, shop: Option<&str>) -> (Home, Run) {
    let (home, mut script) = (Home::new(), String::new());
    home.write("etl/nightly.sh", "#!/bin/sh\nhive -e 'select concat(\"night\", \"ly\")'\n");
    fs::set_permissions(home.path("etl/nightly.sh"), Permissions::from_mode(0o755)).unwrap();
    for Block { language, text } in Page::read(readme).blocks() {
        if language == "toml" {
            home.write("shop.toml", text);
            continue;
        }
        for line in text.lines().filter(|line| !NOT_RUN.iter().any(|start| line.starts_with(start))) {
            script += &match shop.filter(|_| line.starts_with("export SHOP_URL=")) {
                Some(url) => format!("export SHOP_URL={url} SKEP_PASSWORD={}\n", MariaDb::PASSWORD),
                None => format!("{line}\n"),
            };
        }
    }
    let programs = Path::new(env!("CARGO_BIN_EXE_skep")).parent().unwrap();
    let mut shell = Command::new("bash");
    home.enter(&mut shell).env_remove("SKEP_HOME").env_remove("XDG_DATA_HOME").env("HOME", home.path(""));
    shell.env("PATH", format!("{}:/usr/bin:/bin", programs.display())).current_dir(home.path(""));
    let run = Run::of(shell.args(["-euc", &script])).expect(0);
    (home, run)
}

#[test]
fn each_runs_as_written() {
    for readme in READMES {
        let (home, run) = follow(readme, None);
        assert_mentions(&run.stdout, &["\nnightly\n", "| 2024-03-03 | done "]);
        assert_mentions(&run.stderr, &["1 will run", "Imported 33,800 rows", "; equal", "of shop for 3 days"]);
        let shop = rusqlite::Connection::open(home.path("skep-demo/shop.db")).unwrap();
        let rows = |table| shop.query_row(&format!("select count(*) from {table}"), [], |row| row.get(0)).unwrap();
        assert_eq!(["daily_sales", "report"].map::<_, u32>(rows), [1, 3]);
    }
}

#[test]
fn its_commands_run_on_mysql_too() {
    let db = MariaDb::shared().database();
    db.run(
        "CREATE TABLE orders (id INT PRIMARY KEY, amount DECIMAL(10,2), created DATETIME NOT NULL, updated DATETIME)
         SELECT seq id, seq * 1.25 amount, TIMESTAMP'2024-03-01 00:00:00' + INTERVAL seq HOUR created FROM seq_0_to_71",
    );
    follow(READMES[0], Some(&db.url().replace(&format!(":{}", MariaDb::PASSWORD), "")));
    let days = db.lines("SELECT DATE(created), SUM(amount) FROM orders GROUP BY 1 ORDER BY 1");
    assert_eq!(db.lines("SELECT dt, total FROM daily_sales"), days[..1]);
    assert_eq!(db.lines("SELECT dt, total FROM report ORDER BY dt"), days);
}

#[test]
fn both_have_the_same_commands_and_pipeline() {
    let [english, chinese] = READMES.map(|readme| {
        let (files, scripts): (Vec<_>, _) =
            Page::read(readme).blocks().into_iter().partition(|it| it.language == "toml");
        let files: Vec<_> = files.into_iter().map(|block| block.text).collect();
        (files, scripts.iter().flat_map(|block| calls(&block.text)).collect::<Vec<_>>())
    });
    assert_eq!(english, chinese);
}
