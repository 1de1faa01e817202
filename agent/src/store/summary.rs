//! What the store tells everybody after each commit.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    /// The check at start is running.
    Opening,
    Ready,
    /// The disk gives errors. The store tries again by itself.
    Failing(String),
    /// The check failed. Only `store salvage` or `store restore` ends this.
    Damaged(String),
}

/// A station's open work. Each job is counted in one field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
pub struct Counts {
    pub waiting: u64,
    pub held: u64,
    pub at_plc: u64,
    pub in_doubt: u64,
    /// Results on their way to the MES.
    pub queued: u64,
    pub parked: u64,
    pub paused: bool,
}

impl Counts {
    pub fn open(&self) -> u64 {
        self.jobs() + self.backlog()
    }

    /// Jobs with no result yet.
    pub fn jobs(&self) -> u64 {
        self.waiting + self.held + self.at_plc + self.in_doubt
    }

    /// Results that the MES has not acknowledged.
    pub fn backlog(&self) -> u64 {
        self.queued + self.parked
    }
}

#[derive(Clone, Debug)]
pub struct Summary {
    pub health: Health,
    /// Includes stations that are no longer configured but still have results.
    pub stations: BTreeMap<String, Counts>,
    pub max_pending: u64,
    /// Free bytes on the disk beyond `min_free`. At 0 the store is full.
    pub spare_bytes: u64,
    /// Rises when a person resends or writes off a result, so that the relay drops what it has read ahead.
    pub outbox_edits: u64,
    /// Since the agent started.
    pub results_stored: u64,
    pub results_closed: u64,
    pub sequence_gaps: u64,
}

impl Summary {
    pub(super) fn new(max_pending: u64) -> Self {
        Self {
            health: Health::Opening,
            stations: BTreeMap::new(),
            max_pending,
            spare_bytes: u64::MAX,
            outbox_edits: 0,
            results_stored: 0,
            results_closed: 0,
            sequence_gaps: 0,
        }
    }

    pub fn station(&self, name: &str) -> Counts {
        self.stations.get(name).copied().unwrap_or_default()
    }

    pub fn total(&self) -> Counts {
        self.stations.values().fold(Counts::default(), |sum, one| Counts {
            waiting: sum.waiting + one.waiting,
            held: sum.held + one.held,
            at_plc: sum.at_plc + one.at_plc,
            in_doubt: sum.in_doubt + one.in_doubt,
            queued: sum.queued + one.queued,
            parked: sum.parked + one.parked,
            paused: sum.paused || one.paused,
        })
    }

    /// Why new work would be refused now, if it would.
    pub fn not_ready(&self) -> Option<String> {
        let error = match &self.health {
            Health::Opening => return Some("store opening: its check is still running".into()),
            Health::Failing(why) => super::StoreError::Failing(why.clone()),
            Health::Damaged(why) => super::StoreError::Damaged(why.clone()),
            Health::Ready => room(self.spare_bytes).and(capacity(self.total().open(), self.max_pending)).err()?,
        };
        Some(error.to_string())
    }

    pub fn can_store(&self) -> bool {
        self.health == Health::Ready && self.spare_bytes > 0 && self.total().open() < self.max_pending
    }

    /// At 80 % of `max_pending` or more, or out of disk.
    pub fn is_filling(&self) -> bool {
        self.spare_bytes == 0 || self.total().open().saturating_mul(5) >= self.max_pending.saturating_mul(4)
    }
}

pub(super) fn room(spare_bytes: u64) -> super::Result<()> {
    let why = "the disk has less free space than store.min_free; free some, and the agent goes on by itself";
    if spare_bytes > 0 { Ok(()) } else { Err(super::StoreError::Full(why.into())) }
}

pub(super) fn capacity(open: u64, max_pending: u64) -> super::Result<()> {
    if open < max_pending {
        return Ok(());
    }
    Err(super::StoreError::Full(format!(
        "{open} jobs and results are open, and store.max_pending is {max_pending}; let the MES take the results, or raise it"
    )))
}
