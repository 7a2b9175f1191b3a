//! A batch of moves on a store that cannot rename.
//!
//! 1. Store a **plan**: the exact objects that go, and an upload for each that comes. The first plan stored counts.
//! 2. **Copy**, unseen: old objects to the trash, and new ones into their uploads.
//! 3. **Show**: delete the old objects, complete the uploads, and delete their sources.
//!
//! All who replay a batch share its uploads. Each can be completed once, and only over what was seen under its name, so
//! a late process overwrites nothing.

use std::collections::{BTreeSet, HashMap, HashSet};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http::Method;
use serde::{Deserialize, Serialize};
use skep_error::{Context, Error, Result};

use super::client::{Client, PARALLEL, Request};
use super::objects::{Object, Put};
use super::uploads::Upload;
use super::{key, prefix};
use crate::Location;
use crate::storage::runtime::wait;
use crate::storage::{Batch, Move};

/// This is stored, so a change to it needs a migration.
#[derive(Serialize, Deserialize)]
struct Plan {
    /// Each with its key in the trash.
    old: Vec<(Object, String)>,
    new: Vec<(Object, Upload)>,
    /// The markers of folders that move, and their new keys.
    markers: Vec<(Object, String)>,
}

pub(super) fn moved_key(object: &Object, from: &Location, to: &Location) -> String {
    format!("{}{}", key(to), object.key.strip_prefix(key(from)).unwrap_or_default())
}

pub(super) fn take(client: &Client, batch: &Batch) -> Result<()> {
    let Some(first) = batch.steps().next() else { return Ok(()) };
    let failed = || format!("cannot move files in {}", first.to.address());
    let (plan, is_fresh) = wait(settle_plan(client, batch, &batch.scratch(&first.to).join("plan"))).context(failed)?;
    let run = Run { client, batch, plan: &plan, is_fresh };
    // A plan goes only when its batch is done. So if it is not, this one was made before anything moved.
    batch.check()?;
    let ready = wait(run.copy()).context(failed)?;
    batch.check()?;
    wait(run.show(&ready)).context(failed)
}

/// In order, with a bounded number under way.
async fn each<T, R, F: Future<Output = Result<R>>>(
    items: impl IntoIterator<Item = T>,
    work: impl FnMut(T) -> F,
) -> Result<Vec<R>> {
    stream::iter(items).map(work).buffered(PARALLEL).try_collect().await
}

/// The plan, and whether it was made just now.
async fn settle_plan(client: &Client, batch: &Batch<'_>, place: &Location) -> Result<(Plan, bool)> {
    let read = async || {
        let response = client.send_unless_gone(&Request::new(Method::GET, key(place)).moving(16 << 20)).await?;
        let plan = response.map(|response| serde_json::from_slice(&response.body)).transpose();
        plan.map_err(|error| Error::invalid(format!("{place} is damaged: {error}")))
    };
    if let Some(plan) = read().await? {
        return Ok((plan, false));
    }
    let plan = Plan::make(client, batch).await?;
    let text = Bytes::from(serde_json::to_vec(&plan).map_err(Error::internal)?);
    match client.put_if_absent(key(place), text.clone()).await? {
        Put::Written => {}
        // Such a store cannot hold a shared ledger, so this machine's locks keep others out.
        Put::NotImplemented => client.put(key(place), text).await?,
        Put::Taken => {
            plan.abort(client).await?;
            return Ok((read().await?.ok_or_else(|| Error::not_found(format!("{place} has gone")))?, false));
        }
    }
    Ok((plan, true))
}

impl Plan {
    async fn make(client: &Client, batch: &Batch<'_>) -> Result<Self> {
        let expand = async |step: &Move| {
            let objects = client.objects_at(&step.from).await?.into_iter();
            Ok(objects.map(|object| (object.clone(), moved_key(&object, &step.from, &step.to))).collect::<Vec<_>>())
        };
        let (old, new) = futures::try_join!(each(batch.discards, expand), each(batch.moves, expand))?;
        if let Some((step, _)) = batch.moves.iter().zip(&new).find(|(_, objects)| objects.is_empty()) {
            return Err(step.lost());
        }
        let (markers, files): (Vec<_>, Vec<_>) = new.into_iter().flatten().partition(|(object, _)| object.is_marker());
        let new = each(files, async |(object, key)| Ok((object, client.start_upload(&key, batch.id).await?))).await?;
        Ok(Self { old: old.concat(), new, markers })
    }

    async fn abort(&self, client: &Client) -> Result<()> {
        let abort = async |(_, upload): &(Object, Upload)| {
            client.abort(upload).await;
            Ok(())
        };
        each(&self.new, abort).await.map(drop)
    }
}

struct Run<'a> {
    client: &'a Client,
    batch: &'a Batch<'a>,
    plan: &'a Plan,
    is_fresh: bool,
}

struct Filled {
    upload: Upload,
    etags: Vec<String>,
    /// What has the name now.
    over: Option<Object>,
}

/// What is left to show.
struct Ready<'a> {
    old: Vec<&'a Object>,
    uploads: Vec<Filled>,
    sources: Vec<&'a Object>,
}

impl<'a> Run<'a> {
    async fn copy(&self) -> Result<Ready<'a>> {
        let Plan { old, new, markers } = self.plan;
        let replaced: HashMap<_, _> = old.iter().map(|(object, _)| (&*object.key, object)).collect();
        let parents: BTreeSet<_> = self.batch.steps().filter_map(|step| step.from.parent()).collect();
        let (old, uploads, sources, _) = futures::try_join!(
            each(old, async |(object, trash)| {
                let is_kept = self.is_unchanged(object).await? && self.client.copy(object, trash).await?;
                if !is_kept && self.client.is_unchanged(object).await? {
                    return Err(Error::external(format!("the store would not copy {} to {trash}", object.key)));
                }
                Ok(is_kept.then_some(object))
            }),
            each(new, |(source, upload)| self.fill(source, upload, replaced.get(&*upload.key).copied())),
            each(new.iter().map(|it| &it.0).chain(markers.iter().map(|it| &it.0)), async |source| {
                Ok(self.is_unchanged(source).await?.then_some(source))
            }),
            each(&parents, async |folder| self.client.put_marker(&prefix(folder)).await),
        )?;
        // An old object whose name is taken is replaced in one step.
        let taken: HashSet<_> = new.iter().map(|it| &it.1.key).chain(markers.iter().map(|it| &it.1)).collect();
        let to_delete = |objects: Vec<Option<&'a Object>>| {
            objects.into_iter().flatten().filter(|object| !taken.contains(&object.key)).collect()
        };
        Ok(Ready { old: to_delete(old), uploads: uploads.into_iter().flatten().collect(), sources: to_delete(sources) })
    }

    /// Since an earlier attempt, any program may have put something else under the name.
    async fn is_unchanged(&self, object: &Object) -> Result<bool> {
        Ok(self.is_fresh || object.is_marker() || self.client.is_unchanged(object).await?)
    }

    /// `None` if the object has been shown already.
    async fn fill(&self, source: &Object, upload: &Upload, old: Option<&Object>) -> Result<Option<Filled>> {
        let unless_shown = async || match self.client.head(&upload.key).await? {
            Some((_, Some(writer))) if writer == self.batch.id => Ok(None),
            Some((found, _)) if !old.is_some_and(|old| old.is_same(&found)) => {
                Err(Error::already_exists(format!("another program has written {} meanwhile", upload.key))
                    .hint("give that file another name, or remove it"))
            }
            found => Ok(Some(found.map(|(object, _)| object))),
        };
        let Some(over) = unless_shown().await? else { return Ok(None) };
        if let Some(etags) = self.client.copy_parts(source, upload).await? {
            return Ok(Some(Filled { upload: upload.clone(), etags, over }));
        }
        // A lifecycle rule may have aborted the upload, or the source was put back by hand.
        let source_now = self.client.head(&source.key).await?;
        let Some(over) = unless_shown().await? else { return Ok(None) };
        let (source, _) = source_now.ok_or_else(|| Move::lost_between(&source.key, &upload.key))?;
        self.client.abort(upload).await;
        let upload = self.client.start_upload(&upload.key, self.batch.id).await?;
        let etags = self.client.copy_parts(&source, &upload).await?.ok_or_else(|| upload.lost())?;
        Ok(Some(Filled { upload, etags, over }))
    }

    async fn show(&self, ready: &Ready<'_>) -> Result<()> {
        self.client.delete_all(&ready.old).await?;
        each(&ready.uploads, async |Filled { upload, etags, over }| {
            let is_shown = self.client.complete(upload, etags, self.batch.id, over.as_ref()).await?;
            if is_shown { Ok(()) } else { Err(upload.lost()) }
        })
        .await?;
        each(&self.plan.markers, |(_, key)| self.client.put_marker(key)).await?;
        // The process may have been paused since it last looked, and a script may use a source's name again.
        if !ready.sources.iter().all(|source| source.key.contains(self.batch.id)) {
            self.batch.check()?;
        }
        self.client.delete_all(&ready.sources).await
    }
}
