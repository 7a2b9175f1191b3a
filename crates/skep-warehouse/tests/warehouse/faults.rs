//! Wrappers that stop a write at its Nth step. Each call that changes anything has a step before it and one after.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::{Signal, getpid, kill_process};
use skep_error::{Error, Result};
use skep_warehouse::{
    Catalog, CatalogChange, Database, Entry, FileReader, FileSink, Function, Location, Partition, Storage, Table,
    TableName, View, Warehouse,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    Kill,
    /// This step and all later ones fail.
    FullDisk,
    /// Only this step fails.
    Once,
    /// The whole process stops until it is told to go on.
    Pause,
    /// The catalog takes no change.
    Refusal,
}

struct Faulty<T: ?Sized> {
    inner: Arc<T>,
    fault: Fault,
    steps_left: Arc<AtomicUsize>,
    /// False where a publish is not made of renames.
    renames: bool,
}

pub(crate) fn inject(warehouse: Warehouse, fault: Fault, step: usize) -> Arc<Warehouse> {
    let steps_left = Arc::new(AtomicUsize::new(step));
    let renames = warehouse.folder().unwrap().store() != skep_warehouse::StoreKind::S3;
    let warehouse =
        warehouse.wrap_storage(|inner| Arc::new(Faulty { inner, fault, renames, steps_left: Arc::clone(&steps_left) }));
    Arc::new(warehouse.wrap_catalog(|inner| Arc::new(Faulty { inner, fault, renames, steps_left })))
}

impl<T: ?Sized> Faulty<T> {
    fn step(&self) -> Result<()> {
        if self.steps_left.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1)).is_ok() {
            return Ok(());
        }
        if self.fault != Fault::FullDisk {
            self.steps_left.store(usize::MAX, Ordering::SeqCst);
        }
        match self.fault {
            Fault::Kill => kill_process(getpid(), Signal::KILL).unwrap(),
            Fault::Pause => {
                kill_process(getpid(), Signal::STOP).unwrap();
                // The signal may reach this thread last.
                std::thread::sleep(std::time::Duration::from_millis(100));
                return Ok(());
            }
            Fault::Refusal => return Ok(()),
            Fault::FullDisk | Fault::Once => {}
        }
        Err(Error::external("no space left on device"))
    }

    fn around<R>(&self, call: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        self.step()?;
        call(&self.inner).and_then(|outcome| self.step().map(|()| outcome))
    }
}

impl Storage for Faulty<dyn Storage> {
    fn stat(&self, location: &Location) -> Result<Option<Entry>> {
        self.inner.stat(location)
    }
    fn list(&self, folder: &Location) -> Result<Vec<Entry>> {
        self.inner.list(folder)
    }
    fn open(&self, file: &Location) -> Result<Box<dyn FileReader>> {
        self.inner.open(file)
    }
    fn create(&self, file: &Location) -> Result<Box<dyn FileSink>> {
        self.around(|inner| inner.create(file))
    }
    fn put_new(&self, file: &Location, contents: &[u8]) -> Result<bool> {
        self.around(|inner| inner.put_new(file, contents))
    }
    fn create_folder(&self, folder: &Location) -> Result<()> {
        self.around(|inner| inner.create_folder(folder))
    }
    fn rename(&self, from: &Location, to: &Location) -> Result<()> {
        self.around(|inner| inner.rename(from, to))
    }
    fn move_all(&self, batch: &skep_warehouse::Batch) -> Result<()> {
        if self.renames { batch.take_by_renames(self) } else { self.around(|inner| inner.move_all(batch)) }
    }
    fn remove(&self, location: &Location) -> Result<()> {
        self.around(|inner| inner.remove(location))
    }
    fn remove_if_empty(&self, folder: &Location) -> Result<bool> {
        self.around(|inner| inner.remove_if_empty(folder))
    }
    fn sync(&self, location: &Location) -> Result<()> {
        self.around(|inner| inner.sync(location))
    }
    fn set_modified(&self, location: &Location, time: std::time::SystemTime) -> Result<()> {
        self.inner.set_modified(location, time)
    }
    fn set_mode(&self, location: &Location, mode: u32) -> Result<()> {
        self.inner.set_mode(location, mode)
    }
    fn space(&self, location: &Location) -> Result<skep_warehouse::Space> {
        self.inner.space(location)
    }
    fn canonical(&self, location: &Location) -> Location {
        self.inner.canonical(location)
    }
}

impl Catalog for Faulty<dyn Catalog> {
    fn database_names(&self) -> Result<Vec<String>> {
        self.inner.database_names()
    }
    fn database(&self, name: &str) -> Result<Option<Database>> {
        self.inner.database(name)
    }
    fn table_names(&self, database: &str) -> Result<Vec<String>> {
        self.inner.table_names(database)
    }
    fn table(&self, name: &TableName) -> Result<Option<Table>> {
        self.inner.table(name)
    }
    fn table_locations(&self) -> Result<Vec<(TableName, Location)>> {
        self.inner.table_locations()
    }
    fn partitions(&self, table: &TableName) -> Result<Vec<Partition>> {
        self.inner.partitions(table)
    }
    fn partitions_where(&self, table: &Table, filters: &[skep_warehouse::KeyFilter]) -> Result<Vec<Partition>> {
        self.inner.partitions_where(table, filters)
    }
    fn check(&self, changes: &[CatalogChange]) -> Result<()> {
        self.inner.check(changes)
    }
    fn partition(&self, table: &TableName, values: &[String]) -> Result<Option<Partition>> {
        self.inner.partition(table, values)
    }
    fn partitions_near(&self, folder: &Location) -> Result<Vec<(TableName, Vec<String>, Location)>> {
        self.inner.partitions_near(folder)
    }
    fn view_names(&self, database: &str) -> Result<Vec<String>> {
        self.inner.view_names(database)
    }
    fn view(&self, name: &TableName) -> Result<Option<View>> {
        self.inner.view(name)
    }
    fn functions(&self) -> Result<Vec<Function>> {
        self.inner.functions()
    }
    fn apply(&self, changes: &[CatalogChange]) -> Result<()> {
        if self.fault == Fault::Refusal {
            return Err(Error::refused("the catalog says no"));
        }
        self.around(|inner| inner.apply(changes))
    }
}
