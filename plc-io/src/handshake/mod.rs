//! The agent's half of each handshake, as state machines with no sockets and no clock.

mod durable;

pub use durable::{Capture, Memory, Offer, Receipt};
