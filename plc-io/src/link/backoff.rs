//! When each failing unit on a link is tried again.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::LinkError;

const FIRST_WAIT: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// By unit id; `None` for a unit that answers.
#[derive(Default)]
pub(super) struct Backoff(HashMap<u8, Option<Failing>>);

#[derive(Clone)]
pub(super) struct Failing {
    failures: u32,
    pub retry_at: Instant,
    pub error: LinkError,
}

impl Backoff {
    pub fn failing(&self, unit: u8) -> Option<Failing> {
        self.0.get(&unit).cloned().flatten()
    }

    pub fn answered(&mut self, unit: u8) {
        self.0.insert(unit, None);
    }

    /// `held` is how long the failed request kept the link from the others.
    pub fn failed(&mut self, error: LinkError, held: Duration) {
        let unit = error.unit;
        let failures = self.0.remove(&unit).flatten().map_or(0, |failing| failing.failures);
        let mut wait = FIRST_WAIT.saturating_mul(2u32.saturating_pow(failures)).min(LONGEST_WAIT);
        let dead = self.0.values().flatten().count();
        if failures > 0 && dead < self.0.len() {
            // However many units are dead, the live ones keep two thirds of the time.
            wait = wait.max(held * (3 * dead as u32 + 2));
        }
        let failing = Failing { failures: failures.saturating_add(1), retry_at: Instant::now() + wait, error };
        self.0.insert(unit, Some(failing));
    }
}
