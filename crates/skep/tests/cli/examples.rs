//! The jobs in `examples/`, as scripts run through the shims and as pipelines. Both must give the same rows.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use skep_testkit::{Database, MariaDb};

use crate::home::{Home, Run};

pub(crate) struct Example {
    pub(crate) folder: PathBuf,
    pub(crate) db: Database<'static>,
    pub(crate) home: Home,
}

#[derive(Clone, Copy)]
enum Form {
    Script,
    Pipeline,
}

fn examples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples")
}

impl Example {
    pub(crate) fn new(name: &str) -> Self {
        let (folder, db, home) = (examples().join(name), MariaDb::shared().database(), Home::new());
        db.run(&fs::read_to_string(folder.join("mysql.sql")).unwrap());
        home.write("home/config.toml", fs::read(examples().join("config.toml")).unwrap());
        home.ok("shims bin");
        Self { folder, db, home }
    }

    #[track_caller]
    pub(crate) fn run(&self, arguments: &[&str]) -> String {
        let mut command = Command::new(self.folder.join("run.sh"));
        self.home.enter(&mut command).args(arguments).env("SHOP_LOGS", self.home.path("logs"));
        command.env("PATH", format!("{}:{}", self.home.path("bin").display(), env::var("PATH").unwrap()));
        command.env("MYSQL_HOST", "127.0.0.1").env("MYSQL_TCP_PORT", MariaDb::shared().port().to_string());
        command
            .env("MYSQL_DATABASE", self.db.name())
            .env("MYSQL_USER", MariaDb::USER)
            .env("MYSQL_PWD", MariaDb::PASSWORD);
        Run::of(&mut command).expect(0).stdout
    }

    #[track_caller]
    pub(crate) fn run_pipeline(&self, flags: &str) {
        let mut command = self.home.command(&format!("run {flags}"));
        command.arg(self.folder.join("pipeline.toml"));
        Run::of(command.env("MYSQL_URL", self.db.url()).env("SHOP_LOGS", self.home.path("logs"))).expect(0);
    }

    /// `arguments` are the script's, and `flags` are those of `skep run` for the same work.
    #[track_caller]
    fn night(&self, form: Form, arguments: &[&str], flags: &str) {
        match form {
            Form::Script => drop(self.run(arguments)),
            Form::Pipeline => self.run_pipeline(flags),
        }
    }
}

fn in_both_forms(name: &str, test: impl Fn(&Example, Form)) {
    for form in [Form::Script, Form::Pipeline] {
        test(&Example::new(name), form);
    }
}

#[test]
fn each_run_adds_only_the_new_rows() {
    in_both_forms("incremental", |example, form| {
        example.night(form, &["20240301"], "--date 2024-03-01 --fill-snapshots");
        example.db.run(
            "UPDATE members SET name = '读者丙', changed_at = '2024-03-02 08:00:00' WHERE id = 1;
         INSERT INTO loans VALUES (3, 1, NULL, 5.5)",
        );
        example.night(form, &["20240302"], "--date 2024-03-02 --fill-snapshots");
        example.night(form, &["20240302"], "--date 2024-03-02 --restate");
        assert_eq!(
            example.home.sql("select etl_date, name from library.members order by etl_date, id"),
            ["20240301|读者甲", "20240301|读者乙", "20240302|读者丙"]
        );
        assert_eq!(
            example.home.sql("select * from library.loans order by id"),
            ["1|1|养蜂入门|20.00|20240301", "2|2|Bees, and how to keep them|NULL|20240301", "3|1|NULL|5.50|20240302"]
        );
    });
}

#[test]
fn rows_go_to_the_partitions_of_their_months() {
    in_both_forms("dynamic-partitions", |example, form| {
        for flags in ["--date 2024-06-01", "--date 2024-06-02"] {
            example.night(form, &[], flags);
            assert_eq!(
                example.home.sql("show partitions apiary.harvests"),
                ["year=2023/month=12", "year=2024/month=3", "year=2024/month=5"]
            );
        }
        assert_eq!(
            example.home.sql("select * from apiary.harvests order by id"),
            example.db.lines("SELECT *, YEAR(taken_on), MONTH(taken_on) FROM harvests ORDER BY id")
        );
    });
}

#[test]
fn daily_tables_become_partitions_and_counts() {
    in_both_forms("daily-tables", |example, form| {
        example.night(form, &["20240301"], "--date 2024-03-01");
        example.night(form, &["20240301", "20240302"], "--start 2024-03-01 --end 2024-03-02 --restate");
        assert_eq!(
            example.home.sql("select * from post.scans order by id"),
            example.db.lines(
                "SELECT *, 20240301 FROM scans_20240301 UNION SELECT *, 20240302 FROM scans_20240302 ORDER BY id"
            )
        );
        assert_eq!(example.db.lines("SELECT * FROM scan_counts ORDER BY day"), ["20240301|3|2", "20240302|1|1"]);
    });
}

#[test]
fn a_query_is_summed_and_exported() {
    in_both_forms("daily-summary", |example, form| {
        example.night(form, &[], "--date 2024-03-01");
        example.db.run("INSERT INTO sales VALUES (6, 2, 10, '2024-03-02 20:00:00')");
        example.night(form, &[], "--date 2024-03-02");
        assert_eq!(
            example.db.lines("SELECT * FROM sales_by_day ORDER BY day, amount"),
            ["2024-03-01|成都|15.00|NULL", "2024-03-01|杭州|44.50|NULL", "2024-03-02|杭州|42.25|44.50"]
        );
    });
}

#[test]
fn a_ranking_replaces_its_own_day() {
    in_both_forms("top-n", |example, form| {
        for day in ["2024-03-01", "2024-03-02", "2024-03-01"] {
            example.night(form, &[day], &format!("--date {day} --restate"));
        }
        assert_eq!(
            example.db.lines("SELECT * FROM top_films ORDER BY day, seats"),
            [
                "2024-03-01|东区|2|夜班|4",
                "2024-03-01|东区|1|蜂巢|5",
                "2024-03-01|西区|1|长河|6",
                "2024-03-02|西区|1|夜班|2"
            ]
        );
    });
}

#[test]
fn the_check_agrees_that_all_run() {
    let home = Home::new();
    home.write("home/config.toml", fs::read(examples().join("config.toml")).unwrap());
    let report = Run::of(home.command("check --json").arg(examples())).expect(0).json();
    assert_eq!((&report["runs"], &report["cannot_tell"]), (&34.into(), &0.into()), "{report:#}");
}
