//! How the agent is doing: links, alarms, latencies and signs of life.

mod alarm;
mod board;
mod store_alarms;

pub use alarm::{Alarm, AlarmKind};
pub use board::{Board, LinkState, Meters, Peer, Pulse};
pub use store_alarms::follow_store;
