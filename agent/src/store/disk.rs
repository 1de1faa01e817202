//! Records in sled: cut into pieces, summed into a digest, and committed together.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash3_64;

use super::engine::Engine;
use super::files::{self, Mark, failing};
use super::record::{self, Key, Meta, kind};
use super::{Result, StoreError};

/// A record is stored as pieces of this size under its key and a 16-bit index. The first begins with their count.
const PIECE_BYTES: usize = 1024;
/// Changes that may wait for a sync. The next ack carries them along, and sled's memory grows with a batch.
const LAZY_CHANGES: usize = 40;

pub struct Disk {
    engine: Engine,
    mark: Mark,
    pub meta: Meta,
    /// What the next commit will write or remove.
    changes: BTreeMap<Key, Option<Vec<u8>>>,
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
        let mut disk = Self::with(Engine::open(dir)?, dir, meta)?;
        disk.apply()?;
        files::sync(dir)?;
        Ok(disk)
    }

    /// Opens a store and checks the whole of it, showing each record to `visit`.
    pub fn open(dir: &Path, mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<Self> {
        files::require_format(dir)?;
        if !dir.join("db").exists() {
            return Err(StoreError::Damaged(format!("{} is missing", dir.join("db").display())));
        }
        let engine = Engine::open(dir)?;
        let (mut meta, mut digest) = (None, 0_u64);
        for (index, found) in records(&engine.db, &[]).enumerate() {
            if index % 64 == 0 {
                engine.sync_own_writes()?;
            }
            let found = found?;
            if found.key == [kind::META] {
                meta = Some(record::decode::<Meta>(&found.key, &found.bytes)?);
            } else {
                digest = digest.wrapping_add(hash(&found.key, &found.bytes));
                visit(&found.key, &found.bytes)?;
            }
        }
        let meta = meta.ok_or_else(|| StoreError::Damaged("sled has lost its contents".into()))?;
        if meta.digest != digest {
            return Err(StoreError::Damaged("its records do not add up to the digest of its last commit".into()));
        }
        if let Some(mark) = Mark::read(dir)?.filter(|mark| *mark > meta.commit) {
            return Err(StoreError::Damaged(format!("sled has gone back from commit {mark} to {}", meta.commit)));
        }
        Self::with(engine, dir, meta)
    }

    fn with(engine: Engine, dir: &Path, meta: Meta) -> Result<Self> {
        let mark = Mark::open(dir)?;
        Ok(Self { engine, mark, meta, changes: BTreeMap::new(), sync_required: false, fault: OnceCell::new() })
    }

    pub fn get<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>> {
        self.watched(match self.changes.get(key) {
            Some(changed) => changed.as_ref().map(|bytes| record::decode(key, bytes)).transpose(),
            None => self.committed(key).and_then(|bytes| bytes.map(|bytes| record::decode(key, &bytes)).transpose()),
        })
    }

    /// A record that others point to.
    pub fn require<T: DeserializeOwned>(&self, key: &[u8]) -> Result<T> {
        let missing = || StoreError::Damaged(format!("record {} is missing", key.escape_ascii()));
        self.watched(self.get(key)?.ok_or_else(missing))
    }

    /// Committed records from this key on.
    pub fn records_from(&self, key: &[u8], limit: usize) -> Result<Vec<Record>> {
        self.watched(records(&self.engine.db, key).take(limit).collect())
    }

    pub fn put<T: Serialize>(&mut self, key: Key, value: &T) -> Result<()> {
        let bytes = self.watched(record::encode(&key, value))?;
        self.changes.insert(key, Some(bytes));
        Ok(())
    }

    pub fn remove(&mut self, key: Key) {
        self.changes.insert(key, None);
    }

    /// Whether it is time to commit. Changes that need a sync anyway may grow to this limit, and share it.
    pub fn is_batch_full(&self, durable_limit: usize) -> bool {
        self.changes.len() >= if self.sync_required { durable_limit } else { LAZY_CHANGES }
    }

    /// Makes the next commit, and with it all before, survive a power cut.
    pub fn require_sync(&mut self) {
        self.sync_required = true;
    }

    /// Writes and syncs the changes, if that is required or they are many. True if it did.
    ///
    /// Until then they live in memory, where `get` sees them. After an error this handle is of no more use.
    pub fn commit(&mut self) -> Result<bool> {
        if let Some(fault) = self.fault.get() {
            return Err(fault.clone());
        }
        let durable = std::mem::take(&mut self.sync_required) || self.changes.len() >= LAZY_CHANGES;
        if durable && !self.changes.is_empty() {
            self.apply()?;
            self.mark.set(self.meta.commit).map_err(failing(Path::new("store/mark")))?;
        }
        Ok(durable)
    }

    fn apply(&mut self) -> Result<()> {
        let mut batch = sled::Batch::default();
        for (key, new) in std::mem::take(&mut self.changes) {
            let old = self.committed(&key)?;
            let sum = |bytes: &Option<Vec<u8>>| bytes.as_ref().map_or(0, |bytes| hash(&key, bytes));
            self.meta.digest = self.meta.digest.wrapping_sub(sum(&old)).wrapping_add(sum(&new));
            let kept = new.map_or(Ok(0), |bytes| insert_pieces(&mut batch, &key, &bytes))?;
            (kept..old.map_or(Ok(0), |bytes| piece_count(&bytes))?)
                .for_each(|index| batch.remove(piece_key(&key, index)));
        }
        self.meta.commit += 1;
        insert_pieces(&mut batch, &[kind::META], &record::encode(&[kind::META], &self.meta)?)?;
        self.engine.commit(batch)
    }

    fn committed(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let first = self.engine.db.get(piece_key(key, 0))?;
        first.map(|first| join_pieces(&self.engine.db, key, &first)).transpose()
    }

    fn watched<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| drop(self.fault.set(error.clone())))
    }
}

#[derive(Clone, Debug, Serialize, serde::Deserialize)]
pub struct Record {
    pub key: Key,
    pub bytes: Vec<u8>,
}

/// Whole records in the order of their keys.
pub fn records<'db>(db: &'db sled::Db, from: &[u8]) -> impl Iterator<Item = Result<Record>> + use<'db> {
    db.range::<Key, _>((Bound::Included(from.to_vec()), Bound::Unbounded)).filter_map(move |piece| match piece {
        Err(error) => Some(Err(error.into())),
        Ok((key, first)) => {
            let key = key.strip_suffix(&[0, 0])?;
            Some(join_pieces(db, key, &first).map(|bytes| Record { key: key.to_vec(), bytes }))
        }
    })
}

pub fn hash(key: &[u8], bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot_with_seed(XxHash3_64::oneshot(key), bytes)
}

fn piece_key(key: &[u8], index: u16) -> Key {
    [key, &index.to_be_bytes()].concat()
}

fn piece_count(bytes: &[u8]) -> Result<u16> {
    u16::try_from(bytes.len().div_ceil(PIECE_BYTES)).map_err(|_| StoreError::Failing("a record is too large".into()))
}

fn insert_pieces(batch: &mut sled::Batch, key: &[u8], bytes: &[u8]) -> Result<u16> {
    let count = piece_count(bytes)?;
    for (index, piece) in (0..count).zip(bytes.chunks(PIECE_BYTES)) {
        let head: &[u8] = if index == 0 { &count.to_be_bytes() } else { &[] };
        batch.insert(piece_key(key, index), [head, piece].concat());
    }
    Ok(count)
}

fn join_pieces(db: &sled::Db, key: &[u8], first: &[u8]) -> Result<Vec<u8>> {
    let incomplete = || StoreError::Damaged(format!("record {} is incomplete", key.escape_ascii()));
    let (count, bytes) = first.split_first_chunk::<2>().ok_or_else(incomplete)?;
    let mut bytes = bytes.to_vec();
    for index in 1..u16::from_be_bytes(*count) {
        bytes.extend_from_slice(&db.get(piece_key(key, index))?.ok_or_else(incomplete)?);
    }
    Ok(bytes)
}
