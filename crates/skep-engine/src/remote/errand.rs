//! Work that one process must do whole, such as reading a database's snapshot.
//!
//! An errand holds passwords, and may be large. So it waits in the staging folder, sealed under a key that is used
//! once, and the plan holds only that key. Neither reveals it alone, and it goes with the folder.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use datafusion::physical_plan::placeholder_row::PlaceholderRowExec;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use ring::rand::{SecureRandom, SystemRandom};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skep_error::{Context, Error, Result};
use skep_warehouse::{Location, Staging, Storage};

use super::{Submitter, Task, TaskExec, Work, json_rows};
use crate::error::from_datafusion;
use crate::{Engine, Session, Written};

/// It may be run twice, so all that it leaves behind must be staged files and rejected rows that its report names.
pub trait Errand: Serialize + DeserializeOwned {
    const NAME: &str;
    type Report: Serialize + DeserializeOwned;

    /// The session runs plans in its own process. On an executor, its catalog is not the submitter's.
    fn run(self, session: &Session, staging: &Staging) -> Self::Report;

    fn written(report: &mut Self::Report) -> impl Iterator<Item = &mut Written>;
}

/// Lets an executor run one kind of errand.
#[derive(Clone, Copy)]
pub struct Handler {
    name: &'static str,
    run: fn(&[u8], &Session, &Staging) -> Result<Receipt>,
}

static HANDLERS: OnceLock<Vec<Handler>> = OnceLock::new();

/// Called once by a program that can be an executor.
pub fn handle_errands(handlers: impl IntoIterator<Item = Handler>) {
    HANDLERS.get_or_init(|| handlers.into_iter().collect());
}

pub fn machine_name() -> String {
    sysinfo::System::host_name().unwrap_or_default()
}

/// What a plan holds of an errand.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Ticket {
    name: String,
    folder: Location,
    sealed: Location,
    key: [u8; 32],
}

/// The staged files in which one attempt reports.
#[derive(Serialize, Deserialize)]
struct Receipt {
    report: Location,
    rejects: Vec<Location>,
}

impl Session {
    /// Has an executor run the errand, unless there is no cluster, or it `stays` because only this machine has its source.
    pub fn carry_out<E: Errand>(&self, errand: E, staging: &Staging, stays: bool) -> Result<E::Report> {
        let (executor, warehouse) = (self.executor()?, self.warehouse());
        if stays || !executor.is_remote() || !warehouse.is_seen_by_executors(staging.folder()) {
            return self.here(|here| Ok(errand.run(here, staging)));
        }
        executor.slots()?;
        let storage = &**warehouse.storage();
        let work = Work::Errand(Ticket::new(errand, staging, storage)?);
        let once = Arc::new(PlaceholderRowExec::new(Arc::new(Schema::empty())));
        let plan = TaskExec::over(once, Task { submitter: Submitter::of(warehouse.config()), work });
        let receipts: Vec<Receipt> = json_rows::read(&mut executor.merged(plan.map_err(from_datafusion)?)?)?;
        let receipt = receipts.first().ok_or_else(|| Error::internal("the cluster has not said what it did"))?;

        let mut report = serde_json::from_slice(&read(storage, &receipt.report)?).map_err(Error::internal)?;
        E::written(&mut report).for_each(|written| self.progress().add(written.rows as usize));
        let folder = warehouse.config().home.join("rejects");
        for (file, staged) in rejects_files::<E>(&mut report).zip(&receipt.rejects) {
            *file = keep(&mut storage.open(staged)?, &folder, file.file_name().unwrap_or_default())
                .context(|| format!("cannot keep the rejected rows in {}", folder.display()))?;
        }
        Ok(report)
    }

    /// Gives `work` a session that runs plans in this process, for rows that no other can read. A cluster must be able
    /// to take work all the same, so that a job does not hide that it is down.
    pub fn here<T>(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        if self.executor()?.slots()?.is_none() {
            return work(self);
        }
        let engine = Engine::on(self.warehouse.config(), None)?;
        let mut here = Self::new(Arc::clone(&self.warehouse)).with_dialect(self.dialect).with_engine(engine);
        (here.settings, here.confinement) = (self.settings.clone(), self.confinement);
        here.report_to(Arc::clone(self.progress()));
        work(&here)
    }
}

impl Handler {
    pub const fn of<E: Errand>() -> Self {
        Self { name: E::NAME, run: attempt::<E> }
    }
}

fn attempt<E: Errand>(errand: &[u8], session: &Session, staging: &Staging) -> Result<Receipt> {
    // The parser's message could quote a password.
    let errand: E = serde_json::from_slice(errand).map_err(|_| Error::internal("an errand cannot be decoded"))?;
    let mut report = errand.run(session, staging);
    let hand_over = |file: &mut PathBuf| {
        let mut rows = File::open(&file)?;
        fs::remove_file(file)?;
        staging.put(&mut rows)
    };
    let rejects = rejects_files::<E>(&mut report).map(hand_over).collect::<Vec<_>>();
    let rejects = rejects.into_iter().collect::<Result<_>>()?;
    let report = serde_json::to_vec(&report).map_err(Error::internal)?;
    Ok(Receipt { report: staging.put(&mut &report[..])?, rejects })
}

fn rejects_files<E: Errand>(report: &mut E::Report) -> impl Iterator<Item = &mut PathBuf> {
    E::written(report).filter_map(|written| written.rejects_file.as_mut())
}

fn keep(rows: &mut dyn Read, folder: &Path, name: &OsStr) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let (mut file, path) = (tempfile::NamedTempFile::new_in(folder)?, folder.join(name));
    io::copy(rows, &mut file)?;
    file.persist(&path)?.sync_all().map(|()| path)
}

impl Ticket {
    /// The errand is dropped, and with it any connection that it holds.
    fn new<E: Errand>(errand: E, staging: &Staging, storage: &dyn Storage) -> Result<Self> {
        let (mut bytes, mut key) = (serde_json::to_vec(&errand).map_err(Error::internal)?, [0; 32]);
        SystemRandom::new().fill(&mut key).map_err(|_| Error::external("the system gives no random numbers"))?;
        let (cipher, nonce) = cipher(&key)?;
        cipher.seal_in_place_append_tag(nonce, Aad::empty(), &mut bytes).map_err(Error::internal)?;
        let (folder, sealed) = (staging.lend()?, staging.put(&mut &bytes[..])?);
        // An executor that runs as another user is among those who may write in the folder.
        let writers = storage.stat(&folder)?.map_or(0, |folder| folder.mode & 0o022);
        storage.set_mode(&sealed, 0o600 | writers << 1)?;
        Ok(Self { name: E::NAME.to_owned(), folder, sealed, key })
    }

    pub(super) fn redeem(&self, session: &Session) -> Result<RecordBatch> {
        let handler = HANDLERS.get().into_iter().flatten().find(|handler| handler.name == self.name);
        let handler = handler.ok_or_else(|| Error::unsupported(format!("this executor runs no {}", self.name)))?;
        let warehouse = session.warehouse();
        let receipt = warehouse.borrow_staging(&self.folder, |staging| {
            let (mut bytes, (cipher, nonce)) = (read(&**warehouse.storage(), &self.sealed)?, cipher(&self.key)?);
            let errand = cipher.open_in_place(nonce, Aad::empty(), &mut bytes);
            (handler.run)(errand.map_err(|_| Error::refused(format!("{} was altered", self.sealed)))?, session, staging)
        })?;
        json_rows::batch(&[receipt])
    }
}

/// Each key seals one message, so the nonce need not vary.
fn cipher(key: &[u8; 32]) -> Result<(LessSafeKey, Nonce)> {
    let key = UnboundKey::new(&CHACHA20_POLY1305, key).map_err(Error::internal)?;
    Ok((LessSafeKey::new(key), Nonce::assume_unique_for_key(Default::default())))
}

fn read(storage: &dyn Storage, file: &Location) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    storage.open(file)?.read_to_end(&mut bytes).context(|| format!("cannot read {file}"))?;
    Ok(bytes)
}
