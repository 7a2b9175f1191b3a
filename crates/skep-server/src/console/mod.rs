//! The web console.

use std::sync::Arc;

use crate::site::Site;

pub(crate) fn routes(_site: &Arc<Site>) -> axum::Router<Arc<Site>> {
    axum::Router::new()
}
