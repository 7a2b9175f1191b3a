//! What every store must do. [`conformance!`] makes a test of each check for one store.

use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Barrier};
use std::thread;

use skep_config::Config;
use skep_error::Kind;
use skep_warehouse::{Location, Storage, Warehouse};
use tempfile::TempDir;

/// A new, empty folder in a store. It is removed at the end.
pub(crate) struct Site {
    pub(crate) warehouse: Warehouse,
    pub(crate) storage: Arc<dyn Storage>,
    pub(crate) folder: Location,
    _home: TempDir,
}

impl Site {
    /// `configure` returns the address under which to make the folder.
    pub(crate) fn new(configure: impl FnOnce(&mut Config) -> String) -> Self {
        let home = TempDir::new().unwrap();
        let mut config = Config::load_from(home.path()).unwrap();
        let address = configure(&mut config);
        let warehouse = Warehouse::open(&config).unwrap();
        let folder = warehouse.locate(&format!("{address}/tmp/stores-{}", uuid::Uuid::new_v4().simple())).unwrap();
        let storage = Arc::clone(warehouse.storage());
        storage.create_folder(&folder).unwrap();
        Self { warehouse, storage, folder, _home: home }
    }

    /// Makes the folders above the file too.
    pub(crate) fn write(&self, path: &str, contents: &[u8]) -> Location {
        let file = self.folder.join(path);
        self.storage.create_folder(&file.parent().unwrap()).unwrap();
        let mut sink = self.storage.create(&file).unwrap();
        contents.chunks(300_007).for_each(|chunk| sink.write_all(chunk).unwrap());
        sink.close().unwrap();
        self.storage.sync(&file).unwrap();
        file
    }

    pub(crate) fn read(&self, file: &Location) -> Vec<u8> {
        let mut contents = Vec::new();
        self.storage.open(file).unwrap().read_to_end(&mut contents).unwrap();
        contents
    }

    pub(crate) fn names(&self, folder: &Location) -> Vec<String> {
        self.storage.list(folder).unwrap().iter().map(|entry| entry.location.name().to_owned()).collect()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = self.storage.remove(&self.folder);
    }
}

pub(crate) fn variable(name: &str) -> String {
    std::env::var(name).map_err(|_| format!("{name} is not set: run scripts/interop cluster")).unwrap()
}

/// Every four bytes hold their own offset, so that a byte out of place shows.
pub(crate) fn numbered(length: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(length + 4);
    (0..length as u32).step_by(4).for_each(|offset| bytes.extend_from_slice(&offset.to_le_bytes()));
    bytes.truncate(length);
    bytes
}

/// `conformance!(module, site, attributes)`: `site` is an expression that makes a [`Site`].
macro_rules! conformance {
    ($module:ident, $site:expr $(, #[$attribute:meta])?) => {
        mod $module {
            $crate::stores::conformance!(@each $site, [$(#[$attribute])?]:
                what_is_missing_is_no_error_until_it_is_opened
                files_of_any_length_come_back_whole
                reads_follow_any_seeks
                listings_are_sorted_and_hold_hidden_names
                names_are_kept_as_written
                a_file_is_never_created_over_another
                one_of_many_racers_puts_a_new_file
                files_and_folders_move_whole
                a_move_never_overwrites
                removal_takes_one_tree_and_no_more
                only_an_empty_folder_is_removed_as_one
                globs_match_within_the_store
                calls_work_inside_another_runtime);
        }
    };
    (@each $site:expr, $attributes:tt: $($check:ident)+) => {
        $($crate::stores::conformance!(@one $site, $attributes, $check);)+
    };
    (@one $site:expr, [$($attribute:tt)*], $check:ident) => {
        #[test]
        $($attribute)*
        fn $check() {
            $crate::stores::$check(&$site);
        }
    };
}
pub(crate) use conformance;

conformance!(embedded, super::Site::new(|_| String::new()));
conformance!(local, super::Site::new(|config| format!("file://{}", config.home.display())));

pub(crate) fn what_is_missing_is_no_error_until_it_is_opened(Site { storage, folder, .. }: &Site) {
    let missing = folder.join("no/such");
    assert_eq!(storage.stat(&missing).unwrap(), None);
    assert_eq!(storage.list(&missing).unwrap(), []);
    storage.remove(&missing).unwrap();
    assert!(!storage.remove_if_empty(&missing).unwrap());
    let error = storage.open(&missing).err().unwrap();
    assert!(error.kind() == Kind::NotFound && error.to_string().contains(&missing.to_string()), "{error}");
    assert_eq!(storage.rename(&missing, &folder.join("other")).unwrap_err().kind(), Kind::NotFound);
}

pub(crate) fn files_of_any_length_come_back_whole(site: &Site) {
    for length in [0, 1, 513, 1 << 20, (1 << 20) + 1, (19 << 20) + 3] {
        let contents = numbered(length);
        let file = site.write(&length.to_string(), &contents);
        let entry = site.storage.stat(&file).unwrap().unwrap();
        assert_eq!((&entry.location, entry.is_folder, entry.bytes), (&file, false, length as u64));
        assert!(site.read(&file) == contents, "{length}");
    }
}

pub(crate) fn reads_follow_any_seeks(site: &Site) {
    let contents = numbered((5 << 20) + 77);
    let mut reader = site.storage.open(&site.write("file", &contents)).unwrap();
    let (mut random, mut position) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..200 {
        let scale = 1 << random.u32(0..23);
        let (distance, length) = (random.i64(0..scale), random.usize(0..scale as usize / 4 + 2));
        let (to, expected) = match random.u8(0..5) {
            0 => (SeekFrom::Start(distance as u64), distance),
            1 => (SeekFrom::End(-distance), contents.len() as i64 - distance),
            2 => (SeekFrom::Current(-distance.min(position)), position - distance.min(position)),
            3 => (SeekFrom::Current(distance), position + distance),
            _ => (SeekFrom::Current(0), position),
        };
        assert_eq!(reader.seek(to).unwrap(), expected as u64);
        let (mut read, rest) = (Vec::new(), contents.get(expected as usize..).unwrap_or_default());
        reader.by_ref().take(length as u64).read_to_end(&mut read).unwrap();
        assert!(read == rest[..length.min(rest.len())], "{length} bytes at {expected}");
        position = expected + read.len() as i64;
    }
    assert!(reader.seek(SeekFrom::Current(-position - 1)).is_err());
}

pub(crate) fn listings_are_sorted_and_hold_hidden_names(site: &Site) {
    for path in ["b", "_SUCCESS", "a/deep/x", ".hidden", "a-b"] {
        site.write(path, b"12");
    }
    site.storage.create_folder(&site.folder.join("empty")).unwrap();
    site.storage.create_folder(&site.folder.join("a")).unwrap();
    assert_eq!(site.names(&site.folder), [".hidden", "_SUCCESS", "a", "a-b", "b", "empty"]);
    for listed in site.storage.list(&site.folder).unwrap() {
        let entry = site.storage.stat(&listed.location).unwrap().unwrap();
        let is_folder = matches!(listed.location.name(), "a" | "empty");
        assert_eq!((listed.is_folder, entry.is_folder), (is_folder, is_folder));
        assert!(is_folder || (listed.bytes, entry.bytes) == (2, 2));
    }
    assert!(site.storage.stat(&site.folder.store_root()).unwrap().unwrap().is_folder);
}

pub(crate) fn names_are_kept_as_written(site: &Site) {
    for name in ["城市=北京", "a b", "t=12%3A30", "100%", "a+b&c#d?e", "[x]{y}*"] {
        let file = site.write(&format!("{name}/{name}"), name.as_bytes());
        assert!(site.names(&site.folder).contains(&name.to_owned()), "{name}");
        assert_eq!(site.names(&site.folder.join(name)), [name]);
        let moved = site.folder.join(&format!("{name}.moved"));
        site.storage.rename(&file, &moved).unwrap();
        assert_eq!(site.read(&moved), name.as_bytes());
    }
}

pub(crate) fn a_file_is_never_created_over_another(site: &Site) {
    let file = site.write("file", b"first");
    let second = site.storage.create(&file).and_then(|mut sink| {
        sink.write_all(b"second")?;
        sink.close()
    });
    assert!(second.is_err());
    assert_eq!(site.read(&file), b"first");
}

pub(crate) fn one_of_many_racers_puts_a_new_file(site: &Site) {
    let (file, start) = (site.folder.join("lock"), Barrier::new(6));
    let put = |racer: u8| {
        start.wait();
        site.storage.put_new(&file, &[racer; 2000]).unwrap().then_some(racer)
    };
    let winners: Vec<_> = thread::scope(|scope| {
        let racers: Vec<_> = (0..6).map(|racer| scope.spawn(move || put(racer))).collect();
        racers.into_iter().filter_map(|racer| racer.join().unwrap()).collect()
    });
    assert_eq!(winners.len(), 1);
    assert_eq!(site.read(&file), [winners[0]; 2000]);
    assert!(!site.storage.put_new(&file, &[winners[0]; 2000]).unwrap());
    assert_eq!(site.names(&site.folder), ["lock"]);
}

pub(crate) fn files_and_folders_move_whole(site: &Site) {
    for path in ["from/x", "from/deep/y", "from2"] {
        site.write(path, path.as_bytes());
    }
    let at = |path| site.folder.join(path);
    site.storage.rename(&at("from"), &at("to")).unwrap();
    site.storage.rename(&at("from2"), &at("to/z")).unwrap();
    assert_eq!(site.names(&site.folder), ["to"]);
    assert_eq!(site.names(&at("to")), ["deep", "x", "z"]);
    assert_eq!(site.read(&at("to/deep/y")), b"from/deep/y");
}

pub(crate) fn a_move_never_overwrites(site: &Site) {
    let (a, b) = (site.write("a", b"a"), site.write("b", b"b"));
    assert!(site.storage.rename(&a, &b).is_err());
    assert_eq!((site.read(&a), site.read(&b)), (b"a".to_vec(), b"b".to_vec()));
}

pub(crate) fn removal_takes_one_tree_and_no_more(site: &Site) {
    for path in ["t/x", "t/deep/.y", "t2/x", "t.txt", "u"] {
        site.write(path, b"");
    }
    site.storage.remove(&site.folder.join("t")).unwrap();
    site.storage.remove(&site.folder.join("u")).unwrap();
    assert_eq!(site.names(&site.folder), ["t.txt", "t2"]);
}

pub(crate) fn only_an_empty_folder_is_removed_as_one(site: &Site) {
    let (file, empty) = (site.write("full/.x", b""), site.folder.join("empty"));
    site.storage.create_folder(&empty).unwrap();
    assert!(!site.storage.remove_if_empty(&file).unwrap());
    assert!(!site.storage.remove_if_empty(&site.folder.join("full")).unwrap());
    assert!(site.storage.remove_if_empty(&empty).unwrap());
    assert_eq!(site.names(&site.folder), ["full"]);
    assert_eq!(site.names(&site.folder.join("full")), [".x"]);
}

pub(crate) fn globs_match_within_the_store(site: &Site) {
    let files = ["dt=1/a.txt", "dt=2/b.txt", "dt=2/c.log", "dt=2/_d.txt"].map(|path| site.write(path, b""));
    let found = site.storage.glob(&site.folder.join("dt=*/*.txt")).unwrap();
    assert_eq!(found.into_iter().map(|entry| entry.location).collect::<Vec<_>>(), files[..2]);
}

pub(crate) fn calls_work_inside_another_runtime(site: &Site) {
    let (engine, contents) = (tokio::runtime::Builder::new_current_thread().build().unwrap(), numbered(9 << 20));
    assert!(engine.block_on(async { site.read(&site.write("file", &contents)) }) == contents);
}
