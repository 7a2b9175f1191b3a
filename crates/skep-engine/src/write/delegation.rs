//! A part of a write that an executor stages, and how its files and rejected rows come back to the submitter.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_warehouse::{Location, Staging, for_each_place};

use super::rejects::{Rejected, Rules};
use super::{Rejects, Staged};
use crate::Session;

/// A write's [`Staging`] and [`Rejects`], in the form that goes into a plan.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Delegation {
    folder: Location,
    rules: Rules,
}

/// What one run of a task has staged. The files of a run that is never [received](Session::receive) go with the folder.
#[derive(Serialize, Deserialize)]
pub(super) struct Delivery {
    staged: Staged,
    rejected: Option<Rejected>,
}

impl Delegation {
    pub(super) fn new(staging: &Staging, rejects: &Rejects) -> Result<Self> {
        Ok(Self { folder: staging.lend()?, rules: rejects.rules() })
    }

    /// On an executor, with the session of its [`Worker`](crate::remote::Worker).
    pub(super) fn carry_out(
        &self,
        session: &Session,
        stage: impl FnOnce(&Staging, &Arc<Rejects>) -> Result<Staged>,
    ) -> Result<Delivery> {
        let rejects = Arc::new(Rejects::delegated(&session.warehouse().config().home, self.rules.clone()));
        session.warehouse().borrow_staging(&self.folder, |staging| {
            Ok(Delivery { staged: stage(staging, &rejects)?, rejected: rejects.hand_over(staging)? })
        })
    }
}

impl Session {
    /// The files of all the deliveries, in their order.
    pub(super) fn receive(&self, deliveries: impl IntoIterator<Item = Delivery>, rejects: &Rejects) -> Result<Staged> {
        let (storage, mut all) = (self.warehouse().storage(), Staged::default());
        for Delivery { staged, rejected } in deliveries {
            rejected.iter().try_for_each(|rejected| rejects.take_over(rejected, &**storage))?;
            all.add(staged);
        }
        // After the commit, a missing file would hold up the table.
        let lost = |file| {
            Error::external(format!("an executor has staged {file}, but it is not there"))
                .hint("check that the executors and this machine use the same store")
        };
        let files: Vec<_> = all.files.values().flatten().map(|file| file.source()).collect();
        for_each_place(&files, |file| file, |&file| storage.stat(file)?.ok_or_else(|| lost(file.clone())))?;
        Ok(all)
    }
}
