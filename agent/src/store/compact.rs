//! The tables that outlive a job: its id, the ids of events, and the sequence ledger.
//!
//! sled's memory and start time grow with its number of keys, and a week can bring millions of rows. So a row is known
//! by a hash, and rows share 65,536 buckets. A bucket sheds its old rows when it is written, which costs no sweep.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Result;
use super::disk::Disk;
use super::record::{self, Key, kind};
use super::state::State;
use crate::domain::{Held, Job, ScopeRow, TxnId, TxnRow};

const KEEP_HOURS: u64 = 7 * 24;

/// 96 bits of SHA-256. The first 16 choose the bucket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tag {
    pub bucket: [u8; 2],
    pub rest: [u8; 10],
}

impl Tag {
    pub fn of(parts: &[&str]) -> Self {
        let mut hash = ring::digest::Context::new(&ring::digest::SHA256);
        for part in parts {
            hash.update(&(part.len() as u64).to_be_bytes());
            hash.update(part.as_bytes());
        }
        let hash = hash.finish();
        let hash = hash.as_ref();
        Self { bucket: [hash[0], hash[1]], rest: std::array::from_fn(|index| hash[2 + index]) }
    }

    pub fn job(txn_id: &TxnId) -> Self {
        Self::of(&["job", txn_id.as_str()])
    }

    pub fn key(self, table: u8) -> Key {
        record::key(table, &self.bucket)
    }
}

/// What the store knows of a `txn_id`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Id {
    Open { key: u64 },
    Finished(Finished),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finished {
    /// The history line that holds the job. 0 if that is in another box's history.
    pub line: u64,
    /// `Job::order_digest`, which tells a repeated order from a conflicting one.
    pub order: Option<u64>,
    /// `result_digest`. None for a cancelled job.
    pub result: Option<u32>,
    /// It was cancelled while held as recovered, and is held again if it is reopened.
    pub recovered: bool,
}

impl Finished {
    pub fn of(job: &Job, line: u64) -> Self {
        let recovered = job.held() == Some(&Held::Recovered);
        Self { line, order: job.order_digest(), result: result_digest(job), recovered }
    }
}

/// Tells one cycle from another under the same id.
pub fn result_digest(job: &Job) -> Option<u32> {
    job.result.as_ref().map(|result| crc32fast::hash(format!("{} {}", result.stream, result.stream_seq).as_bytes()))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row<V> {
    pub rest: [u8; 10],
    /// The hour of running time after which it may go.
    pub expires: u64,
    pub value: V,
}

pub fn expiry(running_secs: u64) -> u64 {
    running_secs / 3600 + KEEP_HOURS
}

fn get<V: DeserializeOwned>(disk: &Disk, table: u8, tag: Tag) -> Result<Option<V>> {
    let rows: Vec<Row<V>> = disk.get(&tag.key(table))?.unwrap_or_default();
    Ok(rows.into_iter().find(|row| row.rest == tag.rest).map(|row| row.value))
}

impl State {
    pub(super) fn id(&self, tag: Tag) -> Result<Option<Id>> {
        get(&self.disk, kind::IDS, tag)
    }

    pub(super) fn set_id(&mut self, tag: Tag, id: Id) -> Result<()> {
        self.set_row(kind::IDS, tag, id, |_, _, id| Ok(matches!(id, Id::Open { .. })))
    }

    pub(super) fn has_seen(&self, tag: Tag) -> Result<bool> {
        Ok(get::<()>(&self.disk, kind::SEEN, tag)?.is_some())
    }

    /// Durable, because the sender is about to be told that it need not send this again.
    pub(super) fn set_seen(&mut self, tag: Tag) -> Result<()> {
        self.disk.require_sync();
        self.set_row(kind::SEEN, tag, (), |_, _, ()| Ok(false))
    }

    pub(super) fn scope_row(&self, tag: Tag) -> Result<ScopeRow<Tag>> {
        Ok(get(&self.disk, kind::SCOPES, tag)?.unwrap_or_default())
    }

    pub(super) fn set_scope_row(&mut self, tag: Tag, row: ScopeRow<Tag>) -> Result<()> {
        self.set_row(kind::SCOPES, tag, row, |state, _, row| row.current.map_or(Ok(false), |job| state.is_open(job)))
    }

    pub(super) fn txn_row(&self, tag: Tag) -> Result<TxnRow> {
        Ok(get(&self.disk, kind::TXNS, tag)?.unwrap_or_default())
    }

    pub(super) fn set_txn_row(&mut self, tag: Tag, row: TxnRow) -> Result<()> {
        self.set_row(kind::TXNS, tag, row, |state, job, _| state.is_open(job))
    }

    fn is_open(&self, job: Tag) -> Result<bool> {
        Ok(matches!(self.id(job)?, Some(Id::Open { .. })))
    }

    fn set_row<V: Serialize + DeserializeOwned>(
        &mut self,
        table: u8,
        tag: Tag,
        value: V,
        still_needed: impl Fn(&Self, Tag, &V) -> Result<bool>,
    ) -> Result<()> {
        let (now, mut rows) = (self.running_secs(), Vec::new());
        for row in self.disk.get::<Vec<Row<V>>>(&tag.key(table))?.unwrap_or_default() {
            let fresh = row.expires >= now / 3600;
            if row.rest != tag.rest && (fresh || still_needed(self, Tag { rest: row.rest, ..tag }, &row.value)?) {
                rows.push(row);
            }
        }
        rows.push(Row { rest: tag.rest, expires: expiry(now), value });
        self.disk.put(tag.key(table), &rows)
    }
}
