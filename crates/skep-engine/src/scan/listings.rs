//! What has been listed for one plan. Estimates, samples and the scan all want the same files, and each listing is a
//! call to the catalog and one to the store for each partition.

use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::error::Result;
use datafusion::logical_expr::Expr;
use parking_lot::Mutex;
use skep_warehouse::Table;

use super::splits::DataFile;

/// An extension of the state with which a plan is made.
#[derive(Default)]
pub(crate) struct Listings(Mutex<Vec<Listing>>);

struct Listing {
    table: Arc<Table>,
    filters: Vec<Expr>,
    files: Vec<DataFile>,
}

pub(super) fn remembered(
    state: &dyn Session,
    table: &Arc<Table>,
    filters: &[Expr],
    list: impl FnOnce() -> Result<Vec<DataFile>>,
) -> Result<Vec<DataFile>> {
    let Some(listings) = state.config().get_extension::<Listings>() else { return list() };
    if let Some(known) = listings.0.lock().iter().find(|known| known.table == *table && known.filters == filters) {
        return Ok(known.files.clone());
    }
    let files = list()?;
    listings.0.lock().push(Listing { table: Arc::clone(table), filters: filters.to_vec(), files: files.clone() });
    Ok(files)
}
