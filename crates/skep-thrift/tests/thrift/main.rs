//! Thrift over real sockets.

#![cfg(test)]

mod transport;
