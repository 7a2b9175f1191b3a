//! One warehouse: its parts, and the look-ups that need more than one of them.

use std::sync::Arc;

use skep_config::{Config, Origin};
use skep_error::{Error, Reason, Result, closest};

use crate::embedded::Embedded;
use crate::ledger::Ledger;
use crate::metastore::Metastore;
use crate::publish::WithPrivateTables;
use crate::shared::Shared;
use crate::storage::Stores;
use crate::{Catalog, Cursor, DEFAULT_DATABASE, Database, Entry, Location, Rider, Storage, Table, TableName};

/// Guards against a link that leads back to its own folder.
const MAX_FOLDER_DEPTH: usize = 32;

type Notice = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone)]
pub struct Warehouse {
    pub(crate) config: Config,
    pub(crate) catalog: Arc<dyn Catalog>,
    /// The ledger of a warehouse on one machine. Beside a shared one, it keeps what is this machine's alone.
    pub(crate) local: Arc<Embedded>,
    pub(crate) shared: Option<Arc<Shared>>,
    pub(crate) storage: Arc<dyn Storage>,
    pub(crate) on_wait: Notice,
    pub(crate) rider: Option<Arc<dyn Rider>>,
    pub(crate) is_confined: bool,
}

impl Warehouse {
    /// Opens the warehouse in `config.home`, making it if need be, and finishes or clears what dead processes left.
    /// A shared warehouse is not touched before a table is needed.
    pub fn open(config: &Config) -> Result<Self> {
        let embedded = Arc::new(Embedded::configured(config)?);
        let storage = Arc::new(Stores::new(config));
        let catalog: Arc<dyn Catalog> = match &config.catalog.uri {
            Some(uris) => Arc::new(WithPrivateTables {
                public: Arc::new(Metastore::new(config, uris, storage.clone())?),
                private: embedded.clone(),
            }),
            None => embedded.clone(),
        };
        let warehouse = Self {
            config: config.clone(),
            catalog,
            local: embedded,
            shared: None,
            storage,
            on_wait: Arc::new(|_| {}),
            rider: None,
            is_confined: false,
        };
        warehouse.sweep(&*warehouse.local)?;
        Ok(warehouse.with_shared_ledger())
    }

    fn with_shared_ledger(self) -> Self {
        Self { shared: Shared::new(&self.config, &self.local, &self.catalog, &self.storage), ..self }
    }

    /// Calls `notify` with the name of a table or folder before waiting for another job to be done with it.
    #[must_use]
    pub fn on_wait(self, notify: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { on_wait: Arc::new(notify), ..self }
    }

    /// Puts a layer, such as one that injects faults, around the storage.
    #[must_use]
    pub fn wrap_storage(self, wrap: impl FnOnce(Arc<dyn Storage>) -> Arc<dyn Storage>) -> Self {
        Self { storage: wrap(self.storage), ..self }.with_shared_ledger()
    }

    /// The same for the catalog.
    #[must_use]
    pub fn wrap_catalog(self, wrap: impl FnOnce(Arc<dyn Catalog>) -> Arc<dyn Catalog>) -> Self {
        Self { catalog: wrap(self.catalog), ..self }.with_shared_ledger()
    }

    /// This machine's own settings, with another home's `fs/` in place of its own.
    #[must_use]
    pub fn with_files_of(&self, home: &std::path::Path) -> Self {
        Self { storage: Arc::new(Stores::new(&self.config).with_files_of(home)), ..self.clone() }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The format of a table's files with this layout. A table in a metastore is shared, whatever its store.
    pub fn format_of(&self, table: &Table, layout: &crate::Layout) -> Result<skep_formats::FileFormat> {
        Ok(table.format_of(layout)?.shared(self.config.catalog.uri.is_some()))
    }

    pub fn catalog(&self) -> &dyn Catalog {
        &*self.catalog
    }

    pub fn storage(&self) -> &Arc<dyn Storage> {
        &self.storage
    }

    /// The folder of the ledger that this warehouse shares with other machines, if it does.
    pub fn shared_ledger(&self) -> Result<Option<&Location>> {
        self.shared.as_deref().map(Shared::folder).transpose()
    }

    /// To carry cursors to another warehouse, give these to [`Change::set_cursor`](crate::Change::set_cursor) there.
    pub fn cursors(&self, table: &TableName) -> Result<Vec<Cursor>> {
        if table.is_private() { self.local.cursors(table) } else { self.ledger().cursors(table) }
    }

    /// A path as a script writes it. Only `file://` reaches the machine's own files.
    pub fn locate(&self, path: &str) -> Result<Location> {
        let location = Location::parse(path, &self.config.storage)?;
        self.check_named(&location).map(|()| location)
    }

    /// The root of the store where paths without a scheme live.
    pub fn root(&self) -> Result<Location> {
        Location::default_root(&self.config.storage)
    }

    /// Where new databases go. Unless the configuration names a folder, a metastore's own is used.
    pub fn folder(&self) -> Result<Location> {
        let is_open = self.config.storage.warehouse.is_none() && self.config.catalog.uri.is_some();
        let own = if is_open { self.catalog.database(DEFAULT_DATABASE)? } else { None };
        // A store that was chosen in config.toml outranks the one that the metastore happens to use.
        let is_chosen = self.config.origins.store == Origin::ConfigToml && self.config.storage.default.is_some();
        match own.map(|database| database.location) {
            Some(folder) if !is_chosen || folder.store() == self.root()?.store() => Ok(folder),
            _ => Location::warehouse_folder(&self.config.storage),
        }
    }

    /// The definition of a database that is yet to be made.
    pub fn new_database(&self, name: &str) -> Result<Database> {
        Ok(Database::inside(self.folder()?, name))
    }

    /// A database that must exist.
    pub fn database(&self, name: &str) -> Result<Database> {
        match self.catalog.database(name)? {
            Some(database) => Ok(database),
            None => Err(Error::not_found(format!("the database {name} does not exist"))
                .because(Reason::UnknownDatabase)
                .suggest(name, self.catalog.database_names()?)),
        }
    }

    /// A table, or `None` if its name is free. The name of a view is refused.
    pub fn find_table(&self, name: &TableName) -> Result<Option<Table>> {
        match self.catalog.table(name)? {
            None => self.refuse_view(name).map(|()| None),
            found => Ok(found),
        }
    }

    pub(crate) fn refuse_view(&self, name: &TableName) -> Result<()> {
        match self.catalog.view(name)? {
            Some(_) => Err(Error::invalid(format!("{name} is a view, and this needs a table"))
                .hint("a view can be read by a query, changed with ALTER VIEW and removed with DROP VIEW")),
            None => Ok(()),
        }
    }

    /// A table that must exist.
    pub fn table(&self, name: &TableName) -> Result<Table> {
        if let Some(table) = self.find_table(name)? {
            return Ok(table);
        }
        // A machine may have died while it was making the table.
        if self.finish_shared(name)?
            && let Some(table) = self.find_table(name)?
        {
            return Ok(table);
        }
        self.database(&name.database).map_err(|error| error.because(Reason::UnknownTable))?;
        let error = Error::not_found(format!("the table {name} does not exist")).because(Reason::UnknownTable);
        let near = closest(
            &name.table,
            [self.catalog.table_names(&name.database)?, self.catalog.view_names(&name.database)?].concat(),
        );
        let near = near.map(|table| TableName::new(&name.database, &table));
        let holds = |database: &String| self.catalog.table_names(database).is_ok_and(|all| all.contains(&name.table));
        let elsewhere = self.catalog.database_names()?.into_iter().find(holds);
        Err(match elsewhere.map(|database| TableName::new(&database, &name.table)).or(near) {
            Some(meant) => error.hint(format!("did you mean `{meant}`?")),
            None => error,
        })
    }

    /// Whether a table has files in the partitions that match `fixed`, which has an entry for each key or none at all.
    pub fn holds_files(&self, table: &Table, fixed: &[Option<String>]) -> Result<bool> {
        if table.partition_keys.is_empty() {
            return Ok(!self.data_files(&table.location)?.is_empty());
        }
        for partition in self.partitions_matching(table, fixed)? {
            if !self.data_files(&partition.location)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The files that make up a table or a partition, in name order: all that are not hidden, empty or an index,
    /// in subfolders too.
    pub fn data_files(&self, folder: &Location) -> Result<Vec<Entry>> {
        let mut files = Vec::new();
        self.collect_data_files(folder, 0, &mut files)?;
        Ok(files)
    }

    fn collect_data_files(&self, folder: &Location, depth: usize, files: &mut Vec<Entry>) -> Result<()> {
        if depth > MAX_FOLDER_DEPTH {
            return Err(Error::invalid(format!("{folder} is more than {MAX_FOLDER_DEPTH} folders deep in its table")));
        }
        for entry in self.storage.list(folder)?.into_iter().filter(|entry| !entry.location.is_hidden()) {
            if entry.is_folder && is_transactional(entry.location.name()) {
                return Err(Error::unsupported(format!("{} belongs to a transactional (ACID) table", entry.location))
                    .hint("copy the rows into a plain table in Hive first"));
            } else if entry.is_folder {
                self.collect_data_files(&entry.location, depth + 1, files)?;
            } else if entry.holds_rows() {
                files.push(entry);
            }
        }
        Ok(())
    }
}

impl Entry {
    /// Whether this is a file that is not hidden, empty or an index.
    pub fn holds_rows(&self) -> bool {
        !self.is_folder && !self.location.is_hidden() && self.bytes > 0 && !is_lzo_index(self.location.name())
    }
}

/// hadoop-lzo lists the blocks of a file in another one beside it.
fn is_lzo_index(file: &str) -> bool {
    file.strip_suffix(".tmp").unwrap_or(file).ends_with(".lzo.index")
}

/// Reading such a folder as plain files would return deleted and aborted rows.
fn is_transactional(folder: &str) -> bool {
    let number = ["base_", "delta_", "delete_delta_"].into_iter().find_map(|prefix| folder.strip_prefix(prefix));
    number.and_then(|number| number.split('_').next()).is_some_and(|id| id.len() == 7 && id.parse::<u32>().is_ok())
}
