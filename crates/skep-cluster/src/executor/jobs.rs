//! The jobs that an executor has a part in.

use std::collections::{HashMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use skep_engine::Progress;

/// A task can arrive after the end of its job, but not long after.
const REMEMBERED_ENDS: usize = 1024;

/// Its files go with the last of its tasks, so that none writes after them.
pub(super) struct Job {
    folder: PathBuf,
    pub(super) progress: Arc<Progress>,
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

#[derive(Default)]
pub(super) struct Jobs {
    open: HashMap<String, Arc<Job>>,
    ended: VecDeque<String>,
}

impl Jobs {
    /// Gives none for a job that has ended, or whose id would lead out of the folder.
    pub(super) fn enter(&mut self, id: &str, work_folder: &Path) -> Option<Arc<Job>> {
        if !is_plain(id) || self.ended.iter().any(|ended| ended == id) {
            return None;
        }
        let new = || Arc::new(Job { folder: work_folder.join(id), progress: Arc::default() });
        Some(Arc::clone(self.open.entry(id.to_owned()).or_insert_with(new)))
    }

    /// Stops its tasks. Dropping what it gives may delete files.
    pub(super) fn end(&mut self, id: &str) -> Option<Arc<Job>> {
        self.ended.truncate(REMEMBERED_ENDS);
        self.ended.push_front(id.to_owned());
        self.open.remove(id).inspect(|job| job.progress.cancel())
    }

    pub(super) fn end_all(&mut self) -> Vec<Arc<Job>> {
        let ids: Vec<_> = self.open.keys().cloned().collect();
        ids.iter().filter_map(|id| self.end(id)).collect()
    }
}

pub(super) fn is_plain(id: &str) -> bool {
    !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
