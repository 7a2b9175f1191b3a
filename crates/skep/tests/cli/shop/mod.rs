//! The warehouse in `examples/shop`, whose reports must be what MySQL itself works out from the sources.

use std::fs;
use std::process::Command;

use crate::examples::Example;
use crate::home::Run;

const REPORTS: [&str; 5] = ["order_progress", "level_sales", "top_sku", "funnel", "retention"];

/// Applies a day's business, and keeps for MySQL what its tables lack: the log, and each day's levels.
fn trade(shop: &Example, day: &str) {
    let mut generate = Command::new(shop.folder.join("generate.py"));
    generate.args([day, "--size", "60", "--logs"]).arg(shop.home.path("logs"));
    shop.db.run(&Run::of(&mut generate).expect(0).stdout);
    let log = fs::read_to_string(shop.home.path(&format!("logs/app-{day}.log"))).unwrap();
    let lines = log.lines().map(|line| format!("('{}')", line.replace('\\', "\\\\").replace('\'', "''")));
    shop.db.run(&format!(
        "insert into log values {};
         insert into levels select '{day}', id, level from user_info;
         delete from tonight; insert into tonight values ('{day}')",
        lines.collect::<Vec<_>>().join(",")
    ));
}

fn assert_reports_agree(shop: &Example, day: &str, reports: &[&str]) {
    for report in reports {
        let expected = shop.db.lines(&format!("select * from expected_{report} order by 1, 2, 3, 4"));
        let exported = shop.db.lines(&format!("select * from ads_{report} where dt = '{day}' order by 1, 2, 3, 4"));
        assert!(!expected.is_empty(), "{report} on {day}");
        assert_eq!(exported, expected, "{report} on {day}");
    }
}

fn every_row(shop: &Example) -> Vec<String> {
    let tables = shop.home.sql("show tables in shop");
    let rows = shop.home.sql(&tables.iter().map(|it| format!("select '{it}', * from shop.{it};")).collect::<String>());
    // Sqoop ends each time with `.0`, and the ODS tables keep times as text.
    let mut rows: Vec<_> =
        rows.into_iter().map(|row| if row.starts_with("ods_") { row.replace(".0|", "|") } else { row }).collect();
    rows.sort();
    rows
}

/// Runs three nights and the last one again, and gives the warehouse's rows.
fn three_nights(run: impl Fn(&Example, &str)) -> Vec<String> {
    let shop = Example::new("shop");
    shop.db.run(include_str!("expected.sql"));
    // Nobody can come back on the first day.
    for (day, reports) in [("2024-02-20", &REPORTS[..4]), ("2024-02-21", &REPORTS), ("2024-02-22", &REPORTS)] {
        trade(&shop, day);
        run(&shop, day);
        assert_reports_agree(&shop, day, reports);
    }

    let before = every_row(&shop);
    run(&shop, "2024-02-22");
    assert!(every_row(&shop) == before, "the second run changed a table");
    assert_reports_agree(&shop, "2024-02-22", &REPORTS);
    assert_eq!(shop.db.value("select count(distinct dt) from ads_funnel"), "3");
    before
}

#[test]
fn scripts_and_pipeline_give_mysqls_own_answers_and_a_night_can_be_run_again() {
    // These rebuild tables from themselves, and skep cannot tell that doing so twice is harmless.
    let again =
        ["ods_to_dim", "ods_to_dwd", "dws_to_ads"].map(|it| format!("--assume-undone 'sql sql/{it}.hql'")).join(" ");
    let by_pipeline =
        three_nights(|shop, day| shop.run_pipeline(&format!("--date {day} --fill-snapshots --restate {again}")));
    let by_scripts = three_nights(|shop, day| drop(shop.run(&[day])));
    assert_eq!(by_pipeline.iter().zip(&by_scripts).find(|(ours, theirs)| ours != theirs), None);
    assert_eq!(by_pipeline.len(), by_scripts.len());
}
