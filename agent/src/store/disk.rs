//! Records in sled, and the two forms of a commit.
//!
//! A batch puts each changed record under its own key. It costs sled two writes and much work, so a small commit that
//! someone waits for is a delta: one record that lists its changes. The next batch takes in the deltas and removes them.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::audit::{self, Audit};
use super::engine::Engine;
use super::files::{self, Mark, failing};
use super::pieces::{self, PIECE_BYTES, Record};
use super::record::{self, Delta, Key, Meta, kind};
use super::{Result, StoreError};

/// A batch is due with this many changed records. An ack may have to wait for it, and sled's memory grows with it.
const BATCH_CHANGES: usize = 40;
/// While one ack follows another, a batch is put off up to these.
const MOST_CHANGES: usize = 3 * BATCH_CHANGES;
const MOST_DELTAS: usize = 32;
/// Its pieces are written with no sync between them, so they must stay far below a segment.
const DELTA_BYTES: usize = 8 * PIECE_BYTES;

pub struct Disk {
    engine: Engine,
    mark: Mark,
    pub meta: Meta,
    /// What the next batch will write or remove.
    changes: BTreeMap<Key, Option<Vec<u8>>>,
    /// Those of them that are in no delta, and so in memory alone.
    unsynced: BTreeSet<Key>,
    deltas: usize,
    sync_required: bool,
    /// The first error. After it nothing is committed, since a transaction may have been cut short.
    fault: OnceCell<StoreError>,
}

impl Disk {
    /// Makes an empty store in a folder that is not yet in use, in place of whatever is there.
    pub fn create(dir: &Path, next_line: u64, running_secs: u64) -> Result<Self> {
        files::remove_folder(dir)?;
        std::fs::create_dir_all(dir).map_err(failing(dir))?;
        files::write_format(dir)?;
        let meta = Meta { commit: 0, digest: 0, next_line, archived: next_line, running_secs };
        let mut disk = Self::with(Engine::open(dir)?, dir, meta, Audit::default())?;
        disk.commit_batch()?;
        files::sync(dir)?;
        Ok(disk)
    }

    /// Opens a store and checks the whole of it, showing each record to `visit`.
    pub fn open(dir: &Path, mut visit: impl FnMut(&Record) -> Result<()>) -> Result<Self> {
        files::require_format(dir)?;
        if !dir.join("db").exists() {
            return Err(StoreError::Damaged(format!("{} is missing", dir.join("db").display())));
        }
        let (engine, mut audit) = (Engine::open(dir)?, Audit::default());
        for record in pieces::records(&engine, &[]) {
            let record = record?;
            if audit.take(&record)? {
                visit(&record)?;
            }
        }
        let meta = audit.verdict(Mark::read(dir)?)?;
        audit.changed_records().try_for_each(|record| visit(&record))?;
        Self::with(engine, dir, meta, audit)
    }

    fn with(engine: Engine, dir: &Path, meta: Meta, audit: Audit) -> Result<Self> {
        Ok(Self {
            engine,
            mark: Mark::open(dir)?,
            meta,
            deltas: audit.deltas(),
            changes: audit.changes,
            unsynced: BTreeSet::new(),
            sync_required: false,
            fault: OnceCell::new(),
        })
    }

    pub fn get<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>> {
        let decode = |bytes: Option<&[u8]>| bytes.map(|bytes| record::decode(key, bytes)).transpose();
        self.watched(match self.changes.get(key) {
            Some(changed) => decode(changed.as_deref()),
            None => pieces::read(&self.engine, key).and_then(|bytes| decode(bytes.as_deref())),
        })
    }

    /// A record that others point to.
    pub fn require<T: DeserializeOwned>(&self, key: &[u8]) -> Result<T> {
        let missing = || StoreError::Damaged(format!("record {} is missing", key.escape_ascii()));
        self.watched(self.get(key)?.ok_or_else(missing))
    }

    /// Records from this key on, with all that was committed before the call for the first of them.
    pub fn records_from(&mut self, key: &[u8], limit: usize) -> Result<Vec<Record>> {
        if key.is_empty() && self.deltas > 0 {
            let folded = self.commit_batch();
            self.watched(folded)?;
        }
        self.watched(pieces::records(&self.engine, key).take(limit).collect())
    }

    pub fn put<T: Serialize>(&mut self, key: Key, value: &T) -> Result<()> {
        let bytes = self.watched(record::encode(&key, value))?;
        self.unsynced.insert(key.clone());
        self.changes.insert(key, Some(bytes));
        Ok(())
    }

    pub fn remove(&mut self, key: Key) {
        self.unsynced.insert(key.clone());
        self.changes.insert(key, None);
    }

    /// Whether it is time to commit. Changes that need a sync anyway may grow to this limit, and share it.
    pub fn is_commit_full(&self, durable_limit: usize) -> bool {
        if self.sync_required { self.unsynced.len() >= durable_limit } else { self.is_batch_due() }
    }

    /// Makes the next commit, and with it all before, survive a power cut.
    pub fn require_sync(&mut self) {
        self.sync_required = true;
    }

    /// Writes and syncs the changes, if that is required or they are many. True if it did.
    ///
    /// Until then they live in memory, where `get` sees them. After an error this handle is of no more use.
    pub fn commit(&mut self) -> Result<bool> {
        self.require_no_fault()?;
        if !std::mem::take(&mut self.sync_required) {
            return if self.is_batch_due() { self.commit_batch().map(|()| true) } else { Ok(false) };
        }
        if !self.unsynced.is_empty() && !self.commit_delta()? {
            self.commit_batch()?;
        }
        Ok(true)
    }

    /// Notes the latest commit outside sled. An ack need not wait for this.
    pub fn set_mark(&mut self) -> Result<()> {
        self.mark.set(self.meta.commit).map_err(failing(Path::new("store/mark")))
    }

    fn is_batch_due(&self) -> bool {
        self.changes.len() >= BATCH_CHANGES || self.deltas >= MOST_DELTAS / 2
    }

    /// False if this commit has to be a batch.
    fn commit_delta(&mut self) -> Result<bool> {
        let changes = self.unsynced.iter().filter_map(|key| self.changes.get_key_value(key));
        let size: usize = changes.clone().map(|(key, bytes)| key.len() + bytes.as_ref().map_or(0, Vec::len)).sum();
        if size > DELTA_BYTES || self.changes.len() > MOST_CHANGES || self.deltas >= MOST_DELTAS {
            return Ok(false);
        }
        self.meta.commit += 1;
        let changes = changes.map(|(key, bytes)| (key.clone(), bytes.clone())).collect();
        let key = record::numbered(kind::DELTA, self.meta.commit);
        let bytes = record::encode(&key, &Delta { meta: self.meta.clone(), changes })?;
        self.engine.commit_in_order(pieces::cut(&key, &bytes)?)?;
        self.unsynced.clear();
        self.deltas += 1;
        Ok(true)
    }

    fn commit_batch(&mut self) -> Result<()> {
        self.require_no_fault()?;
        let mut batch = sled::Batch::default();
        // Piece by piece, since a power cut can leave the later pieces of a delta without its first.
        for piece in self.engine.scan(&[kind::DELTA]) {
            match piece? {
                (key, _) if key.starts_with(&[kind::DELTA]) => batch.remove(key),
                _ => break,
            }
        }
        for (key, new) in std::mem::take(&mut self.changes) {
            let old = pieces::read(&self.engine, &key)?;
            let sum = |bytes: &Option<Vec<u8>>| bytes.as_ref().map_or(0, |bytes| audit::hash(&key, bytes));
            self.meta.digest = self.meta.digest.wrapping_sub(sum(&old)).wrapping_add(sum(&new));
            pieces::replace(&mut batch, &key, &old.unwrap_or_default(), &new.unwrap_or_default())?;
        }
        self.meta.commit += 1;
        pieces::replace(&mut batch, &[kind::META], &[], &record::encode(&[kind::META], &self.meta)?)?;
        self.unsynced.clear();
        self.deltas = 0;
        self.engine.commit(batch)
    }

    fn require_no_fault(&self) -> Result<()> {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }

    fn watched<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| drop(self.fault.set(error.clone())))
    }
}
