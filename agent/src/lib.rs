//! The gateway between a production cell's PLCs and the MES. `docs/architecture.md` shows how the parts fit.

pub mod config;
pub mod domain;
pub mod host;
pub mod secret;
pub mod tls;
pub mod webhook;

#[cfg(feature = "sim")]
pub mod sim;
