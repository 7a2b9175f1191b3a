//! Reading ORC files, whoever wrote them.

mod columns;
mod damage;
mod encodings;
mod sketch;
mod statistics;
mod times;
