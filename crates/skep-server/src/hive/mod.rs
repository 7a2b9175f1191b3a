//! HiveServer2's protocol.

mod metadata;

use std::io::{Read, Write};
use std::sync::Arc;

use crate::site::Site;

pub(crate) fn serve_binary(_site: &Arc<Site>, _stream: impl Read + Write, _logged_in: impl FnOnce()) {}

pub(crate) fn routes() -> axum::Router<Arc<Site>> {
    axum::Router::new()
}
