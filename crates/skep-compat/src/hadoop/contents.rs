//! Taking bytes out of the warehouse: `-cat`, `-text`, `-head`, `-tail`, `-get` and `-getmerge`.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use skep_error::{Context, Error, Kind, Result};
use skep_formats::{Codec, decompress_ahead};
use skep_terminal::output_error;
use skep_warehouse::{FileReader, Location};

use super::command::Verb;
use super::paths::{self, Item, Reach, fault};
use super::shell::Shell;

/// What `-head` and `-tail` show.
const GLIMPSE_BYTES: u64 = 1024;
const MAX_OPEN_FILES: usize = 256;

impl Shell<'_> {
    pub(super) fn show(&mut self) -> Result<()> {
        let (items, guard) = self.read(Reach::Around)?;
        let storage = self.warehouse.storage();
        let mut files = items.iter().map(|item| storage.open(item.file()?));
        // A file that is open keeps its bytes, so a slow reader of our output need not keep publishes waiting.
        let opened: Vec<_> = files.by_ref().take(MAX_OPEN_FILES).collect();
        let _guard = (items.len() > MAX_OPEN_FILES).then_some(guard);
        for (item, file) in items.iter().zip(opened.into_iter().chain(files)) {
            match file.and_then(|file| self.show_file(item, file).context(|| format!("`{}'", item.shown))) {
                Err(error) if error.kind() == Kind::ClosedPipe => return Err(error),
                outcome => self.attempt(outcome),
            };
        }
        Ok(())
    }

    fn show_file(&mut self, item: &Item, mut file: Box<dyn FileReader>) -> Result<()> {
        let mut content: Box<dyn Read> = match self.command.verb {
            Verb::Head => Box::new(file.take(GLIMPSE_BYTES)),
            Verb::Tail => {
                file.seek(SeekFrom::Start(item.bytes().saturating_sub(GLIMPSE_BYTES)))?;
                Box::new(file)
            }
            Verb::Text => unpack(item.location().name(), file)?,
            _ => Box::new(file),
        };
        pour(&mut content, self.out)
    }

    pub(super) fn merge(&mut self) -> Result<()> {
        let (items, guard) = self.read(Reach::Around)?;
        if self.failed {
            return Ok(());
        }
        let (warehouse, command, mut files) = (self.warehouse, self.command, Vec::new());
        for item in items {
            files.extend(if item.entry.is_folder { item.children(warehouse)? } else { vec![item] });
        }
        files.retain(|file| !file.entry.is_folder && (file.bytes() > 0 || !command.has("skip-empty-file")));
        let write = |out: &mut dyn Write| {
            guard.check(files.iter().try_for_each(|file| {
                let ending: &[u8] = if command.has("nl") { b"\n" } else { b"" };
                pour(&mut warehouse.storage().open(file.location())?.chain(ending), out)
            }))
        };
        // Opening stdout anew would empty a log that it is redirected to.
        if command.target == "-" || command.target == "/dev/stdout" {
            return write(self.out);
        }
        write_local(&paths::locate_local(warehouse, &command.target)?, write)
    }

    pub(super) fn get(&mut self) -> Result<()> {
        if self.command.target == "-" {
            return self.show();
        }
        let target = paths::locate_local(self.warehouse, &self.command.target)?;
        self.download(&target)
    }

    pub(super) fn download(&mut self, target: &Location) -> Result<()> {
        let (items, guard) = self.read(Reach::AlsoInside)?;
        let storage = self.warehouse.storage();
        for (item, to) in self.plan_copies(items, target)? {
            let copied = match item.entry.is_folder {
                true => storage.create_folder(&to),
                false => write_local(&to, |out| {
                    guard.check(storage.open(item.location()).and_then(|mut it| pour(&mut it, out)))
                })
                .and_then(|()| self.preserve(&item, &to)),
            };
            self.attempt(copied);
        }
        Ok(())
    }
}

/// Hadoop knows gzip by its first bytes, and the other codecs by the name.
fn unpack(name: &str, mut file: Box<dyn FileReader>) -> Result<Box<dyn Read + Send>> {
    let mut start = Vec::new();
    file.by_ref().take(4).read_to_end(&mut start)?;
    file.rewind()?;
    match &start[..] {
        b"Obj\x01" | b"SEQ\x06" => Err(Error::unsupported("showing Avro or a SequenceFile as text is not supported")
            .hint("for Avro, declare a table on its folder and query that")),
        [0x1F, 0x8B, ..] => decompress_ahead(Codec::Gzip.suffix(), file),
        _ if Codec::of_file(name) == Codec::None => Ok(Box::new(file)),
        _ => decompress_ahead(name, file),
    }
}

pub(super) fn pour(content: &mut dyn Read, out: &mut dyn Write) -> Result<()> {
    match io::copy(&mut io::BufReader::with_capacity(256 << 10, content), out) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(output_error(error)),
        copied => Ok(copied.map(drop)?),
    }
}

/// A file appears whole or not at all. A link, a pipe or a device is written through.
fn write_local(to: &Location, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let path = Path::new(to.path());
    let old = fs::symlink_metadata(path).ok();
    if path.is_dir() {
        return Err(fault(to.path(), "Is a directory"));
    }
    let failed = || format!("cannot write {}", to.path());
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return write(&mut File::create(path).context(failed)?);
    }
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).context(failed)?;
    let permissions = old.map_or(Permissions::from_mode(0o666), |old| old.permissions());
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder).context(failed)?;
    write(&mut file)?;
    file.persist(path).map(drop).map_err(|it| it.error).context(failed)
}
