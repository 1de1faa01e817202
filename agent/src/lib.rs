//! The gateway between a production cell's PLCs and the MES. `docs/architecture.md` shows how the parts fit.

pub mod host;

#[cfg(feature = "sim")]
pub mod sim;
