//! The keys of the file and of each kind of step. Their comments are what an editor shows.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use skep_jobs::options::values::{names_schema, pairs_schema, read_names, read_pairs};
use skep_jobs::{ExportOptions, ImportOptions};

/// Every key is optional to serde, so that each can be read alone and a fault be given its line.
pub(super) trait Form: DeserializeOwned + JsonSchema {
    fn keys() -> Vec<String> {
        let schema = schemars::schema_for!(Self);
        schema
            .get("properties")
            .and_then(|keys| keys.as_object())
            .into_iter()
            .flatten()
            .map(|it| it.0.clone())
            .collect()
    }
}

impl<T: DeserializeOwned + JsonSchema> Form for T {}

/// Editors know draft 7 best.
pub(super) fn schema() -> String {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<FileForm>().to_value();
    without_nulls(&mut schema);
    format!("{schema:#}")
}

/// TOML has no null, and a default of Rust's is not always what a missing key means.
fn without_nulls(schema: &mut serde_json::Value) {
    use serde_json::Value;
    match schema {
        Value::Object(fields) => {
            fields.shift_remove("default");
            fields.values_mut().for_each(without_nulls);
        }
        Value::Array(items) => {
            items.retain(|item| item != "null" && item.get("type").is_none_or(|kind| kind != "null"));
            items.iter_mut().for_each(without_nulls);
        }
        _ => {}
    }
}

/// A day's imports, SQL, checks and exports, for `skep run`
#[derive(JsonSchema)]
#[schemars(title = "skep pipeline", deny_unknown_fields)]
#[expect(dead_code, reason = "only the schema takes the file as a whole")]
struct FileForm {
    #[schemars(flatten)]
    settings: Settings,
    /// Databases by name. Those of config.toml can be named too
    connections: Option<BTreeMap<String, UrlOrTable>>,
    import: Option<Vec<ImportStep>>,
    sql: Option<Vec<SqlStep>>,
    shell: Option<Vec<ShellStep>>,
    check: Option<Vec<CheckStep>>,
    export: Option<Vec<ExportStep>>,
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "only for the schema")]
enum UrlOrTable {
    Url(String),
    Table(ConnectionForm),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Settings {
    /// Names the history and the lock [default: the file's name without .toml]
    pub name: Option<String>,
    /// The zone in which a day ends, such as Asia/Shanghai [default: the machine's]
    pub time_zone: Option<String>,
    /// A command for sh -c, with SKEP_PIPELINE, SKEP_DATE, SKEP_STEP and SKEP_ERROR in its environment
    pub on_failure: Option<String>,
    /// How often a step is tried again after a passing network error [default: 3]
    pub retries: Option<u16>,
    /// The most steps that run at once [default: 4]
    pub jobs: Option<NonZeroU16>,
    /// The value of each ${NAME}. `skep run --var NAME=VALUE` overrides one
    #[serde(deserialize_with = "read_pairs")]
    #[schemars(schema_with = "pairs_schema")]
    pub vars: Vec<(String, String)>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Connection")]
pub(super) struct ConnectionForm {
    /// mysql://user:password@host:port/database, postgres://... or sqlite://file
    pub url: Option<String>,
    /// The most steps that use it at once [default: 2]
    pub max_steps: Option<NonZeroU16>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Common {
    /// What the history calls the step [default: from its target or its file]
    pub name: Option<String>,
    /// Steps to wait for, beside those that the tables show
    #[serde(deserialize_with = "read_steps")]
    #[schemars(schema_with = "names_schema")]
    pub after: Vec<String>,
}

/// A step's name may hold a comma, so one string is one name.
fn read_steps<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    match serde_json::Value::deserialize(input)? {
        serde_json::Value::String(name) => Ok(vec![name]),
        names => read_names(names).map_err(serde::de::Error::custom),
    }
}

/// Copies tables, a query's rows or a data file into the warehouse
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields, extend("required" = ["into"]))]
pub(super) struct ImportStep {
    #[serde(flatten)]
    pub _common: Common,
    /// The name of the database to read
    pub connection: Option<String>,
    /// A .csv, .tsv, .json, .jsonl, .parquet, .orc or .avro file
    pub file: Option<String>,
    /// The table to copy
    pub table: Option<String>,
    /// The tables to copy, all read at one instant [default: every table]
    #[serde(deserialize_with = "read_names")]
    #[schemars(schema_with = "names_schema")]
    pub tables: Vec<String>,
    /// The source gives every row of each dynamic partition that it fills, so `overwrite` loses none
    pub whole_partitions: bool,
    #[serde(flatten)]
    pub options: ImportOptions,
}

/// Runs HiveQL
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub(super) struct SqlStep {
    #[serde(flatten)]
    pub _common: Common,
    /// A file of statements
    pub file: Option<String>,
    /// The statements themselves
    pub query: Option<String>,
    /// Variables of this step alone
    #[serde(deserialize_with = "read_pairs")]
    #[schemars(schema_with = "pairs_schema")]
    pub vars: Vec<(String, String)>,
}

/// Runs a command
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields, extend("required" = ["command"]))]
pub(super) struct ShellStep {
    #[serde(flatten)]
    pub _common: Common,
    /// For sh -c, in the pipeline's folder
    #[serde(rename = "command")]
    pub _command: String,
    /// The warehouse tables that it reads
    #[serde(deserialize_with = "read_names")]
    #[schemars(schema_with = "names_schema")]
    pub reads: Vec<String>,
    /// The warehouse tables that it writes
    #[serde(deserialize_with = "read_names")]
    #[schemars(schema_with = "names_schema")]
    pub writes: Vec<String>,
}

/// Looks for bad rows. If it fails, no step that reads its tables runs
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub(super) struct CheckStep {
    #[serde(flatten)]
    pub _common: Common,
    /// HiveQL that must give no rows
    pub query: Option<String>,
    /// The warehouse table that the other keys are about
    pub table: Option<String>,
    /// Check only the rows that meet this condition, in HiveQL
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// Columns that must hold no NULL
    #[serde(deserialize_with = "read_names")]
    #[schemars(schema_with = "names_schema")]
    pub not_null: Vec<String>,
    /// No two rows may agree in all these columns
    #[serde(deserialize_with = "read_names")]
    #[schemars(schema_with = "names_schema")]
    pub unique: Vec<String>,
    /// The fewest rows that there may be
    pub min_rows: Option<u64>,
    /// The most rows that there may be
    pub max_rows: Option<u64>,
    pub source: Option<SourceForm>,
}

/// The rows of a database that the table must agree with
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Source", extend("required" = ["connection", "table"]))]
pub(super) struct SourceForm {
    /// The name of the database
    pub connection: Option<String>,
    /// The table there
    pub table: Option<String>,
    /// A condition in the source's SQL
    #[serde(rename = "where")]
    pub condition: Option<String>,
}

/// Writes a table, or a query's rows, into a database
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields, extend("required" = ["connection", "table"]))]
pub(super) struct ExportStep {
    #[serde(flatten)]
    pub _common: Common,
    /// The name of the database to write
    pub connection: Option<String>,
    /// The table to write. Columns are matched by name. A missing table is created
    pub table: Option<String>,
    #[serde(flatten)]
    pub options: ExportOptions,
}
