use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use super::options_file::words_in;
use super::*;

fn read(line: &str) -> skep_error::Result<Arguments> {
    Arguments::read(&shlex::split(line).unwrap())
}

/// Everything that would be printed.
fn complaint(words: &[&str]) -> String {
    let words: Vec<_> = words.iter().map(|word| (*word).to_owned()).collect();
    Arguments::read(&words).err().map(|error| format!("{error} {}", error.hints().join(" "))).unwrap_or_default()
}

#[test]
fn spellings_are_as_loose_as_sqoops() {
    for mappers in ["-m 4", "--m 4", "-m4", "-m=4", "-num-mappers 4", "--num-mappers=4", "-m '\"4\"'", "-m 4 -m 8 ''"] {
        assert_eq!(read(&format!("import {mappers}")).unwrap().value(Flag::NumMappers), Some("4"), "{mappers}");
    }
    let arguments = read("import -D a=1 -Db=2=3 --P --z --where '-x > 0' -- --schema s").unwrap();
    assert_eq!((arguments.property("a"), arguments.property("b")), (Some("1"), Some("2=3")));
    assert!(arguments.has(Flag::AskPassword) && arguments.has(Flag::Compress));
    assert_eq!((arguments.value(Flag::Where), arguments.schema()), (Some("-x > 0"), Some("s")));
}

#[test]
fn each_slip_of_a_script_is_named() {
    for (words, cause) in [
        (&["import", "--table", "t", " "][..], "follows the `\\`"),
        (&["import", "--password", "p", " ## 密码"], "follows the `\\`"),
        (&["import", "\r"], "CRLF"),
        (&["import", "-m", "1\r"], "CRLF"),
        (&["import", "--hive-import\r"], "CRLF"),
        (&["import", "--where", "dt = '2024\r'"], "CRLF"),
        (&["import", "--target-dir", "/a/${dt}/b"], "the variable ${dt}"),
        (&["import", "--target-dir", "/a/dt="], "not defined"),
        (&["import", "--hive-partition-value", ""], "not defined"),
        (&["import", "--hive-partition-value", "--table", "t"], "Missing argument for option: hive-partition-value"),
        (&["import", "--tabel", "t"], "did you mean `--table`"),
        (&["import", "--num", "4"], "Unrecognized argument: --num"),
        (&["import", "–table", "t"], "a dash, not hyphens"),
        (&["import", "--export-dir", "/a"], "a flag of export"),
        (&["import", "--hbase-table", "t"], "--hbase-table is not supported"),
        (&["import", "--validator", "com.example.Mine"], "--validator com.example.Mine is not supported"),
        (&["import", "--fields-terminated-by", "\\u0001"], "takes one character"),
        (&["job", "--create", "j", "--import"], "-- import"),
        (&["imprt"], "did you mean `import`"),
    ] {
        assert!(complaint(words).contains(cause), "{words:?}: {}", complaint(words));
    }
}

#[test]
fn no_complaint_shows_a_password() {
    for line in [
        "--pasword hunter2",
        "--pasword=hunter2",
        "--passwordhunter2",
        "--password two hunter2",
        "--password= hunter2",
        "-phunter2",
        "-P hunter2",
        "--table --pasword hunter2",
        "--username --password=hunter2",
        "'--password hunter2'",
        "' --password=hunter2'",
        "jdbc:mysql://u:hunter2@db/shop",
        "--password 'hunter2\r'",
        "--direct=hunter2",
        "--connect 'jdbc:mysql://db/shop --username etl --password hunter2'",
        "--username 'etl --password=hunter2'",
        "--table 't -password hunter2'",
    ] {
        for tool in ["import", "merge", ""] {
            let words = shlex::split(&format!("{tool} {line}")).unwrap();
            let said = complaint(&words.iter().map(String::as_str).collect::<Vec<_>>());
            assert!(!said.is_empty() && !said.contains("hunter2"), "{tool} {line}: {said}");
        }
    }
}

#[test]
fn delimiters_and_tokens_have_sqoops_escapes() {
    for (value, expected) in [
        ("@@", '@'),
        ("001", '0'),
        (r"\t", '\t'),
        (r"\", '\\'),
        (r"\0001", '\u{1}'),
        (r"\011", '\t'),
        (r"\0X1f", '\u{1f}'),
    ] {
        assert_eq!(delimiters::character(Flag::EscapedBy, value).unwrap(), expected);
    }
    for (value, expected) in [(r"\\N", r"\N"), (r"\N", r"\N"), ("", ""), (r"\001\u4e2d\", "\u{1}中\\")] {
        assert_eq!(crate::java::unescape(value), expected);
    }
    let arguments = read(r"export --fields-terminated-by '|' --escaped-by '\000' --input-enclosed-by '\0x22'").unwrap();
    let expected = Delimiters { field: '|', line: '\n', escape: None, encloser: Some('"'), always_encloses: true };
    assert_eq!(arguments.input_delimiters(), expected);
}

#[test]
fn an_options_file_has_one_word_to_a_line() {
    let text = "\u{feff}import\r\n\r\n# 注释\r\n  --query \r\nselect a \\\r\n from t where b = 'x'\r\n'\\t'\r\n\"a b\"";
    assert_eq!(words_in(text).unwrap(), ["import", "--query", "select a from t where b = 'x'", "\\t", "a b"]);
    assert_eq!(words_in("# 注释\rimport\r--direct\r").unwrap(), ["import", "--direct"]);
    let empty = options_file::expand_with(&["--options-file=a.opt".to_owned()], |_| Ok("# 注释".to_owned()));
    assert!(empty.unwrap_err().to_string().contains("a.opt holds no options"));
    for text in ["'hunter2", "a\\", "--options-file"] {
        assert!(!words_in(text).unwrap_err().to_string().contains("hunter2"));
    }
}

#[test]
fn a_mapping_keeps_the_commas_of_a_type() {
    let arguments = read("import --map-column-hive 'a=DECIMAL(10,2), b=DECIMAL(9%2C1),c=STRING'").unwrap();
    let types: Vec<_> = arguments.mapping(Flag::MapColumnHive).unwrap().into_iter().map(|(_, to)| to).collect();
    assert_eq!(types, ["DECIMAL(10,2)", "DECIMAL(9,1)", "STRING"]);
}

/// Flags of `import`, each with a value and one of four spellings.
fn flags() -> impl Strategy<Value = Vec<(Flag, (String, usize))>> {
    let is_free = |flag: &Flag| matches!(flag.class(), Class::Must | Class::NoOp) && flag.is_for(Tool::Import);
    let all: Vec<_> = Flag::ALL.iter().copied().filter(is_free).collect();
    subsequence(all, 0..12).prop_shuffle().prop_flat_map(|flags| {
        flags.into_iter().map(|flag| (Just(flag), ("[a-z中][ -#%-.=中]{0,8}[a-z]", 0..4_usize))).collect::<Vec<_>>()
    })
}

fn any_word() -> impl Strategy<Value = String> {
    prop_oneof![select(Flag::ALL).prop_map(|flag| flag.to_string()), r#"[-=\\"' \r\n${}0-9uxDem中(,]{0,6}"#]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(147), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_spelling_reads_the_same_and_reads_back(flags in flags()) {
        let (mut words, mut expected) = (vec!["import".to_owned()], BTreeMap::new());
        for (flag, (value, spelling)) in flags {
            let name = format!("{}{}", ["-", "--"][spelling % 2], flag.name());
            let value = if flag.takes() == Takes::Nothing { String::new() } else { value };
            match spelling {
                _ if value.is_empty() => words.push(name),
                0 | 1 => words.extend([name, value.clone()]),
                _ => words.push(format!("{name}={value}")),
            }
            expected.insert(flag, value);
        }
        let arguments = Arguments::read(&words).unwrap();
        prop_assert_eq!(&arguments.flags, &expected);
        prop_assert!(Arguments::read(&arguments.to_words()).unwrap() == arguments);
        prop_assert_eq!(words_in(&words.join("\r\n")).unwrap(), words);
    }

    #[test]
    fn any_words_are_read_or_refused_without_the_password(
        tool in select(&Tool::ALL[..]),
        before in prop::collection::vec(any_word(), 0..4),
        after in prop::collection::vec(any_word(), 0..4),
    ) {
        let login = ["--password".to_owned(), "hunter2".to_owned()];
        let words = [&[tool.name().to_owned()][..], &before, &login, &after].concat();
        match Arguments::read(&words) {
            Ok(arguments) => for (flag, _) in arguments.flags() {
                drop((arguments.token(flag), arguments.mapping(flag), arguments.input_delimiters()));
            },
            Err(error) => prop_assert!(!format!("{error:?}").contains("hunter2"), "{:?}", error),
        }
        drop(words_in(&words.join("\n")));
    }
}
