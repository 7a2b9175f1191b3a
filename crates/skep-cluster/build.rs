//! Names the build by its sources, since two builds of one version need not agree on what a plan means.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    let sources = entries(Path::new(".."))?.into_iter().map(|package| package.join("src"));
    for path in sources.chain(["../../Cargo.lock".into()]).filter(|path| path.exists()) {
        println!("cargo::rerun-if-changed={}", path.display());
        hash(&path, &mut hasher)?;
    }
    println!("cargo::rustc-env=SKEP_SOURCES={:08x}", hasher.finish() >> 32);
    Ok(())
}

fn hash(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_dir() {
        entries(path)?.iter().try_for_each(|entry| hash(entry, hasher))?;
    } else if path.extension().is_some_and(|extension| extension == "rs" || extension == "lock") {
        fs::read(path)?.hash(hasher);
    }
    Ok(())
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
