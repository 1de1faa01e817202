//! Transactions on their way to the writer.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::Result;
use super::state::State;

/// Runs against the open store, or learns why there is none. What it returns answers the caller after the commit.
pub type Transaction = Box<dyn FnOnce(Result<&mut State>) -> Reply + Send>;
pub type Reply = Box<dyn FnOnce(Result<()>) + Send>;

/// Each lane keeps its order. The PLC has its own, so that a draining backlog does not stand before an ack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Plc,
    Rest,
}

#[derive(Default)]
struct Lanes {
    lanes: [VecDeque<Transaction>; 2],
    closed: bool,
}

#[derive(Default)]
pub struct Queue {
    lanes: Mutex<Lanes>,
    arrival: Condvar,
}

impl Queue {
    pub fn push(&self, lane: Lane, transaction: Transaction) {
        let mut lanes = self.lock();
        if !lanes.closed {
            lanes.lanes[lane as usize].push_back(transaction);
            drop(lanes);
            self.arrival.notify_one();
        }
    }

    pub fn pop(&self, lane: Lane) -> Option<Transaction> {
        self.lock().lanes[lane as usize].pop_front()
    }

    pub fn is_waiting(&self, lane: Lane) -> bool {
        !self.lock().lanes[lane as usize].is_empty()
    }

    /// Waits for a transaction, for at most this long. False once the queue is closed and empty.
    pub fn wait(&self, limit: Duration) -> bool {
        let is_empty = |lanes: &Lanes| lanes.lanes.iter().all(VecDeque::is_empty);
        let waited = self.arrival.wait_timeout_while(self.lock(), limit, |lanes| is_empty(lanes) && !lanes.closed);
        let (lanes, _) = waited.unwrap_or_else(PoisonError::into_inner);
        !(lanes.closed && is_empty(&lanes))
    }

    pub fn close(&self) {
        self.lock().closed = true;
        self.arrival.notify_one();
    }

    fn lock(&self) -> MutexGuard<'_, Lanes> {
        self.lanes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
