//! Reading a pipeline's file.

use std::path::Path;
use std::{env, fs};

use skep_config::Connection;
use skep_pipeline::{Origin, Pipeline, Work};

use crate::planning::{DAY, Desk, SHOP, texts};

#[test]
fn steps_hold_the_options_of_the_commands() {
    let desk = Desk::new();
    let text = "jobs = 9\n[connections]\nshop = { url = 'sqlite://shop.db', max_steps = 1 }\nreport = { max_steps = 5 }
        [[import]]\nconnection = 'shop'\ntable = 't_${date:yyyyMMdd}'\ninto = 'ods'\nmerge_key = 'id'
        partition = { year = '${date:yyyy}', day = '${date:MMdd}', area = 1.10 }\nstored_as = 'ORC'
        [[export]]\nconnection = 'report'\ntable = 'r'\nfrom = 'dw.r'\nupsert = true";
    let pipeline = desk.load(text, &[]).unwrap();
    assert_eq!((&*pipeline.name, pipeline.jobs, pipeline.retries), ("p", 9, 3));
    assert_eq!(["shop", "report", "other"].map(|name| pipeline.max_steps(name)), [1, 5, 2]);
    let plan = pipeline.plan(DAY, &desk.warehouse).unwrap();
    assert_eq!([&plan.tasks[0].name, &plan.tasks[1].name], ["import ods.t_${date:yyyyMMdd}", "export r"]);
    let Work::Import { source: Origin::Database(source), tables, options, .. } = &plan.tasks[0].work else { panic!() };
    assert_eq!(*source, Connection::Sqlite(desk.folder.path().join("shop.db")));
    assert_eq!([&tables[0], &options.merge_key[0]], ["t_20240301", "id"]);
    assert_eq!(format!("{:?}", options.partition), r#"[("year", "2024"), ("day", "0301"), ("area", "1.10")]"#);
}

#[test]
fn each_fault_has_its_line_and_its_way_out() {
    let desk = Desk::new();
    desk.write("sales.hql", "select 1;\n\nselect '${regoin}'");
    desk.write("broken.hql", "select 1;\nselect from where");
    desk.write("gbk.hql", b"select '\xd6\xd0'");
    let import = "[[import]]\nconnection = 'shop'\ntable = 't'\ninto = 'ods.t'\n";
    for (text, expected) in [
        (&*format!("{import}overwirte = true"), &["p.toml, line 7", "did you mean `overwrite`?"][..]),
        (&format!("{import}merge-key = 'id'"), &["line 7", "did you mean `merge_key`?"]),
        (&format!("{import}append = 'mysql://a:hunter2@b'"), &["line 7", "`append`", "true or false"]),
        (&format!("{import}append = true\noverwrite = true"), &["line 3", "`append = true` cannot be used with"]),
        (&format!("{import}tables = ['u']"), &["line 7", "`table` cannot be used with `tables`"]),
        (&format!("{import}where = '''\na = 1\nand b = ${{dtae}}'''"), &["line 9", "did you mean `date`?"]),
        (&format!("{import}add = {{ a = '1 +' }}"), &["line 3", "add:1"]),
        (&format!("{import}{import}"), &["line 7", "line 3 is also named `import ods.t`"]),
        (&format!("{import}after = 'import ods.tt'"), &["did you mean `import ods.t`?"]),
        (&import.replace("'shop'", "'shpo'"), &["line 4", "did you mean `shop`?"]),
        (&import.replace("'shop'", "'mysql://a:hunter2@b/c'"), &["line 4", "not a URL"]),
        (&import.replace("table = 't'\n", ""), &["several tables cannot go into one"]),
        ("other = mysql://a:hunter2@b/c", &["line 3", "not valid TOML"]),
        ("other = 'mysql:/a:hunter2@b'", &["line 3", "URL is not valid"]),
        ("other = { ulr = 'mysql://a:hunter2@b' }", &["line 3", "did you mean `url`?"]),
        ("other = '${env:SKEP_TEST_UNSET}'", &["line 3", "SKEP_TEST_UNSET is not set"]),
        ("[[imports]]", &["line 3", "did you mean `import`?"]),
        ("[sql]\nfile = 'a'", &["line 3", "[[sql]]"]),
        ("", &["has 0 steps"]),
        ("[[sql]]\nfile = 'sale.hql'", &["line 4", "did you mean `sales.hql`?"]),
        ("[vars]\nregion = 1\n[[sql]]\nfile = 'sales.hql'", &["sales.hql:3", "did you mean `region`?"]),
        ("[[sql]]\nfile = 'broken.hql'", &["broken.hql:2"]),
        ("[[sql]]\nfile = 'gbk.hql'", &["not UTF-8"]),
        ("[[sql]]\nname = 'a'", &["needs `file` or `query`"]),
        ("[vars]\na = '${b}'\nb = '${a}'", &["line 4", "never resolves"]),
        ("[vars]\ndate = '1'", &["--date"]),
        ("[[shell]]\ncommand = 'cd ${HOME}'", &["line 4", "`$${`"]),
        ("[[check]]\ntable = 't'", &["nothing is checked"]),
        ("[[check]]\nquery = 'drop table t'", &["one SELECT"]),
        ("[[check]]\nquery = '-- later'", &["one SELECT"]),
        ("[[check]]\nquery = 'select 1'\nunique = 'a'", &["line 5", "`unique` cannot be used with `query`"]),
        ("[[check]]\ntable = 't'\nsource = { conection = 'shop' }", &["line 5", "did you mean `connection`?"]),
        ("[[export]]\nconnection = 'shop'\nfrom = 't'", &["`table` is missing"]),
    ] {
        let fault = desk.fault(&format!("{SHOP}{text}"));
        assert!(expected.iter().all(|part| fault.contains(part)) && !fault.contains("hunter2"), "{text}\n{fault}");
    }
    assert!(desk.fault("\njobs = 0").contains("line 2: `jobs`"));
    assert!(desk.fault("time_zone = 'Asia/Shanghia'").contains("Asia/Shanghai"));
    assert!(desk.fault(&format!("a = {}", "[".repeat(100_000))).contains("not valid TOML"));
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let desk = Desk::new();
    let pipeline = "[[sql]]\nfile = '销售.hql'\n[[shell]]\ncommand = '''\necho ${date}\necho 好\n'''\n";
    let script = "set hivevar:a=北;\n-- 注释\ninsert into t\nselect '${a}\n';\n";
    let shown =
        [|text: &str| text.to_owned(), |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"))].map(|save| {
            desk.write("销售.hql", save(script));
            let pipeline = desk.load(&save(pipeline), &[]).unwrap();
            let plan = pipeline.plan(DAY, &desk.warehouse).unwrap();
            assert_eq!(texts(&plan.tasks[0])[1], "insert into t\nselect '北\n'");
            pipeline.describe(&plan)
        });
    assert_eq!(shown[0], shown[1]);
}

#[test]
fn yesterday_is_in_the_pipelines_zone() {
    let desk = Desk::new();
    let [east, west] = ["+12:00", "-12:00"]
        .map(|zone| desk.load(&format!("time_zone = '{zone}'\n[[sql]]\nquery = 'select 1'"), &[]).unwrap());
    let today = (chrono::Utc::now() + chrono::TimeDelta::hours(12)).date_naive();
    assert_eq!([(today - east.yesterday()).num_days(), (today - west.yesterday()).num_days()], [1, 2]);
}

#[test]
fn the_published_schema_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/pipeline.schema.json");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, Pipeline::schema() + "\n").unwrap();
    }
    assert!(fs::read_to_string(path).unwrap().trim_end() == Pipeline::schema(), "run this with UPDATE_DOCS=1");
}
