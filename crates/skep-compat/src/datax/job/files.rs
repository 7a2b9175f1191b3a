//! The parameters of hdfsreader, txtfilereader and their writers.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_error::Result;
use skep_formats::StoredAs;
use skep_types::java::date_pattern::DatePattern;
use skep_types::{HiveType, MAX_DECIMAL_PRECISION};

use super::cluster::Cluster;
use super::keys::{Field, Object};
use super::layout::{Layout, file_type, qualifier};
use super::settings::date_pattern;

const MAX_FIELDS: usize = 16_384;

pub(crate) struct FileReader {
    /// Warehouse paths, which may hold `*` and `?`. Those of txtfilereader are local.
    pub(crate) paths: Vec<String>,
    pub(crate) is_local: bool,
    pub(super) cluster: Option<Cluster>,
    pub(crate) layout: Layout,
    pub(crate) skips_header: bool,
    /// `None` is every field.
    pub(crate) columns: Option<Vec<(Kind, Origin)>>,
}

pub(crate) struct FileWriter {
    pub(crate) folder: String,
    pub(crate) is_local: bool,
    pub(super) cluster: Option<Cluster>,
    pub(crate) name: String,
    pub(crate) mode: WriteMode,
    pub(crate) layout: Layout,
    /// txtfilewriter has none. A decimal with no precision has no type, and keeps the source's.
    pub(crate) columns: Option<Vec<(String, Option<HiveType>)>>,
    pub(crate) header: Vec<String>,
    pub(crate) date_format: Option<DatePattern>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WriteMode {
    Append,
    NonConflict,
    Truncate,
}

/// The types of DataX's own records.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Kind {
    Text,
    Integer,
    /// It keeps the digits that it was written with.
    Number,
    Flag,
    Time(Option<DatePattern>),
    Bytes,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Origin {
    Field(usize),
    Constant(String),
}

impl Kind {
    pub(super) fn read(field: Field) -> Result<Self> {
        // Hive's names are taken too, as in `bigint` or `decimal(16,2)`.
        let name = field.name()?.to_lowercase();
        Ok(match name.split('(').next().unwrap_or_default() {
            "varchar" | "char" => Self::Text,
            "tinyint" | "smallint" | "int" | "integer" | "bigint" => Self::Integer,
            "float" | "decimal" => Self::Number,
            "bool" => Self::Flag,
            "datetime" | "timestamp" => Self::Time(None),
            _ => field.choice(&[
                ("string", Self::Text),
                ("long", Self::Integer),
                ("double", Self::Number),
                ("boolean", Self::Flag),
                ("date", Self::Time(None)),
                ("bytes", Self::Bytes),
            ])?,
        })
    }
}

impl FileReader {
    const KEYS: [&str; 9] = [
        "path",
        "column",
        "fileType",
        "fieldDelimiter",
        "encoding",
        "skipHeader",
        "nullFormat",
        "compress",
        "csvReaderConfig",
    ];

    pub(super) fn read_hdfs(field: Field) -> Result<Self> {
        let weighty = [&Self::KEYS[..], &["hivePartitionColumn"]].concat();
        let parameters =
            field.object(&weighty, &[&Cluster::KEYS[..], &["skipEmptyOrcFile", "parquetSchema"]].concat())?;
        let cluster = Cluster::read(&parameters)?;
        if let Some(partitions) = parameters.get("hivePartitionColumn") {
            return Err(partitions.unsupported("`hivePartitionColumn`").hint("add a constant column with `value`"));
        }
        let (stored_as, is_csv) = file_type(parameters.need("fileType")?)?;
        Self::read(&parameters, Some(cluster), stored_as, is_csv)
    }

    pub(super) fn read_local(field: Field) -> Result<Self> {
        Self::read(&field.object(&Self::KEYS, &["fileFormat"])?, None, StoredAs::Text, true)
    }

    fn read(parameters: &Object, cluster: Option<Cluster>, stored_as: StoredAs, is_csv: bool) -> Result<Self> {
        let address = cluster.as_ref().map(|cluster| cluster.address.as_str());
        parameters.need("path")?;
        let columns = parameters.each("column", |column| match column.is_object() {
            true => source_column(column).map(Some),
            false if column.text()? == "*" => Ok(None),
            false => Err(column.error("must be [\"*\"], or a list such as [{\"index\": 0, \"type\": \"string\"}]")),
        })?;
        if columns.len() > 1 && columns.iter().any(Option::is_none) {
            return Err(parameters.need("column")?.error("cannot have * beside other columns"));
        }
        let quote = if is_csv { parameters.read("csvReaderConfig", qualifier)?.unwrap_or(Some('"')) } else { None };
        Ok(Self {
            paths: parameters.each("path", |path| full_path(address, path))?,
            is_local: address.is_none(),
            layout: Layout::read(parameters, stored_as, quote)?,
            skips_header: parameters.read("skipHeader", Field::flag)?.unwrap_or(false),
            columns: columns.into_iter().collect::<Option<Vec<_>>>().filter(|columns| !columns.is_empty()),
            cluster,
        })
    }
}

fn source_column(field: Field) -> Result<(Kind, Origin)> {
    let column = field.object(&["index", "value", "type", "format"], &["name"])?;
    let kind = match Kind::read(column.need("type")?)? {
        Kind::Time(_) => Kind::Time(column.read("format", date_pattern)?),
        kind => kind,
    };
    match (column.read("index", Field::number)?, column.raw("value")) {
        (Some(MAX_FIELDS..), _) => Err(field.error(format!("must have an `index` below {MAX_FIELDS}"))),
        (Some(index), value) if value.is_none_or(Field::is_blank) => Ok((kind, Origin::Field(index))),
        (None, Some(value)) => Ok((kind, Origin::Constant(value.text()?.to_owned()))),
        _ => Err(field.error("needs either an `index` or a `value` in each entry")),
    }
}

impl FileWriter {
    const KEYS: [&str; 7] = ["path", "fileName", "writeMode", "fieldDelimiter", "compress", "nullFormat", "encoding"];

    pub(super) fn read_hdfs(field: Field) -> Result<Self> {
        let weighty = [&Self::KEYS[..], &["fileType", "column", "parquetSchema"]].concat();
        let parameters = field.object(&weighty, &Cluster::KEYS)?;
        let cluster = Cluster::read(&parameters)?;
        if let Some(schema) = parameters.get("parquetSchema") {
            return Err(schema.unsupported("`parquetSchema`").hint("remove it: the types in `column` are used"));
        }
        let (stored_as, is_csv) = file_type(parameters.need("fileType")?)?;
        let mut writer = Self::read(&parameters, Some(cluster), stored_as, is_csv)?;
        if writer.layout.encoding.take().is_some() {
            parameters.need("encoding")?.remark("`encoding` is ignored: hdfswriter always writes UTF-8");
        }
        parameters.need("column")?;
        writer.columns = Some(parameters.each("column", target_column)?);
        Ok(writer)
    }

    pub(super) fn read_local(field: Field) -> Result<Self> {
        let weighty = [&Self::KEYS[..], &["fileFormat", "lineDelimiter", "dateFormat", "format", "header"]].concat();
        let parameters = field.object(&weighty, &[])?;
        let is_csv = parameters.read("fileFormat", |format| format.choice(&[("text", false), ("csv", true)]))?;
        let mut writer = Self::read(&parameters, None, StoredAs::Text, is_csv.unwrap_or(false))?;
        if let Some(line_end) = parameters.get("lineDelimiter") {
            line_end.text()?.clone_into(&mut writer.layout.line_end);
        }
        let header = parameters.get("header").into_iter().flat_map(Field::list);
        writer.header = header.map(|name| name.text().map(str::to_owned)).try_collect()?;
        writer.date_format = parameters.get("dateFormat").or(parameters.get("format")).map(date_pattern).transpose()?;
        Ok(writer)
    }

    fn read(parameters: &Object, cluster: Option<Cluster>, stored_as: StoredAs, is_csv: bool) -> Result<Self> {
        let address = cluster.as_ref().map(|cluster| cluster.address.as_str());
        let (path, name) = (parameters.need("path")?, parameters.need("fileName")?);
        if path.name()?.contains(['*', '?']) {
            return Err(path.error("of a writer cannot hold * or ?"));
        }
        if name.name()?.contains('/') {
            return Err(name.error("cannot hold /"));
        }
        Ok(Self {
            folder: full_path(address, path)?,
            is_local: address.is_none(),
            name: name.name()?.to_owned(),
            mode: parameters.need("writeMode")?.choice(&[
                ("append", WriteMode::Append),
                ("nonConflict", WriteMode::NonConflict),
                ("truncate", WriteMode::Truncate),
            ])?,
            layout: Layout::read(parameters, stored_as, is_csv.then_some('"'))?,
            columns: None,
            header: Vec::new(),
            date_format: None,
            cluster,
        })
    }
}

fn target_column(field: Field) -> Result<(String, Option<HiveType>)> {
    let column = field.object(&["name", "type"], &["index"])?;
    let declared = column.need("type")?;
    let text = declared.name()?.to_lowercase().replace(' ', "");
    let (name, sizes) = text.strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or((&text, ""));
    let hive_type = match name {
        "decimal" if sizes.is_empty() => None,
        "decimal" => match sizes.split_once(',').map_or((sizes.parse(), Ok(0)), |(p, s)| (p.parse(), s.parse())) {
            (Ok(precision @ 1..=MAX_DECIMAL_PRECISION), Ok(scale)) if scale <= precision => {
                Some(HiveType::Decimal(precision, scale))
            }
            _ => return Err(declared.error(format!("cannot be {text}: a decimal has 1 to 38 digits"))),
        },
        "varchar" | "char" => Some(HiveType::String),
        "integer" => Some(HiveType::Int),
        "long" => Some(HiveType::BigInt),
        "datetime" => Some(HiveType::Timestamp),
        _ => Some(declared.choice(&[
            ("tinyint", HiveType::TinyInt),
            ("smallint", HiveType::SmallInt),
            ("int", HiveType::Int),
            ("bigint", HiveType::BigInt),
            ("float", HiveType::Float),
            ("double", HiveType::Double),
            ("string", HiveType::String),
            ("boolean", HiveType::Boolean),
            ("date", HiveType::Date),
            ("timestamp", HiveType::Timestamp),
            ("binary", HiveType::Binary),
        ])?),
    };
    Ok((column.need("name")?.name()?.replace('`', ""), hive_type))
}

fn full_path(address: Option<&str>, field: Field) -> Result<String> {
    match (address, field.name()?) {
        (Some(address), path) if path.starts_with('/') => Ok(format!("{address}{path}")),
        (Some(_), path) if !path.contains("://") => Err(field.error("must start with /")),
        (_, path) => Ok(path.to_owned()),
    }
}
