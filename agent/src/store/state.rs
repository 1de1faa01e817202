//! The open store, as a transaction sees it: the disk, and an index of the open jobs in memory.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Bound, Range};
use std::sync::Arc;
use std::time::Instant;

use super::compact::{Finished, Id, Tag};
use super::disk::Disk;
use super::history::Scribe;
use super::record::{self, Key, StationRecord, Stored, kind};
use super::{Counts, Result, Settings, files, summary};
use crate::domain::{Entry, Job, Person, Status, Step, Time, TxnId};
use crate::host;

/// Each open job lies on one shelf of its station.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shelf {
    Waiting,
    Held,
    AtPlc,
    InDoubt,
    Queued,
    Parked,
}

impl Shelf {
    fn of(job: &Job) -> Self {
        match job.status {
            Status::Received if job.held().is_some() => Self::Held,
            Status::Received => Self::Waiting,
            Status::SentToPlc if job.in_doubt().is_some() => Self::InDoubt,
            Status::SentToPlc => Self::AtPlc,
            _ if job.delivery.parked.is_some() => Self::Parked,
            _ => Self::Queued,
        }
    }
}

#[derive(Default)]
pub struct Station {
    pub record: Option<StationRecord>,
    shelves: [BTreeSet<u64>; 6],
}

impl Station {
    pub fn shelve(&mut self, stored: &Stored) {
        self.shelves[Shelf::of(&stored.job) as usize].insert(stored.key);
    }

    pub fn counts(&self) -> Counts {
        let [waiting, held, at_plc, in_doubt, queued, parked] = self.shelves.each_ref().map(|keys| keys.len() as u64);
        let paused = self.record.as_ref().is_some_and(|record| record.paused);
        Counts { waiting, held, at_plc, in_doubt, queued, parked, paused }
    }
}

/// What has happened since the last commit, for the summary and for history.
#[derive(Default)]
pub struct News {
    pub stations: BTreeSet<String>,
    pub lines: Vec<Entry>,
    pub outbox_edits: u64,
    pub results_stored: u64,
    pub results_closed: u64,
    pub sequence_gaps: u64,
}

pub struct State {
    pub settings: Arc<Settings>,
    pub disk: Disk,
    pub scribe: Scribe,
    pub stations: BTreeMap<String, Station>,
    pub news: News,
    /// The places of the results in flight, and for each whether it is the first attempt of a foreign id.
    pub sending: HashMap<u64, bool>,
    /// Jobs under this number were here when the store was opened.
    pub first_new_line: u64,
    pub clock: RunningClock,
    pub spare_bytes: u64,
}

/// The agent's running time over all its starts. Time after the last commit is not counted, which only keeps rows longer.
#[derive(Clone, Copy)]
pub struct RunningClock {
    pub secs_at_open: u64,
    pub opened: Instant,
}

impl RunningClock {
    pub fn secs(self) -> u64 {
        self.secs_at_open + self.opened.elapsed().as_secs()
    }
}

pub fn station_key(name: &str) -> Key {
    record::key(kind::STATION, &Tag::of(&["station", name]).rest)
}

impl StationRecord {
    pub fn new(name: &str) -> Self {
        let stream = uuid::Uuid::now_v7().to_string();
        Self { name: name.to_owned(), stream, stream_seq: 0, paused: false, memory: Default::default() }
    }
}

impl State {
    pub fn running_secs(&self) -> u64 {
        self.clock.secs()
    }

    pub fn station_names(&self) -> impl Iterator<Item = &str> {
        self.stations.keys().map(String::as_str)
    }

    pub fn station(&self, name: &str) -> StationRecord {
        self.stations.get(name).and_then(|station| station.record.clone()).unwrap_or_else(|| StationRecord::new(name))
    }

    pub fn put_station(&mut self, record: StationRecord) -> Result<()> {
        self.disk.put(station_key(&record.name), &record)?;
        let station = self.touch(&record.name);
        station.record = Some(record);
        Ok(())
    }

    pub fn counts(&self, station: &str) -> Counts {
        self.stations.get(station).map(Station::counts).unwrap_or_default()
    }

    pub fn open_count(&self) -> u64 {
        self.stations.values().map(|station| station.counts().open()).sum()
    }

    pub fn shelf(&self, station: &str, shelf: Shelf) -> impl Iterator<Item = u64> + '_ {
        self.stations.get(station).into_iter().flat_map(move |station| station.shelves[shelf as usize].iter().copied())
    }

    /// The lowest keys above `after` on one station's shelf, or on that shelf of all.
    pub fn oldest(&self, station: Option<&str>, shelf: Shelf, after: u64, limit: usize) -> Vec<u64> {
        let above = (Bound::Excluded(after), Bound::Unbounded);
        let chosen = self.stations.iter().filter(|(name, _)| station.is_none_or(|station| station == *name));
        let mut keys: Vec<u64> =
            chosen.flat_map(|(_, station)| station.shelves[shelf as usize].range(above).take(limit)).copied().collect();
        keys.sort_unstable();
        keys.truncate(limit);
        keys
    }

    pub fn holds(&self, key: u64) -> bool {
        self.holds_any(key..key.saturating_add(1))
    }

    pub fn holds_any(&self, keys: Range<u64>) -> bool {
        let mut shelves = self.stations.values().flat_map(|station| &station.shelves);
        shelves.any(|shelf| shelf.range(keys.clone()).next().is_some())
    }

    pub fn job(&self, key: u64) -> Result<Stored> {
        self.disk.require(&record::numbered(kind::JOB, key))
    }

    pub fn open_job(&self, txn_id: &TxnId) -> Result<Option<Stored>> {
        match self.id(Tag::job(txn_id))? {
            Some(Id::Open { key }) => self.job(key).map(Some),
            _ => Ok(None),
        }
    }

    pub fn unarchived(&self, line: u64) -> Result<Option<Entry>> {
        self.disk.get(&record::numbered(kind::LINE, line))
    }

    /// Puts a job at the end of the queues, under the number of the line that says so.
    pub fn add(&mut self, job: Job, step: Step, note: Option<String>, person: Option<Person>) -> Result<()> {
        let key = self.disk.meta.next_line;
        self.set_id(Tag::job(&job.txn_id), Id::Open { key })?;
        self.record(Stored { key, line: key, job }, step, note, person)
    }

    /// Stores a job's step, and writes its line. A finished job lives on in that line alone.
    pub fn record(
        &mut self,
        mut stored: Stored,
        step: Step,
        note: Option<String>,
        person: Option<Person>,
    ) -> Result<()> {
        stored.line = self.disk.meta.next_line;
        let job = if stored.job.is_finished() {
            self.set_id(Tag::job(&stored.job.txn_id), Id::Finished(Finished::of(&stored.job, stored.line)))?;
            self.take_out(stored)
        } else {
            self.put_job(&stored)?;
            stored.job
        };
        self.write_line(step, note, person, Some(job))
    }

    /// Stores a change that is no step, such as one more failed attempt.
    pub fn put_job(&mut self, stored: &Stored) -> Result<()> {
        self.unshelve(stored).shelve(stored);
        self.disk.put(record::numbered(kind::JOB, stored.key), stored)
    }

    pub fn take_out(&mut self, stored: Stored) -> Job {
        self.unshelve(&stored);
        self.disk.remove(record::numbered(kind::JOB, stored.key));
        stored.job
    }

    pub fn unshelve(&mut self, stored: &Stored) -> &mut Station {
        let station = self.touch(&stored.job.station);
        for shelf in &mut station.shelves {
            shelf.remove(&stored.key);
        }
        station
    }

    pub fn write_line(
        &mut self,
        step: Step,
        note: Option<String>,
        person: Option<Person>,
        job: Option<Job>,
    ) -> Result<()> {
        let entry = Entry { n: self.disk.meta.next_line, at: Time::now(), step, note, person, job };
        self.disk.put(record::numbered(kind::LINE, entry.n), &entry)?;
        self.disk.meta.next_line += 1;
        self.news.lines.push(entry);
        Ok(())
    }

    pub fn measure_room(&mut self) -> Result<()> {
        let dir = &self.settings.data_dir;
        self.spare_bytes =
            host::disk_space(dir).map_err(files::failing(dir))?.free.saturating_sub(self.settings.min_free);
        Ok(())
    }

    /// For the result of an open job, which `max_pending` must not keep out.
    pub fn require_room(&mut self) -> Result<()> {
        self.measure_room()?;
        summary::room(self.spare_bytes)
    }

    /// For new work.
    pub fn require_capacity(&mut self) -> Result<()> {
        self.require_room()?;
        summary::capacity(self.open_count(), self.settings.max_pending)
    }

    fn touch(&mut self, name: &str) -> &mut Station {
        self.news.stations.insert(name.to_owned());
        self.stations.entry(name.to_owned()).or_default()
    }
}
