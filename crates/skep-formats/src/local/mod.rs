//! Data files that people hand over. They belong to no table, so their columns must be found in them.
//!
//! A text file is read twice: once to learn its types, unless a table settles them, and once for its rows.

mod blocks;
mod delimited;
mod guess;
mod json;
mod names;
mod records;
mod shape;
mod tokens;
mod typed;
mod values;

use std::fs::File;
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use encoding_rs::{Encoding, UTF_8};
use skep_error::{Error, Result};
use skep_types::{Column, HiveType};

use self::blocks::{Block, Blocks, Text};
pub use self::names::distinct_names;
use self::names::tidy;
pub use self::typed::{declared_columns, open_parts};
use crate::{Codec, StoredAs, decompress};

/// As many as a sheet in Excel has.
const MAX_COLUMNS: usize = 16_384;
/// A smaller file is read by one thread, and so keeps the order of its rows.
const BYTES_PER_THREAD: u64 = 8 << 20;

const SUFFIXES: [(&str, Kind); 8] = [
    ("csv", Kind::Delimited(b',')),
    ("tsv", Kind::Delimited(b'\t')),
    ("json", Kind::Json),
    ("jsonl", Kind::Json),
    ("ndjson", Kind::Json),
    ("parquet", Kind::Typed(StoredAs::Parquet)),
    ("orc", Kind::Typed(StoredAs::Orc)),
    ("avro", Kind::Typed(StoredAs::Avro)),
];

#[derive(Debug, Clone, Copy)]
enum Kind {
    Delimited(u8),
    Json,
    Typed(StoredAs),
}

/// What the user has said of a text file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TextOptions {
    pub delimiter: Option<u8>,
    /// A label such as `gbk`. UTF-8 if there is none.
    pub encoding: Option<String>,
    /// If this is not said, the first line is the header, unless it looks like something else.
    pub has_header: Option<bool>,
}

#[derive(Debug, Clone)]
pub struct LocalFile {
    path: PathBuf,
    bytes: u64,
    kind: Kind,
    encoding: &'static Encoding,
    options: TextOptions,
}

/// What an import wants of a file.
pub struct Request<'a> {
    /// The columns and partition keys of the table, if it exists. Text is fitted to their types.
    pub table: &'a [Column],
    /// Names whose values the import computes, perhaps from a column of the file that has another type.
    pub computed: &'a [&'a str],
    /// `None` is all of them.
    pub columns: Option<&'a [String]>,
    pub fitting: Fitting,
    pub max_threads: usize,
    /// Fails once the job has been cancelled.
    pub check: &'a dyn Fn() -> Result<()>,
}

/// What may become of a value on its way into a column's type.
#[derive(Debug, Clone, Copy, Default)]
pub struct Fitting {
    pub round: bool,
    /// Whether `007` and `+7` are refused as numbers, because nobody chose the column's type.
    pub keeps_codes: bool,
}

/// A file whose columns are known.
pub struct Opened {
    pub columns: Vec<Column>,
    /// Known if the file has been surveyed.
    pub rows: Option<u64>,
    /// Between them they give each row once.
    pub readers: Vec<RowReader>,
}

pub type RowReader = Box<dyn Iterator<Item = Result<Rows>> + Send>;

pub struct Rows {
    pub batch: RecordBatch,
    /// In order of row. The batch does not hold these rows intact.
    pub misfits: Vec<Misfit>,
    pub rounded: usize,
    /// Rows with no values that ended the file. They are not in the batch.
    pub empty_rows: usize,
}

pub struct Misfit {
    pub row: usize,
    pub refusal: Error,
    pub can_be_rounded: bool,
}

impl LocalFile {
    /// Whether `path` ends as the name of a data file does.
    pub fn is_named(path: &Path) -> bool {
        kind_of(path).is_some()
    }

    pub fn new(path: &Path, options: TextOptions) -> Result<Self> {
        let failure = |error: Error| error.context(format_args!("cannot import {}", path.display()));
        let kind = kind_of(path).or(options.delimiter.map(Kind::Delimited)).ok_or_else(|| {
            failure(Error::usage("its name does not say what kind of file it is"))
                .hint(format!("the endings are .{}", SUFFIXES.map(|(suffix, _)| suffix).join(", .")))
                .hint("for other delimited text, add --delimiter; from Excel, save the sheet as \"CSV UTF-8\"")
                .hint("for a SQLite database, write sqlite://FILE")
        })?;
        let misplaced = match (kind, &options) {
            (Kind::Delimited(_), _) => None,
            (_, TextOptions { delimiter: Some(_), .. }) => Some("--delimiter is only for CSV and TSV files"),
            (_, TextOptions { has_header: Some(_), .. }) => {
                Some("--header and --no-header are only for CSV and TSV files")
            }
            (Kind::Typed(_), TextOptions { encoding: Some(_), .. }) => Some("--encoding is only for text files"),
            _ => None,
        };
        if let Some(misplaced) = misplaced {
            return Err(Error::usage(misplaced));
        }
        let encoding = options.encoding.as_ref().map_or(Ok(UTF_8), |label| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                Error::usage(format!("`{label}` is not an encoding"))
                    .hint("some are utf-8, gbk, gb18030, big5, shift_jis, euc-kr, windows-1252 and utf-16le")
            })
        })?;
        let metadata = path.metadata().map_err(|error| failure(error.into()))?;
        if !metadata.is_file() {
            return Err(failure(Error::invalid("it is a folder or a pipe, not a file")));
        }
        Ok(Self { path: path.to_owned(), bytes: metadata.len(), kind, encoding, options })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file's name without its endings, as a name that needs no quotes: `Sales 2024-03.csv` is `sales_2024_03`.
    pub fn table_name_of(path: &Path) -> String {
        let stem = without_codec(path).file_stem().unwrap_or_default().to_string_lossy();
        tidy(&stem.replace(|it: char| !it.is_alphanumeric() && it != '_', " "))
    }

    pub fn open(&self, request: &Request) -> Result<Opened> {
        match self.kind {
            Kind::Delimited(delimiter) => delimited::open(self, delimiter, request),
            Kind::Json => json::open(self, request),
            Kind::Typed(stored_as) => typed::open(self, stored_as, request),
        }
    }

    fn text(&self) -> Result<Text> {
        Text::open(decompress(&self.path.to_string_lossy(), File::open(&self.path)?)?, self.encoding)
    }

    fn threads(&self, request: &Request) -> usize {
        request.max_threads.min((self.bytes / BYTES_PER_THREAD) as usize).max(1)
    }
}

fn without_codec(path: &Path) -> &Path {
    let stem = path.file_stem().filter(|_| Codec::of_file(&path.to_string_lossy()) != Codec::None);
    stem.map_or(path, Path::new)
}

fn kind_of(path: &Path) -> Option<Kind> {
    let suffix = without_codec(path).extension()?;
    SUFFIXES.into_iter().find(|(known, _)| suffix.eq_ignore_ascii_case(known)).map(|(_, kind)| kind)
}

fn too_many_columns() -> Error {
    Error::refused(format!("the file has more than {MAX_COLUMNS} columns"))
}

impl Request<'_> {
    /// The table's column that the file's column `name` fills.
    fn known(&self, name: &str) -> Option<&Column> {
        let exact = self.table.iter().find(|column| column.name == name);
        exact.or_else(|| self.table.iter().find(|column| tidy(&column.name) == name))
    }

    fn is_computed(&self, column: &Column) -> bool {
        self.computed.iter().any(|name| column.is_named(name))
    }

    fn needs_guess(&self, name: &str) -> bool {
        self.known(name).is_none_or(|column| self.is_computed(column))
    }

    /// The table's column of this name, or else a new one of the type that the file suggests.
    fn column(&self, name: String, found: HiveType) -> Column {
        match self.known(&name) {
            Some(known) if self.is_computed(known) => Column::new(&known.name, found),
            Some(known) => Column::new(&known.name, known.hive_type.clone()),
            None => Column::new(name, found),
        }
    }

    /// The wanted ones among the file's columns, each of which comes with what its reader needs to know.
    fn select<T: Clone>(&self, found: Vec<(T, Column)>) -> Result<Vec<(T, Column)>> {
        let Some(names) = self.columns else { return Ok(found) };
        let mut wanted: Vec<(T, Column)> = Vec::new();
        for name in names {
            let one = found.iter().find(|(_, column)| tidy(&column.name) == tidy(name)).ok_or_else(|| {
                Error::not_found(format!("--columns names `{name}`, which the file does not have"))
                    .suggest(name, found.iter().map(|(_, column)| &column.name))
            })?;
            if wanted.iter().any(|(_, column)| *column == one.1) {
                return Err(Error::usage(format!("--columns names `{name}` twice")));
            }
            wanted.push(one.clone());
        }
        Ok(wanted)
    }
}

impl Opened {
    fn of_blocks(
        columns: Vec<Column>,
        rows: Option<u64>,
        blocks: Blocks,
        threads: usize,
        parse: impl Fn(&Block) -> Result<Vec<Rows>> + Send + Sync + 'static,
    ) -> Self {
        let parse = std::sync::Arc::new(parse);
        let readers = std::iter::repeat_n((blocks, parse), threads).map(|(blocks, parse)| {
            Box::new(blocks.flat_map(move |block| match block.and_then(|block| parse(&block)) {
                Ok(batches) => batches.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            })) as RowReader
        });
        Self { columns, rows, readers: readers.collect() }
    }
}
