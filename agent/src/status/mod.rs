//! How the agent is doing: links, alarms, latencies and signs of life.

mod alarm;
mod board;
mod metrics;
mod report;
mod sentence;
mod store_alarms;
mod trend;

pub use alarm::{Alarm, AlarmKind};
pub use board::{Board, LinkState, Meters, Peer, Pulse};
pub(crate) use metrics::metrics;
pub(crate) use report::{LinkReport, Report};
pub(crate) use sentence::Level;
pub use store_alarms::follow_store;
