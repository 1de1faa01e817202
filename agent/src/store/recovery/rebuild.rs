//! Builds a new store from findings. Salvage and restore are both this: a restore takes in a backup as salvage takes
//! in a dead box's disk, and neither throws away what this box still knows.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::findings::Findings;
use super::staging::Staged;
use crate::domain::{CycleResult, Delivery, Entry, Held, Job, Parked, Status, Step, Time, TxnId};
use crate::store::compact::{self, Finished, Id, Row, Tag};
use crate::store::disk::Disk;
use crate::store::files::{self, failing};
use crate::store::record::{self, Key, StationRecord, Stored, kind};
use crate::store::state::station_key;
use crate::store::{Result, history, open};

#[derive(Debug, Default, Serialize)]
pub struct Rebuilt {
    pub unsent_results: u64,
    pub held: Vec<TxnId>,
    pub in_doubt: Vec<TxnId>,
    /// The old and the new id of each result whose id this box had already used for another cycle.
    pub renamed: Vec<(TxnId, TxnId)>,
    /// Jobs that are held or in doubt here, although the other box has closed them.
    pub run_elsewhere: Vec<TxnId>,
    /// Results under an id with which the other box has closed another cycle.
    pub parked: Vec<TxnId>,
    pub may_be_missing: Vec<String>,
    /// Where the store that was there before now lies.
    pub set_aside: Option<PathBuf>,
}

pub fn rebuild(data_dir: &Path, other: Option<Staged>) -> Result<Rebuilt> {
    let store = files::store_dir(data_dir);
    files::refuse_newer_format(&store)?;
    files::drop_ballast(&store);
    let mut ours = Findings::read(data_dir)?;
    let mut note = "from what was readable here".to_owned();
    let mut rebuilt = Rebuilt::default();
    if let Some(other) = &other {
        note = format!("{note} and in {}", other.origin.display());
        let theirs = Findings::read(&other.dir)?;
        if ours.next_line == 1 {
            // This box has had no job yet, so it takes over the other's history and can trace its parts.
            let history = history::dir(data_dir);
            files::remove_folder(&history)?;
            std::fs::rename(history::dir(&other.dir), &history).map_err(failing(&history))?;
            let mut own_events = std::mem::replace(&mut ours, theirs);
            ours.missing.append(&mut own_events.missing);
            ours.take_in(own_events, &mut rebuilt);
            ours.is_sound = false;
        } else {
            ours.take_in(theirs, &mut rebuilt);
        }
    }
    ours.forget_stale_memories();
    ours.stop_unfinished_jobs(&mut rebuilt);
    ours.add_line(Step::StoreRebuilt, Some(note), None);
    rebuilt.may_be_missing = std::mem::take(&mut ours.missing);

    ours.write(&open::unfinished_dir(data_dir))?;
    if !files::list(&store)?.is_empty() {
        let mut names = (1..).map(|number| data_dir.join(format!("store.set-aside-{number}")));
        rebuilt.set_aside = names.find(|name| !name.exists());
        rebuilt.set_aside.iter().try_for_each(|aside| std::fs::rename(&store, aside).map_err(failing(aside)))?;
    }
    open::put_in_place(data_dir)?;
    Ok(rebuilt)
}

impl Findings {
    fn add_line(&mut self, step: Step, note: Option<String>, job: Option<Job>) -> u64 {
        let n = self.next_line;
        self.unarchived.insert(n, Entry { n, at: Time::now(), step, note, person: None, job });
        self.next_line += 1;
        n
    }

    /// Adds what another box knows and this one does not.
    fn take_in(&mut self, theirs: Self, rebuilt: &mut Rebuilt) {
        let mut jobs: Vec<(Tag, Stored)> = theirs.open.into_iter().collect();
        jobs.sort_by_key(|(_, stored)| stored.key);
        for (mut tag, Stored { mut job, .. }) in jobs {
            let our_result = match self.open.get(&tag) {
                Some(stored) => compact::result_digest(&stored.job),
                None => self.finished.get(&tag).and_then(|finished| finished.result),
            };
            match (compact::result_digest(&job), our_result) {
                (None, _) if self.latest_line(&tag).is_some() => continue,
                (Some(theirs), Some(ours)) if theirs == ours => continue,
                (Some(_), Some(_)) => {
                    // Two cycles under one id. The MES would discard the second, so it is treated as rework.
                    let Some(new_id) = job.result.as_ref().map(lasting_id) else { continue };
                    let old_id = std::mem::replace(&mut job.txn_id, new_id);
                    job.result.iter_mut().for_each(|result| result.related_txn_id = Some(old_id.to_string()));
                    job.status = Status::ResultQueued;
                    (job.delivery, tag) = (Delivery::default(), Tag::job(&job.txn_id));
                    if self.latest_line(&tag).is_some() {
                        continue;
                    }
                    rebuilt.renamed.push((old_id, job.txn_id.clone()));
                }
                _ => {}
            }
            let step = if job.result.is_some() { Step::ResultQueued } else { Step::Received };
            job.delivery.may_have_arrived |= job.result.is_some();
            let line = self.add_line(step, Some("taken in from another store".into()), Some(job.clone()));
            self.finished.remove(&tag);
            self.open.insert(tag, Stored { key: line, line, job });
        }
        for (tag, finished) in theirs.finished {
            if let Some(their_result) = finished.result {
                self.note_run_elsewhere(tag, their_result, rebuilt);
            }
            if self.latest_line(&tag).is_none() {
                self.finished.insert(tag, Finished { line: 0, ..finished });
            }
        }
        self.seen.extend(theirs.seen);
        for (tag, row) in theirs.scopes {
            if self.scopes.get(&tag).is_none_or(|ours| ours.highest < row.highest) {
                self.scopes.insert(tag, row);
            }
        }
        for (tag, row) in theirs.txns {
            self.txns.entry(tag).or_insert(row);
        }
        self.missing.extend(theirs.missing.into_iter().map(|what| format!("of the other store: {what}")));
    }

    /// The other box has closed a result under an id that may be open here. The MES would discard another under it.
    fn note_run_elsewhere(&mut self, tag: Tag, their_result: u32, rebuilt: &mut Rebuilt) {
        let Some(mut stored) = self.open.remove(&tag) else { return };
        let job = &mut stored.job;
        match compact::result_digest(job) {
            None => {
                job.delivery.foreign_id = true;
                rebuilt.run_elsewhere.push(job.txn_id.clone());
            }
            Some(ours) if ours != their_result && job.delivery.parked != Some(Parked::IdInUse) => {
                let why = "the other box closed another cycle under this id; resend this one under a new id";
                (job.status, job.delivery.parked) = (Status::ResultBuffered, Some(Parked::IdInUse));
                job.delivery.last_answer = Some(why.into());
                rebuilt.parked.push(job.txn_id.clone());
                stored.line = self.add_line(Step::Parked, Some(why.into()), Some(stored.job.clone()));
            }
            Some(_) => {}
        }
        self.open.insert(tag, stored);
    }

    /// An old memory could take a new look-alike result for a repeat. Without one, the worst is a duplicate.
    fn forget_stale_memories(&mut self) {
        for station in self.stations.values_mut() {
            let memory = if self.is_sound { std::mem::take(&mut station.memory) } else { Default::default() };
            *station = StationRecord { paused: station.paused, memory, ..StationRecord::new(&station.name) };
        }
        if !self.is_sound {
            self.missing.push(
                "each station's last record: a result that a PLC still shows may reach the MES a second time".into(),
            );
        }
    }

    /// Any of them may have run since it was recorded, so each waits for a person.
    fn stop_unfinished_jobs(&mut self, rebuilt: &mut Rebuilt) {
        let mut jobs: Vec<(Tag, Stored)> = self.open.drain().collect();
        jobs.sort_by_key(|(_, stored)| stored.key);
        for (tag, mut stored) in jobs {
            let Job { txn_id, status, order, .. } = &mut stored.job;
            let step = match (status, order) {
                (Status::Received, Some(order)) => {
                    order.held = Some(Held::Recovered);
                    rebuilt.held.push(txn_id.clone());
                    Some(Step::Held)
                }
                (Status::SentToPlc, Some(order)) => {
                    order.in_doubt = Some("it was at the machine when the store was restored or salvaged".into());
                    rebuilt.in_doubt.push(txn_id.clone());
                    Some(Step::InDoubt)
                }
                _ => None,
            };
            match step {
                Some(step) => stored.line = self.add_line(step, Some("store rebuilt".into()), Some(stored.job.clone())),
                None => rebuilt.unsent_results += 1,
            }
            // The record of an attempt may be lost, so a "duplicate" now is no sign of another cycle under its id.
            stored.job.delivery.may_have_arrived |= !self.is_sound && stored.job.result.is_some();
            self.open.insert(tag, stored);
        }
    }

    fn write(self, dir: &Path) -> Result<()> {
        let mut writer = BatchWriter(Disk::create(dir, self.next_line, self.running_secs)?);
        // The lines that sled still has may be torn in the files, so the next start writes them again.
        let mut archived = self.last_in_history + 1;
        while self.unarchived.contains_key(&(archived - 1)) {
            archived -= 1;
        }
        writer.0.meta.archived = archived;
        for (n, entry) in self.unarchived.range(archived..) {
            writer.put(record::numbered(kind::LINE, *n), entry)?;
        }
        for station in self.stations.values() {
            writer.put(station_key(&station.name), station)?;
        }
        let jobs: BTreeMap<u64, &Stored> = self.open.values().map(|stored| (stored.key, stored)).collect();
        for (key, stored) in jobs {
            writer.put(record::numbered(kind::JOB, key), stored)?;
        }
        let open = self.open.iter().map(|(tag, stored)| (*tag, Id::Open { key: stored.key }));
        let ids = self.finished.into_iter().map(|(tag, finished)| (tag, Id::Finished(finished))).chain(open);
        writer.put_table(kind::IDS, ids.collect())?;
        writer.put_table(kind::SEEN, self.seen)?;
        writer.put_table(kind::SCOPES, self.scopes)?;
        writer.put_table(kind::TXNS, self.txns)?;
        writer.0.require_sync();
        writer.0.commit()?;
        writer.0.set_mark()?;
        files::sync(&dir.join("mark"))
    }
}

/// The same for the same result, so that taking in one disk twice does not send it twice.
fn lasting_id(result: &CycleResult) -> TxnId {
    let hash = Tag::of(&[&result.stream, &result.stream_seq.to_string()]).rest;
    let millis = result.captured_at.timestamp().as_millisecond().unsigned_abs();
    uuid::Builder::from_unix_timestamp_millis(millis, &hash).into_uuid().into()
}

struct BatchWriter(Disk);

impl BatchWriter {
    fn put<T: Serialize>(&mut self, key: Key, value: &T) -> Result<()> {
        self.0.put(key, value)?;
        self.0.commit().map(drop)
    }

    /// Every row is kept for a full term from now: another box's running time says nothing about ours.
    fn put_table<V: Serialize>(&mut self, table: u8, rows: BTreeMap<Tag, V>) -> Result<()> {
        let expires = compact::expiry(self.0.meta.running_secs);
        let rows: Vec<(Tag, V)> = rows.into_iter().collect();
        for bucket in rows.chunk_by(|(one, _), (other, _)| one.bucket == other.bucket) {
            let content: Vec<_> = bucket.iter().map(|(tag, value)| Row { rest: tag.rest, expires, value }).collect();
            self.put(bucket[0].0.key(table), &content)?;
        }
        Ok(())
    }
}
