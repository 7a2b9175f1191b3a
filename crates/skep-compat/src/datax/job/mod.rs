//! What a job file asks for. Reading one touches no database and no warehouse.

mod cluster;
pub(super) mod database;
pub(super) mod files;
mod keys;
mod layout;
pub(super) mod settings;
pub(super) mod streams;
pub(super) mod transformer;

use std::cell::RefCell;
use std::fs::File;
use std::io::Read;

use itertools::Itertools;
use skep_config::{Config, Vendor};
use skep_error::{Context, Error, Excerpt, Result};

use self::cluster::Cluster;
use self::database::{DatabaseReader, DatabaseWriter};
use self::files::{FileReader, FileWriter};
use self::keys::{Field, Findings};
use self::settings::Settings;
use self::streams::{StreamReader, StreamWriter};
use self::transformer::Transformer;
use super::json;
use super::variables::{MAX_JOB_BYTES, Substituted, Variables};

/// The most variables without a value that a message names.
const MAX_UNDEFINED: usize = 50;

pub(crate) struct Job {
    pub(super) reader: Reader,
    pub(super) transformers: Vec<Transformer>,
    pub(super) writer: Writer,
    pub(super) settings: Settings,
}

pub(super) enum Reader {
    Database(DatabaseReader),
    Files(FileReader),
    Stream(StreamReader),
}

pub(super) enum Writer {
    Database(DatabaseWriter),
    Files(FileWriter),
    Stream(StreamWriter),
}

/// A job, or why there is none, and what was seen on the way. Each item comes with its line, from 1.
pub(crate) struct Reading {
    /// The error has the file and the line in its excerpt.
    pub(crate) job: Result<Job>,
    /// The variables without a value that the job needs. If there are any, `job` is the error that says so.
    pub(crate) undefined: Vec<(usize, String)>,
    /// Such as `hdfs://namenode:8020`.
    pub(crate) addresses: Vec<(usize, String)>,
    /// Keys that are ignored.
    pub(crate) remarks: Vec<(usize, String)>,
}

/// The text of a job file.
pub(super) fn load(path: &str) -> Result<String> {
    if path.starts_with("http://") || path.starts_with("https://") {
        return Err(Error::unsupported("a job at a URL is not supported").hint("download it, and name the file"));
    }
    let (path, mut bytes) = (path.strip_prefix("file://").unwrap_or(path), Vec::new());
    let failure = || format!("cannot read the job {path}");
    File::open(path).and_then(|file| file.take(MAX_JOB_BYTES as u64 + 1).read_to_end(&mut bytes)).context(failure)?;
    if bytes.len() > MAX_JOB_BYTES {
        return Err(Error::invalid(format!("it is over {} MiB", MAX_JOB_BYTES >> 20)).context(failure()));
    }
    String::from_utf8(bytes).map_err(|_| Error::not_utf8("it").context(failure()))
}

/// `origin` is what messages call the file.
pub(crate) fn read(origin: &str, text: &str, variables: &Variables) -> Reading {
    let source = match variables.substitute(text.strip_prefix('\u{FEFF}').unwrap_or(text)) {
        Ok(source) => source,
        Err(error) => return Reading { job: Err(error), undefined: vec![], addresses: vec![], remarks: vec![] },
    };
    let findings = RefCell::<Findings>::default();
    let mut job = match json::parse(&source.text) {
        Ok(node) => Job::read(Field { key: "the file", node: &node, source: &source, findings: &findings }, variables),
        Err(error) => {
            // As in "channel": $n
            let at = error.span().map_or(0, |span| span.start);
            findings.borrow_mut().undefined.extend_from_slice(source.undefined_in(&(at..at + 1)));
            Err(error)
        }
    };
    let Findings { remarks, undefined, addresses } = findings.into_inner();
    let undefined = undefined.into_iter().map(|mention| (mention.place.start, mention.name)).sorted();
    let undefined = undefined.unique_by(|(_, name)| name.clone()).take(MAX_UNDEFINED).collect_vec();
    if let Some((at, first)) = undefined.first() {
        let names = undefined.iter().map(|(_, name)| format!("${{{name}}}")).join(", ");
        job = Err(Error::refused(format!("there is no value, or a blank one, for {names}"))
            .at(skep_error::Span::new(*at, *at))
            .hint(format!("give one with -p \"-D{first}=VALUE\"; a dollar sign that is only text is written \\u0024")));
    }
    let by_line = |items: Vec<(usize, String)>| {
        items.into_iter().sorted().map(|(at, item)| (source.line_and_column(at).0, item)).collect()
    };
    Reading {
        job: job.map_err(|error| locate(error, origin, &source)),
        undefined: by_line(undefined),
        addresses: by_line(addresses),
        remarks: by_line(remarks),
    }
}

/// The line itself is not shown, since it may hold a password.
fn locate(error: Error, origin: &str, source: &Substituted) -> Error {
    let (line, column) = source.line_and_column(error.span().map_or(0, |span| span.start));
    let messages = error.messages().join(": ");
    let located = Error::new(error.kind(), messages).context(format_args!("{origin}, line {line}, column {column}"));
    let excerpt = Excerpt { origin: Some(origin.to_owned()), first_line: line, text: String::new() };
    error.hints().iter().fold(located, Error::hint).within(excerpt)
}

#[derive(Clone, Copy)]
enum Plugin {
    Database(Vendor),
    Hdfs,
    LocalText,
    Stream,
}

const PLUGINS: [(&str, Plugin); 6] = [
    ("mysql", Plugin::Database(Vendor::MySql)),
    // The name that builds with a newer driver give it.
    ("mysql8", Plugin::Database(Vendor::MySql)),
    ("postgresql", Plugin::Database(Vendor::Postgres)),
    ("hdfs", Plugin::Hdfs),
    ("txtfile", Plugin::LocalText),
    ("stream", Plugin::Stream),
];

impl Plugin {
    /// `role` is `reader` or `writer`.
    fn named(name: &str, role: &str) -> Result<Self> {
        let names = PLUGINS.map(|(stem, _)| format!("{stem}{role}"));
        let found = names.iter().position(|known| known.eq_ignore_ascii_case(name));
        found.map(|index| PLUGINS[index].1).ok_or_else(|| {
            Error::unsupported(format!("the plugin {name} is not supported as a {role}"))
                .hint(format!("the {role}s are {}", names.join(", ")))
        })
    }

    /// The plugin, and its parameters.
    fn read(field: Field<'_>) -> Result<(Self, Field<'_>)> {
        let object = field.object(&["name", "parameter"], &[])?;
        let name = object.need("name")?;
        let plugin = Self::named(name.name()?, field.key).map_err(|error| name.place(error))?;
        match (object.raw("parameter"), plugin) {
            (Some(parameters), _) => Ok((plugin, Field { key: name.name()?, ..parameters })),
            (None, Self::Stream) if field.key == "writer" => Ok((plugin, Field { node: &json::EMPTY, ..field })),
            (None, _) => Err(object.missing("parameter")),
        }
    }
}

/// Refuses a plugin that no job could use.
pub(super) fn check_plugin(name: &str, role: &str) -> Result<()> {
    Plugin::named(name, role).map(drop)
}

impl Job {
    /// Adds the Hadoop settings of the reader and the writer.
    pub(super) fn configure(&self, config: &mut Config) -> Result<()> {
        let read = if let Reader::Files(files) = &self.reader { files.cluster.as_ref() } else { None };
        let written = if let Writer::Files(files) = &self.writer { files.cluster.as_ref() } else { None };
        Cluster::configure(&read.into_iter().chain(written).collect_vec(), config)
    }

    fn read(file: Field, variables: &Variables) -> Result<Self> {
        let file = file.object(&["job", "common", "setting"], &["core", "entry"])?;
        let job = file.need("job")?.object(&["content", "setting"], &[])?;
        let contents = job.each("content", Ok)?;
        if let Some(second) = contents.get(1) {
            let error = Error::refused("`content` has several entries, and DataX would run only the first");
            return Err(second.place(error).hint("put each in a job file of its own"));
        }
        let content = contents.first().ok_or_else(|| job.missing("content"))?;
        let content = content.object(&["reader", "writer", "transformer"], &[])?;
        if let Some(misplaced) = file.get("setting") {
            misplaced.remark("`setting` is ignored here: it belongs inside `job`");
        }
        // Both are read before either fails, for the addresses and the variables in them.
        let reader = Plugin::read(content.need("reader")?).and_then(|(plugin, parameters)| match plugin {
            Plugin::Database(vendor) => DatabaseReader::read(parameters, vendor).map(Reader::Database),
            Plugin::Hdfs => FileReader::read_hdfs(parameters).map(Reader::Files),
            Plugin::LocalText => FileReader::read_local(parameters).map(Reader::Files),
            Plugin::Stream => StreamReader::read(parameters).map(Reader::Stream),
        });
        let writer = Plugin::read(content.need("writer")?).and_then(|(plugin, parameters)| match plugin {
            Plugin::Database(vendor) => DatabaseWriter::read(parameters, vendor).map(Writer::Database),
            Plugin::Hdfs => FileWriter::read_hdfs(parameters).map(Writer::Files),
            Plugin::LocalText => FileWriter::read_local(parameters).map(Writer::Files),
            Plugin::Stream => StreamWriter::read(parameters).map(Writer::Stream),
        });
        Ok(Self {
            reader: reader?,
            writer: writer?,
            transformers: content.each("transformer", Transformer::read)?,
            settings: Settings::read(&file, &job, variables)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_that_has_become_a_key_is_not_shown() {
        for slip in ["'password:hunter2': ''", "hunter: 'password'", "'passwordhu': ''"] {
            let text = format!(
                "{{job: {{content: [{{reader: {{name: 'mysqlreader', parameter: {{{slip}, column: ['*'],
                 connection: [{{jdbcUrl: 'jdbc:mysql://127.0.0.1/shop', table: 't', {slip}}}]}}}},
                 writer: {{name: 'streamwriter', parameter: {{colour: true}}}}}}]}}}}"
            );
            let remarks = read("job.json", &text, &Variables::default()).remarks;
            let [(1, first), (2, second), (3, third)] = &remarks[..] else { panic!("{remarks:?}") };
            assert!(first.starts_with("a key ") && second.starts_with("a key "), "{remarks:?}");
            assert!(third.starts_with("`colour` means nothing"), "{third}");
        }
    }
}
