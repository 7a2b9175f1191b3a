//! What the calls that only read have in common.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use axum::routing::{MethodRouter, get};
use serde::Deserialize;
use serde_json::{Value, json};
use skep_error::Result;
use skep_warehouse::TableName;

use super::failure::Failure;
use crate::site::{Site, blocking};

/// Only names, which are looked up. None is ever used as a path.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Asked {
    pub(super) database: String,
    pub(super) table: String,
    pub(super) partition: String,
    pub(super) pipeline: String,
    pub(super) end: Option<String>,
    pub(super) filter: String,
    offset: usize,
}

impl Asked {
    pub(super) fn name(&self) -> TableName {
        TableName::new(&self.database, &self.table)
    }

    pub(super) fn passes(&self, text: &str) -> bool {
        self.filter.is_empty() || text.to_lowercase().contains(&self.filter.to_lowercase())
    }

    /// `describe` is given only the page's own items. An offset past the end gives the last page.
    pub(super) fn page<T>(
        &self,
        all: &[T],
        size: usize,
        describe: impl FnOnce(&[T]) -> Result<Vec<Value>>,
    ) -> Result<Value> {
        let offset = if self.offset < all.len() { self.offset } else { all.len().saturating_sub(1) / size * size };
        let items = describe(&all[offset..all.len().min(offset + size)])?;
        Ok(json!({ "total": all.len(), "offset": offset, "size": size, "items": items }))
    }
}

/// Answers GET with `read`, which may block.
pub(super) fn reading(read: fn(&Site, &Asked) -> Result<Value>) -> MethodRouter<Arc<Site>> {
    get(move |State(site): State<Arc<Site>>, Query(asked): Query<Asked>| async move {
        blocking(move || read(&site, &asked)).await.map(Json).map_err(Failure::from)
    })
}
