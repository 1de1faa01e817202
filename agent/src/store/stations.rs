//! What stations ask of the store: jobs out, results in.

use plc_io::handshake::{Capture, Memory, Offer, Receipt};

use super::compact::{Id, Tag};
use super::queue::Lane;
use super::record::Stored;
use super::state::{Shelf, State};
use super::{Accepted, Pending, Result, Store};
use crate::domain::{CycleResult, Delivery, Held, Job, Order, Person, Status, Step, Time, TxnId};
use crate::host;

/// A finished cycle, as a machine reports it.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The name of the result code, such as "OK".
    pub result: String,
    pub capture: Capture,
}

/// What a station needs to take up its work again.
#[derive(Clone, Debug, Default)]
pub struct StationState {
    pub memory: Memory,
    /// Its jobs in SENT_TO_PLC that are not in doubt, oldest first.
    pub at_plc: Vec<Job>,
}

/// The reply that carries this is sent only after the sync asked for here, and is dropped if that sync fails.
#[expect(clippy::disallowed_methods, reason = "the one place that may vouch for a commit")]
fn receipt(state: &mut State) -> Receipt {
    state.disk.require_sync();
    Receipt::for_durable_commit()
}

impl Store {
    /// Call it at start and after any `Failing` error, since a commit that failed may still have been kept.
    pub fn station_state(&self, station: &str) -> Pending<StationState> {
        let station = station.to_owned();
        self.call(Lane::Plc, move |state| {
            let keys: Vec<u64> = state.shelf(&station, Shelf::AtPlc).collect();
            let at_plc = keys.into_iter().map(|key| Ok(state.job(key)?.job)).collect::<Result<_>>()?;
            Ok(StationState { memory: state.station(&station).memory, at_plc })
        })
    }

    /// Stores a new cycle and the station's memory of it in one durable commit.
    pub fn store_result(&self, station: &str, report: Report, memory: Memory) -> Pending<(Receipt, TxnId)> {
        let station = station.to_owned();
        self.call(Lane::Plc, move |state| {
            let txn_id = state.add_result(&station, report, Some(memory), None)?;
            Ok((receipt(state), txn_id))
        })
    }

    /// Stores a PC-based tester's result durably, unless the station has reported this `result_id` before.
    pub fn store_tester_result(&self, station: &str, result_id: &str, report: Report) -> Pending<Accepted> {
        let (tag, station) = (Tag::of(&["result", station, result_id]), station.to_owned());
        self.call(Lane::Plc, move |state| {
            if state.has_seen(tag)? {
                return Ok(Accepted { duplicate: true });
            }
            state.add_result(&station, report, None, None)?;
            state.set_seen(tag)?;
            Ok(Accepted { duplicate: false })
        })
    }

    /// Commits the station's memory durably.
    pub fn remember(&self, station: &str, memory: Memory) -> Pending<Receipt> {
        let station = station.to_owned();
        self.call(Lane::Plc, move |state| {
            state.set_memory(&station, memory)?;
            Ok(receipt(state))
        })
    }

    /// The same for a change that is safe to lose, with no sync of its own.
    pub fn remember_lazily(&self, station: &str, memory: Memory) -> Pending<()> {
        let station = station.to_owned();
        self.call(Lane::Plc, move |state| state.set_memory(&station, memory))
    }

    /// The station's oldest job that may be offered. None while the station is paused.
    pub fn next_waiting(&self, station: &str) -> Pending<Option<Job>> {
        let station = station.to_owned();
        self.call(Lane::Plc, move |state| {
            let key = state.shelf(&station, Shelf::Waiting).next().filter(|_| !state.counts(&station).paused);
            key.map(|key| Ok(state.job(key)?.job)).transpose()
        })
    }

    /// Commits SENT_TO_PLC durably for a job from `next_waiting`. None if the job has changed since: ask again.
    pub fn mark_sent(&self, job: &Job, offer: Option<Offer>) -> Pending<Option<Receipt>> {
        let seen = job.clone();
        self.call(Lane::Plc, move |state| {
            let paused = state.counts(&seen.station).paused;
            let unchanged = state.open_job(&seen.txn_id)?.filter(|stored| stored.job == seen && !paused);
            let Some(mut stored) = unchanged else { return Ok(None) };
            let Some(order) = &mut stored.job.order else { return Ok(None) };
            (order.runs, order.offer, order.taken) = (order.runs + 1, offer, false);
            stored.job.status = Status::SentToPlc;
            state.record(stored, Step::SentToPlc, None, None)?;
            Ok(Some(receipt(state)))
        })
    }

    /// The machine has taken the job. Like the three below, it is durable, and does nothing if the job has moved on.
    pub fn mark_taken(&self, txn_id: &TxnId) -> Pending<Receipt> {
        self.change_order(txn_id, Status::SentToPlc, Step::Taken, None, |order, _| order.taken = true)
    }

    /// The job surely never reached the machine, so it waits again.
    pub fn mark_not_sent(&self, txn_id: &TxnId, why: String) -> Pending<Receipt> {
        self.change_order(txn_id, Status::SentToPlc, Step::NotSent, Some(why), |order, status| {
            (order.runs, order.offer, order.in_doubt) = (order.runs.saturating_sub(1), None, None);
            *status = Status::Received;
        })
    }

    pub fn mark_in_doubt(&self, txn_id: &TxnId, why: String) -> Pending<Receipt> {
        let note = Some(why.clone());
        self.change_order(txn_id, Status::SentToPlc, Step::InDoubt, note, |order, _| order.in_doubt = Some(why))
    }

    /// A waiting job no longer fits the station's job fields.
    pub fn mark_unfit(&self, txn_id: &TxnId, why: String) -> Pending<Receipt> {
        let note = Some(why.clone());
        self.change_order(txn_id, Status::Received, Step::Held, note, |order, _| order.held = Some(Held::Unfit(why)))
    }

    /// Stations that are not among `configured` although the store still needs them, each with the reason.
    pub fn stations_still_needed(&self, configured: Vec<String>) -> Pending<Vec<(String, String)>> {
        self.call(Lane::Rest, move |state| {
            let mut needed = Vec::new();
            for name in state.station_names().filter(|name| !configured.iter().any(|kept| kept == name)) {
                let jobs = state.counts(name).jobs();
                if jobs > 0 {
                    needed.push((name.to_owned(), format!("it has {jobs} open job(s)")));
                } else if state.station(name).memory.ack_unconfirmed {
                    needed.push((name.to_owned(), "its PLC has not been seen to take the last ack".into()));
                }
            }
            Ok(needed)
        })
    }

    fn change_order(
        &self,
        txn_id: &TxnId,
        from: Status,
        step: Step,
        note: Option<String>,
        change: impl FnOnce(&mut Order, &mut Status) + Send + 'static,
    ) -> Pending<Receipt> {
        let txn_id = txn_id.clone();
        self.call(Lane::Plc, move |state| {
            if let Some(mut stored) = state.open_job(&txn_id)?.filter(|stored| stored.job.status == from)
                && let Some(order) = &mut stored.job.order
            {
                let before = order.clone();
                change(order, &mut stored.job.status);
                if *order != before {
                    state.record(stored, step, note, None)?;
                }
            }
            Ok(receipt(state))
        })
    }
}

/// Whose result a report is.
enum Owner {
    OpenJob(Box<Stored>),
    /// A job of its own, under the reported id.
    SameId {
        txn_id: TxnId,
        foreign: bool,
    },
    /// A job of its own, under a new id: the machine gave none, or one that the MES would discard.
    NewId,
}

impl State {
    /// Queues a result for the MES, durably. A person's result is marked `manual`.
    pub(super) fn add_result(
        &mut self,
        station: &str,
        report: Report,
        memory: Option<Memory>,
        person: Option<Person>,
    ) -> Result<TxnId> {
        let Report { result, capture } = report;
        let owner = self.owner_of(station, &capture.txn_id)?;
        // In a store that is full of jobs alone, a refused result would keep the PLC from ever taking one.
        let has_backlog = self.stations.values().any(|station| station.counts().backlog() > 0);
        if matches!(owner, Owner::OpenJob(_)) || !has_backlog {
            self.require_room()?;
        } else {
            self.require_capacity()?;
        }

        let related_txn_id = Some(capture.txn_id).filter(|id| matches!(owner, Owner::NewId) && !id.is_empty());
        let unordered = |txn_id, foreign_id| Job {
            txn_id,
            serial_no: String::new(),
            station: station.to_owned(),
            status: Status::ResultQueued,
            order: None,
            result: None,
            delivery: Delivery { foreign_id, ..Delivery::default() },
        };
        let mut job = match owner {
            Owner::OpenJob(stored) => self.take_out(*stored),
            Owner::SameId { txn_id, foreign } => unordered(txn_id, foreign),
            Owner::NewId => unordered(TxnId::generate(), false),
        };
        if let Some(order) = &mut job.order {
            (order.held, order.in_doubt) = (None, None);
        }
        if !capture.serial_no.is_empty() {
            job.serial_no = capture.serial_no;
        }

        let mut record = self.station(station);
        record.stream_seq += 1;
        record.memory = memory.unwrap_or(record.memory);
        job.status = Status::ResultQueued;
        job.result = Some(CycleResult {
            result,
            result_code: capture.result_code,
            cycle_time_ms: capture.cycle_time_ms,
            cell: self.settings.cell.clone(),
            stream: record.stream.clone(),
            stream_seq: record.stream_seq,
            captured_at: Time::now(),
            clock_synced: host::clock_synced(),
            values: capture.values.into(),
            raw: capture.raw,
            unstable: capture.unstable,
            manual: person.is_some(),
            related_txn_id,
        });
        let txn_id = job.txn_id.clone();
        self.put_station(record)?;
        self.add(job, Step::ResultQueued, None, person)?;
        self.news.results_stored += 1;
        self.disk.require_sync();
        Ok(txn_id)
    }

    fn owner_of(&self, station: &str, reported: &str) -> Result<Owner> {
        let Ok(txn_id) = reported.parse::<TxnId>() else { return Ok(Owner::NewId) };
        Ok(match self.id(Tag::job(&txn_id))? {
            None => Owner::SameId { txn_id, foreign: true },
            Some(Id::Finished(finished)) if finished.result.is_none() => Owner::SameId { txn_id, foreign: false },
            Some(Id::Finished(_)) => Owner::NewId,
            Some(Id::Open { key }) => {
                let stored = self.job(key)?;
                // Another station's job keeps its id for its own result.
                let awaited = stored.job.result.is_none() && stored.job.station == station;
                if awaited { Owner::OpenJob(Box::new(stored)) } else { Owner::NewId }
            }
        })
    }

    fn set_memory(&mut self, station: &str, memory: Memory) -> Result<()> {
        let mut record = self.station(station);
        if record.memory == memory {
            return Ok(());
        }
        record.memory = memory;
        self.put_station(record)
    }
}
