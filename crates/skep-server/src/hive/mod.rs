//! HiveServer2's protocol, answered as Hive 3.1 answers it.
//!
//! [`binary`] and [`http`] carry calls to [`service`], which reads each and writes its answer into one buffer.

mod binary;
mod caller;
mod handles;
mod http;
mod info;
mod messages;
mod metadata;
mod page;
mod schema;
mod searches;
mod service;
mod statements;
mod status;

pub(crate) use self::binary::serve_binary;
pub(crate) use self::http::routes;
