//! The keys of Hive and Spark that change results. All others tune a cluster, pick an optimizer or switch a safety
//! check, and are accepted without effect.

use skep_error::{Error, Result};
use skep_functions::{Dialect, Environment, Zone};

use super::compression::{COMPRESS_TEXT, TEXT_CODEC};
use super::{
    BY_POSITION, DEFAULT_FORMAT, INTEGER_SECONDS, NOW, QUOTED_NAMES, SHORT_BOOLEANS, TIME_ZONE, UNIX_TIME_IN_UTC,
};

const LEAVE_OUT: &str = "leave it out, after checking that the script does not rely on it";

enum Rule {
    /// Honoured, with one of these values.
    OneOf(&'static [&'static str]),
    Zone,
    Time,
    /// What skep does, and the way out for a script that wants something else.
    Only(&'static str, &'static str),
}

use Rule::{OneOf, Only};

const SWITCH: Rule = OneOf(&["true", "false"]);
const FORMATS: &[&str] = &["none", "textfile", "orc", "parquet", "avro", "jsonfile"];
const BOTH: Option<Dialect> = None;
const HIVE: Option<Dialect> = Some(Dialect::Hive);
const SPARK: Option<Dialect> = Some(Dialect::Spark);

/// Each key, and the dialect in which it has an effect. Codecs are checked by the write that uses them.
const KEYS: &[(&str, Option<Dialect>, Rule)] = &[
    ("hive.cli.errors.ignore", BOTH, SWITCH),
    ("hive.cli.print.escape.crlf", HIVE, SWITCH),
    ("hive.cli.print.header", BOTH, SWITCH),
    ("hive.groupby.orderby.position.alias", HIVE, SWITCH),
    ("hive.groupby.position.alias", HIVE, SWITCH),
    ("hive.resultset.use.unique.column.names", HIVE, SWITCH),
    ("hive.variable.substitute", HIVE, SWITCH),
    ("spark.sql.cli.print.header", SPARK, SWITCH),
    ("spark.sql.variable.substitute", SPARK, SWITCH),
    (COMPRESS_TEXT, BOTH, SWITCH),
    (DEFAULT_FORMAT[0], HIVE, OneOf(FORMATS)),
    (DEFAULT_FORMAT[1], BOTH, OneOf(FORMATS)),
    (QUOTED_NAMES, HIVE, OneOf(&["column", "none"])),
    (INTEGER_SECONDS, HIVE, SWITCH),
    (NOW, BOTH, Rule::Time),
    (UNIX_TIME_IN_UTC, BOTH, SWITCH),
    (TIME_ZONE[0], BOTH, Rule::Zone),
    (TIME_ZONE[1], BOTH, Rule::Zone),
    ("spark.sql.storeAssignmentPolicy", SPARK, OneOf(&["ansi", "legacy"])),
    ("spark.sql.legacy.timeParserPolicy", SPARK, OneOf(&["exception", "corrected", "legacy"])),
    ("spark.sql.sources.partitionOverwriteMode", SPARK, OneOf(&["static", "dynamic"])),
    // Where data is kept.
    ("spark.sql.catalogImplementation", SPARK, Only("hive", LEAVE_OUT)),
    ("spark.sql.defaultCatalog", SPARK, Only("spark_catalog", LEAVE_OUT)),
    // How tables are made, read and written.
    ("hive.create.as.external.legacy", HIVE, Only("false", "write CREATE EXTERNAL TABLE")),
    ("hive.decode.partition.name", BOTH, Only("false", LEAVE_OUT)),
    ("hive.default.serde", BOTH, Only("org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", "write ROW FORMAT SERDE")),
    ("hive.exec.default.partition.name", BOTH, Only("__HIVE_DEFAULT_PARTITION__", "name it in the query, with nvl")),
    ("hive.external.table.purge.default", HIVE, Only("false", "make the table a managed one")),
    (SHORT_BOOLEANS, BOTH, SWITCH),
    ("hive.output.file.extension", BOTH, Only("", "rename the files with dfs -mv")),
    ("hive.table.parameters.default", HIVE, Only("", "write TBLPROPERTIES")),
    (BY_POSITION[0], BOTH, SWITCH),
    (BY_POSITION[1], BOTH, SWITCH),
    ("textinputformat.record.delimiter", BOTH, Only("\\n", "convert the files to one row a line")),
    ("spark.sql.legacy.createHiveTableByDefault", SPARK, Only("true", "write USING parquet")),
    ("spark.sql.sources.default", SPARK, Only("parquet", "name the format with USING")),
    // What queries mean.
    ("hive.autogen.columnalias.prefix.includefuncname", HIVE, Only("false", "name the columns with AS")),
    ("hive.autogen.columnalias.prefix.label", HIVE, Only("_c", "name the columns with AS")),
    ("hive.cbo.enable", HIVE, SWITCH),
    ("hive.compat", HIVE, OneOf(&["0.12", "0.13", "latest"])),
    ("hive.datetime.formatter", HIVE, Only("SIMPLE", "write the patterns for SimpleDateFormat")),
    ("hive.default.nulls.last", HIVE, Only("false", "write NULLS FIRST or NULLS LAST")),
    ("hive.fetch.output.serde", HIVE, Only("org.apache.hadoop.hive.serde2.DelimitedJSONSerDe", LEAVE_OUT)),
    ("hive.orderby.position.alias", HIVE, Only("true", "take the number out of ORDER BY")),
    ("hive.test.mode", HIVE, Only("false", LEAVE_OUT)),
    ("spark.sql.ansi.enabled", SPARK, Only("false", "test for the NULL that a failed cast gives")),
    ("spark.sql.caseSensitive", SPARK, Only("false", "give the columns names that differ by more than case")),
    ("spark.sql.decimalOperations.allowPrecisionLoss", SPARK, Only("true", "cast the operands to narrower decimals")),
    ("spark.sql.groupByAliases", SPARK, Only("true", LEAVE_OUT)),
    ("spark.sql.groupByOrdinal", SPARK, Only("true", "take the number out of GROUP BY")),
    ("spark.sql.legacy.castComplexTypesToString.enabled", SPARK, Only("false", LEAVE_OUT)),
    ("spark.sql.legacy.exponentLiteralAsDecimal.enabled", SPARK, Only("false", "end the number with BD")),
    ("spark.sql.legacy.setopsPrecedence.enabled", SPARK, Only("false", "put the queries in brackets")),
    ("spark.sql.legacy.sizeOfNull", SPARK, Only("true", "write nullif(size(x), -1)")),
    ("spark.sql.legacy.statisticalAggregate", SPARK, Only("false", LEAVE_OUT)),
    ("spark.sql.legacy.typeCoercion.datetimeToString.enabled", SPARK, Only("false", "cast the date to string")),
    ("spark.sql.orderByOrdinal", SPARK, Only("true", "take the number out of ORDER BY")),
    ("spark.sql.parser.escapedStringLiterals", SPARK, Only("false", "double each backslash")),
    ("spark.sql.parser.quotedRegexColumnNames", SPARK, Only("false", "list the columns")),
    ("spark.sql.timestampType", SPARK, Only("TIMESTAMP_LTZ", LEAVE_OUT)),
];

fn rule(key: &str, dialect: Dialect) -> Option<&'static Rule> {
    let found = KEYS.iter().find(|(known, only, _)| *known == key && only.is_none_or(|it| it == dialect));
    found.map(|(.., rule)| rule)
}

/// Whether the key changes what skep does, and takes this value.
pub(crate) fn is_honoured(key: &str, value: &str, dialect: Dialect) -> bool {
    let has_effect = TEXT_CODEC.contains(&key) || rule(key, dialect).is_some_and(|rule| !matches!(rule, Only(..)));
    has_effect && check(key, value, dialect).is_ok()
}

/// Refuses a value under which the original would give other results than skep does.
pub(super) fn check(key: &str, value: &str, dialect: Dialect) -> Result<()> {
    let Some(rule) = rule(key, dialect) else { return Ok(()) };
    let is = |expected: &&str| value.eq_ignore_ascii_case(expected);
    let refusal = || Error::unsupported(format!("{key}={value} is not supported"));
    match rule {
        OneOf(values) if !values.iter().any(is) => Err(refusal().hint(format!("it takes {}", values.join(", ")))),
        Only(ours, way_out) if !is(ours) => Err(refusal().hint(format!("skep works as with {key}={ours}; {way_out}"))),
        Rule::Zone if !is(&"local") => Zone::named(value).map(drop),
        Rule::Time if !value.is_empty() => Environment::new("", Some("UTC"))?.set_now(value),
        _ => Ok(()),
    }
}
