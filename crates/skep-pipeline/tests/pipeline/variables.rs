//! Dates, variables and secrets.

use std::process::Command;

use chrono::Days;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use skep_error::Error;
use skep_pipeline::Work;

use crate::planning::{DAY, Desk, SHOP, scripts, texts};

#[test]
fn dates_take_offsets_and_patterns() {
    let desk = Desk::new();
    let query =
        "select '${date} ${date+1} ${date - 7} ${date-1M} ${date-1y+1w} ${date-1:yyyy年M月d日} ${date:MM-dd HH:mm}'";
    assert_eq!(
        texts(&desk.plan(&scripts(&[("a", query)])).tasks[0]),
        ["select '2024-03-01 2024-03-02 2024-02-23 2024-02-01 2023-03-08 2024年2月29日 03-01 00:00'"]
    );
    for (form, way_out) in [
        (":YYYYMMdd", "yyyy for the year"),
        (":yyyymmdd", "MM for the month"),
        (":yyyyMMDD", "dd for the day"),
        (":%Y%m%d", "yyyyMMdd"),
        (":yyyy-MM-dd hh:mm", "HH for the hour"),
        (":", "yyyyMMdd"),
        ("-1m", "M for months"),
        ("-99999999999", "${date-7}"),
    ] {
        let fault = desk.fault(&scripts(&[("a", &format!("select '${{date{form}}}'"))]));
        assert!(fault.contains(way_out), "{fault}");
    }
}

#[test]
fn a_script_has_hives_variables_beside_the_pipelines() {
    let desk = Desk::new();
    desk.write(
        "a.hql",
        "-- ${nothing}\nset hivevar:since=${date-1}; set n=2;
select '${since} ${hiveconf:n} ${hivevar:region} ${own} ${name_${hiveconf:n}} $${x}', concat('${', 1) /* ${env:NO} ${date} */ c;
set hivevar:region=east; select '${region} ${date}'; quit; select ${never}",
    );
    let text = "[vars]\nregion = 'north'\nname_2 = '${region}!'\n[[sql]]\nfile = 'a.hql'
        vars = { own = '${region}', date = '${date:yyyyMMdd}' }";
    let plan = desk.load(text, &[("region", "南")]).unwrap().plan(DAY, &desk.warehouse).unwrap();
    let texts = texts(&plan.tasks[0]);
    assert_eq!(texts[2], r"select '2024-02-29 2 南 南 南! $\{x}', concat('${', 1) /* ${env:NO} ${date} */ c");
    assert_eq!(texts[4..], ["select 'east 20240301'"]);
    assert_eq!(desk.load(text, &[("regoin", "")]).err().unwrap().hints(), ["did you mean `region`?"]);
    assert!(!desk.plan(&scripts(&[("a", "select /* ${date} */ 1")])).tasks[0].is_dated);
}

#[test]
fn secrets_are_not_shown() {
    // Cargo gives each test this variable.
    let (secret, name) = (env!("CARGO_PKG_DESCRIPTION"), "${env:CARGO_PKG_DESCRIPTION}");
    let desk = Desk::new();
    let text = format!(
        "{SHOP}[vars]\npassword = 'hunter3'\n[[sql]]\nquery = \"select '{name}', '${{password}}'\"
        [[shell]]\ncommand = 'echo {name}'\n[[import]]\nconnection = 'shop'\ninto = 'ods'\nwhere = \"a = '{name}'\""
    );
    let pipeline = desk.load(&text, &[]).unwrap();
    let plan = pipeline.plan(DAY, &desk.warehouse).unwrap();
    assert!(texts(&plan.tasks[0])[0].contains(secret));
    for shown in [
        pipeline.describe(&plan),
        pipeline.describe_json(&plan).to_string(),
        format!("{:?}", pipeline.conceal(Error::invalid(secret.to_lowercase()))),
        desk.fault(&scripts(&[("a", &format!("select '{name}' from"))])) + name,
    ] {
        assert!(shown.contains(name) && !shown.contains(&secret[1..]) && !shown.contains("hunter"), "{shown}");
    }
}

#[test]
fn a_password_that_a_command_spells_out_is_not_shown() {
    let desk = Desk::new();
    let text = "[vars]\nkey = 'hunter2!'\nurl = 'mysql://etl:hunter2@127.0.0.1/shop'
        [[shell]]\ncommand = \"mysql -uroot -phunter2 shop; load --password ${key} --to ${url}\"
        [[shell]]\nname = 'quoted'\ncommand = \"mysql -p'${key}'\"";
    let pipeline = desk.load(text, &[]).unwrap();
    let plan = pipeline.plan(DAY, &desk.warehouse).unwrap();
    for shown in [pipeline.describe(&plan), pipeline.describe_json(&plan).to_string()] {
        assert!(shown.contains("-p*** shop") && shown.contains("etl:***@") && !shown.contains("hunter"), "{shown}");
    }
}

#[test]
fn on_failure_takes_its_values_from_the_environment() {
    let text = "on_failure = 'tell ${env:CARGO_PKG_NAME} \"${date} ${SKEP_STEP}\"'\n[[sql]]\nquery = 'select 1'";
    let command = Desk::new().load(text, &[]).unwrap().on_failure.unwrap();
    assert_eq!(command, r#"tell "${CARGO_PKG_NAME}" "${SKEP_DATE} ${SKEP_STEP}""#);
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_date_agrees_with_the_calendar(days in 0..20_000u64, back in 0..9999u64, around in "[a-z 中{}]{0,6}") {
        let (desk, day) = (Desk::new(), DAY + Days::new(days));
        let text = scripts(&[("a", &format!("select '{around}${{date-{back}:yyyy/MM/dd}}{around}'"))]);
        let plan = desk.load(&text, &[]).unwrap().plan(day, &desk.warehouse).unwrap();
        let expected = format!("select '{around}{}{around}'", (day - Days::new(back)).format("%Y/%m/%d"));
        prop_assert_eq!(texts(&plan.tasks[0]), [expected]);
    }

    #[test]
    fn any_text_gives_a_plan_or_a_fault(text in r"(\$\{|\$|\}|date|a|:|-|1|M|'|中| |/\*|\n){0,12}") {
        let desk = Desk::new();
        let file = format!("[vars]\na = 'x'\n{}", scripts(&[("a", &format!("select '{text}'"))]));
        match desk.load(&file, &[]) {
            Ok(pipeline) => prop_assert!(pipeline.plan(DAY, &desk.warehouse).is_ok()),
            Err(error) => prop_assert!(error.to_string().contains("p.toml, line"), "{error}"),
        }
    }

    #[test]
    fn a_value_stays_text_in_a_command(value in r#"[a中 '"`$*;()\\#&|-]{0,8}"#) {
        let desk = Desk::new();
        let text = r#"[[shell]]
            command = '''printf '<%s>' ${v} "${v}" '${v}' "$(printf %s ${v})" "it's ${v}"'''"#;
        let plan = desk.load(text, &[("v", &value)]).unwrap().plan(DAY, &desk.warehouse).unwrap();
        let Work::Shell { command, environment, folder } = &plan.tasks[0].work else { panic!() };
        let output = Command::new("sh").args(["-c", command]).envs(environment.clone()).current_dir(folder).output();
        let expected = format!("<{value}>").repeat(4) + &format!("<it's {value}>");
        prop_assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), expected);
    }
}
