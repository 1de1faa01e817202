//! Black-box tests of the built binary, with real sockets, real sled and real signals.

mod acceptance;
mod lifecycle;
mod mes_simulator;
mod plc_code;
#[path = "../support/mod.rs"]
pub mod support;

mod bit_flips;
mod recovery;

mod config;
mod links;
mod probe;
mod sim_plc;

mod api;
mod fields;
mod kills;
mod operator;
mod relay;
mod stations;
