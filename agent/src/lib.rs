//! The gateway between a production cell's PLCs and the MES. `docs/architecture.md` shows how the parts fit.

mod api;
pub mod cli;
pub mod config;
pub mod control;
pub mod domain;
pub mod host;
mod operator;
mod probe;
mod relay;
pub mod run;
pub mod secret;
pub mod station;
pub mod status;
pub mod store;
mod text;
pub mod tls;
pub mod webhook;

#[cfg(feature = "sim")]
pub mod sim;
