//! Everything that can still be read of one box: its store or backup, and its history.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use serde::de::DeserializeOwned;

use super::backup::{RECORDS_FILE, is_backup, records_in};
use super::staging::{Unreadable, copy_folder, copy_readable};
use crate::domain::{Entry, ScopeRow, Step, TxnRow};
use crate::store::audit::Audit;
use crate::store::compact::{self, Finished, Id, Row, Tag};
use crate::store::engine::{self, Engine};
use crate::store::files::{self, Mark, failing};
use crate::store::pieces::{self, Record};
use crate::store::record::{self, StationRecord, Stored, kind};
use crate::store::{Result, StoreError, history};

#[derive(Default)]
pub struct Findings {
    pub open: HashMap<Tag, Stored>,
    pub finished: BTreeMap<Tag, Finished>,
    pub seen: BTreeMap<Tag, ()>,
    pub scopes: BTreeMap<Tag, ScopeRow<Tag>>,
    pub txns: BTreeMap<Tag, TxnRow>,
    pub stations: BTreeMap<String, StationRecord>,
    /// The lines that sled had not yet let go of.
    pub unarchived: BTreeMap<u64, Entry>,
    /// The last sound line in the files of history.
    pub last_in_history: u64,
    pub next_line: u64,
    pub running_secs: u64,
    /// The store is whole and holds its latest commit, so history has nothing to add.
    pub is_sound: bool,
    /// What may be missing, in words.
    pub missing: Vec<String>,
    /// The line of each station's latest pause or resume.
    pause_lines: HashMap<String, u64>,
    audit: Audit,
    has_unreadable_records: bool,
    /// The ids that the store called open, whether or not their jobs were readable.
    listed_open: BTreeSet<Tag>,
}

impl Findings {
    pub fn read(data_dir: &Path) -> Result<Self> {
        let mut findings = Self { next_line: 1, ..Self::default() };
        let store = files::store_dir(data_dir);
        if is_backup(data_dir) {
            let path = data_dir.join(RECORDS_FILE);
            let bytes = std::fs::read(&path).map_err(failing(&path))?;
            let unreadable = records_in(&bytes).filter_map(|record| findings.take(record).err()).count();
            if unreadable > 0 {
                findings
                    .missing
                    .push("event ids, tester result ids and sequence numbers in the backup's garbled records".into());
            }
            findings.missing.push("whatever the backed-up box did after the backup, unless this is that box".into());
        } else if !files::list(&store)?.is_empty() {
            findings.read_store(&store, &data_dir.join("reading"))?;
            let (mark, last_line) = (Mark::read(&store).ok().flatten(), history::last_line(data_dir).ok());
            let meta = findings.audit.verdict(mark).ok().filter(|_| mark.is_some() && !findings.has_unreadable_records);
            findings.is_sound = meta.zip(last_line).is_some_and(|(meta, last_line)| last_line < meta.next_line);
        }
        findings.take_latest_commits();
        if findings.audit.meta().is_none()
            && history::segments(data_dir)?.is_empty()
            && !files::list(&store)?.is_empty()
        {
            findings
                .missing
                .push("every job and unsent result: the store is unreadable, and there is no history".into());
        }
        findings.read_history(data_dir)?;
        if !findings.is_sound && !is_backup(data_dir) && findings.next_line > 1 {
            findings.missing.extend([
                "event ids, tester result ids and sequence numbers: a repeated or stale one may be taken as new".into(),
                format!(
                    "steps after line {} of history, if the power was cut within 5 s of them",
                    findings.next_line - 1
                ),
            ]);
        }
        let unknown = findings.listed_open.iter().filter(|tag| findings.latest_line(tag).is_none()).count();
        if unknown > 0 {
            findings
                .missing
                .push(format!("{unknown} open job(s) or result(s), unreadable in the store and in history"));
        }
        Ok(findings)
    }

    /// Reads a copy. If sled refuses it, reads another without the two files that sled can make again from its log.
    fn read_store(&mut self, store: &Path, scratch: &Path) -> Result<()> {
        files::remove_folder(scratch)?;
        for (name, bare) in [("whole", false), ("bare", true)] {
            let copy = scratch.join(name);
            copy_folder(store, &copy, Unreadable::Skip)?;
            for file in files::list(&copy)?.iter().filter(|file| bare && !file.ends_with("db")) {
                std::fs::remove_file(file).map_err(failing(file))?;
            }
            match engine::outlive_panic(|| Engine::open(&copy).map(|engine| self.read_records(&engine))) {
                Ok(()) => break,
                Err(StoreError::Damaged(_)) => {}
                Err(other) => return Err(other),
            }
        }
        files::remove_folder(scratch)
    }

    fn read_records(&mut self, engine: &Engine) {
        // Past a page that cannot be read, go on at the next bucket, which is the first three bytes of a key.
        let mut bucket = u32::from(kind::DELTA) << 16;
        while bucket < u32::from(kind::STATION + 1) << 16 {
            let whole = engine.scan(&bucket.to_be_bytes()[1..]).all(|piece| {
                let Ok(piece) = piece else { return false };
                let byte = |index| piece.0.get(index).copied().unwrap_or(0);
                bucket = bucket.max(u32::from_be_bytes([0, byte(0), byte(1), byte(2)]));
                if let Some(record) = pieces::begun_by(engine, piece) {
                    self.has_unreadable_records |= self.take(record).is_err();
                }
                true
            });
            if whole {
                return;
            }
            self.has_unreadable_records = true;
            let is_bucketed = (u32::from(kind::IDS)..=u32::from(kind::TXNS)).contains(&(bucket >> 16));
            bucket = if is_bucketed { bucket + 1 } else { (bucket | 0xFFFF) + 1 };
        }
    }

    fn take(&mut self, record: Result<Record>) -> Result<()> {
        let record = record?;
        if self.audit.take(&record)? { self.note_record(record) } else { Ok(()) }
    }

    fn take_latest_commits(&mut self) {
        if let Some(meta) = self.audit.meta() {
            (self.next_line, self.running_secs) = (meta.next_line.max(self.next_line), meta.running_secs);
        }
        for record in self.audit.changed_records().collect::<Vec<_>>() {
            self.is_sound &= self.note_record(record).is_ok();
        }
    }

    fn note_record(&mut self, record: Record) -> Result<()> {
        let Record { key, bytes } = &record;
        match key.first().copied().unwrap_or_default() {
            kind::STATION => {
                let station: StationRecord = record::decode(key, bytes)?;
                self.stations.insert(station.name.clone(), station);
            }
            kind::JOB => self.note_job(record::decode(key, bytes)?, true),
            kind::LINE => {
                let entry: Entry = record::decode(key, bytes)?;
                self.unarchived.insert(entry.n, entry);
            }
            kind::IDS => rows(&record)?.for_each(|(tag, id)| match id {
                Id::Open { .. } => drop(self.listed_open.insert(tag)),
                Id::Finished(finished) => drop(self.finished.insert(tag, finished)),
            }),
            kind::SEEN => self.seen.extend(rows(&record)?),
            kind::SCOPES => self.scopes.extend(rows(&record)?),
            kind::TXNS => self.txns.extend(rows(&record)?),
            _ => return Err(StoreError::Damaged("a record is of no known kind".into())),
        }
        Ok(())
    }

    fn read_history(&mut self, data_dir: &Path) -> Result<()> {
        let segments = history::segments(data_dir)?;
        self.running_secs = self.running_secs.max(segments.last().map_or(0, |segment| segment.begun_secs));
        for (index, segment) in segments.iter().enumerate() {
            let ended_secs = segments.get(index + 1).map_or(self.running_secs, |next| next.begun_secs);
            let recent = compact::expiry(ended_secs) >= self.running_secs / 3600;
            let mut bytes = Vec::new();
            copy_readable(&segment.path, &mut bytes).map_err(failing(&segment.path))?;
            if !self.is_sound && index > 0 && segment.lines.start > self.last_in_history + 1 {
                self.missing.push(format!(
                    "lines {} to {} of history, pruned or lost: work that ended in them may come back as unfinished",
                    self.last_in_history + 1,
                    segment.lines.start - 1
                ));
            }
            for line in history::lines(&bytes) {
                match line.and_then(|line| line.entry().ok_or(line.offset)) {
                    Ok(entry) => {
                        self.last_in_history = entry.n;
                        if !self.is_sound {
                            self.note_entry(entry, recent);
                        }
                    }
                    Err(_) if self.unarchived.contains_key(&(self.last_in_history + 1)) => {}
                    Err(offset) => self.missing.push(format!(
                        "the step after line {} of history, which is damaged at byte {offset} of {}",
                        self.last_in_history,
                        segment.path.file_name().unwrap_or_default().display()
                    )),
                }
            }
        }
        for entry in self.unarchived.clone().into_values() {
            self.note_entry(entry, true);
        }
        Ok(())
    }

    fn note_entry(&mut self, entry: Entry, recent: bool) {
        self.next_line = self.next_line.max(entry.n + 1);
        if let (Step::StationPaused | Step::StationResumed, Some(name)) = (entry.step, &entry.note)
            && self.pause_lines.get(name).is_none_or(|latest| *latest < entry.n)
        {
            self.pause_lines.insert(name.clone(), entry.n);
            let station = self.stations.entry(name.clone()).or_insert_with(|| StationRecord::new(name));
            station.paused = entry.step == Step::StationPaused;
        }
        let Some(job) = entry.job else { return };
        let place = self.open.get(&Tag::job(&job.txn_id)).filter(|_| entry.step != Step::ResultQueued);
        self.note_job(Stored { key: place.map_or(entry.n, |stored| stored.key), line: entry.n, job }, recent);
    }

    /// Keeps the latest state of each job. A job that finished long ago is forgotten, as the store would have.
    fn note_job(&mut self, stored: Stored, recent: bool) {
        let tag = Tag::job(&stored.job.txn_id);
        self.next_line = self.next_line.max(stored.line + 1);
        if self.latest_line(&tag).is_some_and(|line| line >= stored.line) {
            return;
        }
        self.open.remove(&tag);
        self.finished.remove(&tag);
        if !stored.job.is_finished() {
            self.open.insert(tag, stored);
        } else if recent {
            self.finished.insert(tag, Finished::of(&stored.job, stored.line));
        }
    }

    pub fn latest_line(&self, tag: &Tag) -> Option<u64> {
        self.open.get(tag).map(|stored| stored.line).or_else(|| self.finished.get(tag).map(|finished| finished.line))
    }
}

fn rows<V: DeserializeOwned>(record: &Record) -> Result<impl Iterator<Item = (Tag, V)>> {
    let rows: Vec<Row<V>> = record::decode(&record.key, &record.bytes)?;
    let bucket = record.key.last_chunk().copied().unwrap_or_default();
    Ok(rows.into_iter().map(move |row| (Tag { bucket, rest: row.rest }, row.value)))
}
