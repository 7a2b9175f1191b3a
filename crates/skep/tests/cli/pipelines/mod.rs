//! `skep run` and `skep history`.

mod days;
mod failures;
mod kills;
mod locks;
mod shop;
