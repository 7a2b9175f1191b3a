//! A scheduler, an executor and their client, on Apache DataFusion Ballista.
//!
//! Ballista cuts plans into stages, hands out tasks and shuffles. This crate gives it its ports, threads and codec, and
//! ties each job and each executor to an open call, so that whatever a process leaves behind ends with it.

mod address;
mod calls;
mod client;
mod codec;
mod executor;
mod failure;
mod fetch;
mod network;
mod scheduler;
mod settings;

pub use calls::Census;
pub use client::{census, connect};
pub use executor::{Executor, ExecutorOptions};
pub use scheduler::Scheduler;
