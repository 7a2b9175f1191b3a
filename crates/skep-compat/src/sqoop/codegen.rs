//! `sqoop codegen`. No Java is made: what the class would know is remembered under its name, for `merge` and
//! `--jar-file`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;

use serde::{Deserialize, Serialize};
use skep_databases::{Selection, Source};
use skep_engine::Session;
use skep_error::{Error, Result};
use skep_jobs::Shelf;
use skep_types::Column;
use skep_warehouse::Warehouse;

use super::class_file::{ClassFile, class_name};
use super::import::Rows;
use super::line::{Arguments, Flag};
use super::log;
use super::login::Login;

const LOGGER: &str = "tool.CodeGenTool";
const SHELF: &str = "sqoop classes";

/// The flags that Sqoop compiles into a class.
const COMPILED: [Flag; 15] = [
    Flag::FieldsTerminatedBy,
    Flag::LinesTerminatedBy,
    Flag::EscapedBy,
    Flag::EnclosedBy,
    Flag::OptionallyEnclosedBy,
    Flag::MysqlDelimiters,
    Flag::NullString,
    Flag::NullNonString,
    Flag::InputFieldsTerminatedBy,
    Flag::InputLinesTerminatedBy,
    Flag::InputEscapedBy,
    Flag::InputEnclosedBy,
    Flag::InputOptionallyEnclosedBy,
    Flag::InputNullString,
    Flag::InputNullNonString,
];

pub(super) struct Codegen {
    login: Login,
    selection: Selection,
    class: NewClass,
    class_file: ClassFile,
}

/// This is stored.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Class {
    /// By the flags' names.
    flags: BTreeMap<String, String>,
    pub(super) columns: Vec<Column>,
}

/// The class that a command would generate, before its columns are known.
pub(super) struct NewClass {
    /// `None` if the command is given a class.
    name: Option<String>,
    flags: BTreeMap<String, String>,
}

impl Codegen {
    pub(super) fn read(arguments: &Arguments) -> Result<Self> {
        if !arguments.has(Flag::Table) && !arguments.has(Flag::Query) {
            return Err(Error::usage("--table or --query is required for code generation"));
        }
        let (login, selection) = (Login::read(arguments)?, Rows::read(arguments)?.selection);
        Ok(Self { login, selection, class: NewClass::read(arguments), class_file: ClassFile::read(arguments) })
    }

    pub(super) fn run(&self, session: &Session) -> Result<()> {
        log::info(LOGGER, "Beginning code generation");
        let source = Source::connect(&self.login.connection(session.warehouse().config())?)?;
        self.class.remember(session.warehouse(), &source.describe(&self.selection)?.columns)?;
        self.class_file.leave();
        Ok(())
    }
}

impl NewClass {
    pub(super) fn read(arguments: &Arguments) -> Self {
        let given = arguments.flags().filter(|(flag, _)| COMPILED.contains(flag));
        let mut flags: BTreeMap<_, _> = given.map(|(flag, value)| (flag.name().to_owned(), value.to_owned())).collect();
        if arguments.has(Flag::HiveImport) && !arguments.names_output_delimiters() {
            flags.insert(Flag::FieldsTerminatedBy.name().to_owned(), r"\001".to_owned());
        }
        Self { name: (!arguments.has(Flag::JarFile)).then(|| class_name(arguments)), flags }
    }

    /// That is a write of its own to the ledger, which on a cluster is several files. The rows need not wait for it.
    pub(super) fn remember_during<T>(
        &self,
        warehouse: &Arc<Warehouse>,
        columns: &[Column],
        import: impl FnOnce() -> T,
    ) -> T {
        thread::scope(|scope| {
            scope.spawn(|| {
                // The import may be published by now, and a failure would only have its rows loaded again.
                if let Err(error) = self.remember(warehouse, columns) {
                    log::warn(LOGGER, format_args!("The class is not remembered for merge and --jar-file: {error}"));
                }
            });
            import()
        })
    }

    fn remember(&self, warehouse: &Arc<Warehouse>, columns: &[Column]) -> Result<()> {
        let Some(name) = &self.name else { return Ok(()) };
        Shelf::new(warehouse, SHELF).put(name, &Class { flags: self.flags.clone(), columns: columns.to_vec() })
    }
}

impl Class {
    /// The one that `--class-name` names, if it has been generated.
    pub(super) fn find(warehouse: &Arc<Warehouse>, arguments: &Arguments) -> Result<Option<Self>> {
        arguments.value(Flag::ClassName).map_or(Ok(None), |name| Shelf::new(warehouse, SHELF).get(name))
    }

    pub(super) fn unknown(arguments: &Arguments) -> Error {
        let Some(name) = arguments.value(Flag::ClassName) else {
            return Error::usage("--class-name must name the class that tells the columns and the delimiters");
        };
        Error::not_found(format!("the class {name} is not known, and skep reads no jar files"))
            .hint(format!("run `sqoop codegen` once, with --class-name {name} and the files' table and delimiters"))
    }

    /// Gives a command this class's delimiters and NULL tokens, in place of its own.
    pub(super) fn impose(&self, arguments: &mut Arguments) {
        for flag in COMPILED {
            match self.flags.get(flag.name()) {
                Some(value) => arguments.set(flag, value),
                None => drop(arguments.remove(flag)),
            }
        }
    }
}
