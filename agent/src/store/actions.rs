//! What a person asks of the store. Each action is durable and goes into history with its reason.

use plc_io::handshake::Capture;

use super::compact::{Id, Tag};
use super::queue::Lane;
use super::record::Stored;
use super::state::{Shelf, State};
use super::{Pending, Report, Result, Store, StoreError};
use crate::domain::{Closure, Delivery, Job, Parked, Person, Status, Step, Time, TxnId};

/// The oldest work of each kind that waits for a person or for the MES.
#[derive(Clone, Debug, Default)]
pub struct Attention {
    pub held: Vec<Job>,
    pub in_doubt: Vec<Job>,
    pub parked: Vec<Job>,
    /// When the first of the unacknowledged results was captured.
    pub oldest_result: Option<Time>,
    /// The latest results since the store was opened, newest first.
    pub recent: Vec<Job>,
}

impl Store {
    pub fn attention(&self, limit: usize) -> Pending<Attention> {
        self.call(Lane::Rest, move |state| {
            let jobs = |shelf, limit| -> Result<Vec<Job>> {
                state.oldest(None, shelf, 0, limit).into_iter().map(|key| Ok(state.job(key)?.job)).collect()
            };
            let heads = jobs(Shelf::Queued, 1)?.into_iter().chain(jobs(Shelf::Parked, 1)?);
            Ok(Attention {
                oldest_result: heads.filter_map(|job| Some(job.result?.captured_at)).min(),
                held: jobs(Shelf::Held, limit)?,
                in_doubt: jobs(Shelf::InDoubt, limit)?,
                parked: jobs(Shelf::Parked, limit)?,
                recent: state.scribe.recent(),
            })
        })
    }

    /// Offers a held or doubtful job again.
    pub fn retry_job(&self, txn_id: &TxnId, person: Person) -> Pending<()> {
        self.act_on(txn_id, move |state, mut stored| {
            require_unsettled(&stored.job)?;
            stored.job.status = Status::Received;
            if let Some(order) = &mut stored.job.order {
                (order.held, order.in_doubt, order.offer, order.taken) = (None, None, None, false);
            }
            state.record(stored, Step::Retried, None, Some(person))
        })
    }

    /// Gives a held or doubtful job a result marked `manual`.
    pub fn resolve_job(&self, txn_id: &TxnId, report: Report, person: Person) -> Pending<()> {
        self.act_on(txn_id, move |state, Stored { job, .. }| {
            require_unsettled(&job)?;
            let capture = Capture { txn_id: job.txn_id.to_string(), ..report.capture };
            state.add_result(&job.station, Report { capture, ..report }, None, Some(person)).map(drop)
        })
    }

    /// Puts an unacknowledged result back in its queue, with its attempts counted from 0.
    pub fn resend(&self, txn_id: &TxnId, person: Person) -> Pending<()> {
        self.act_on(txn_id, move |state, mut stored| {
            require_result(&stored.job)?;
            let delivery = &mut stored.job.delivery;
            // Sending it again under its old id is the person's word that the MES's record is this very cycle.
            delivery.foreign_id &= delivery.parked != Some(Parked::IdInUse);
            (delivery.parked, delivery.attempts) = (None, 0);
            state.news.outbox_edits += 1;
            state.record(stored, Step::Resent, None, Some(person))
        })
    }

    /// Gives a result that is parked as `IdInUse` a new id, and queues it.
    pub fn resend_under_new_id(&self, txn_id: &TxnId, person: Person) -> Pending<TxnId> {
        self.act_on(txn_id, move |state, stored| {
            if stored.job.delivery.parked != Some(Parked::IdInUse) {
                return Err(StoreError::Conflict(format!(
                    "{} keeps its id: only a result whose id the MES already held for another cycle may get a new one",
                    stored.job.txn_id
                )));
            }
            let new_id = TxnId::generate();
            let mut job = stored.job.clone();
            job.result.iter_mut().for_each(|result| result.related_txn_id = Some(stored.job.txn_id.to_string()));
            (job.txn_id, job.status, job.delivery) = (new_id.clone(), Status::ResultQueued, Delivery::default());
            state.close_by_hand(stored, Some(format!("resent as {new_id}")), person.clone())?;
            state.add(job, Step::ResultQueued, None, Some(person))?;
            Ok(new_id)
        })
    }

    /// Queues a finished job from history again, with its id and content. False if it is open anyway.
    ///
    /// It is `Full` from 80 % of `max_pending`, so that a long resend never makes the PLC wait.
    pub fn resend_closed(&self, mut job: Job, person: Person) -> Pending<bool> {
        self.call(Lane::Rest, move |state| {
            require_result(&job)?;
            if let Some(Id::Open { .. }) = state.id(Tag::job(&job.txn_id))? {
                return Ok(false);
            }
            state.require_room()?;
            let share = (state.settings.max_pending - state.settings.max_pending / 5).max(1);
            super::summary::capacity(state.open_count(), share)?;
            job.status = Status::ResultQueued;
            // If the MES has never heard of it, a "duplicate" would still be about another cycle.
            let foreign_id = job.is_written_off() && job.delivery.foreign_id && !job.delivery.may_have_arrived;
            job.delivery = Delivery { foreign_id, may_have_arrived: !foreign_id, ..Delivery::default() };
            state.add(job, Step::Resent, None, Some(person))?;
            state.disk.require_sync();
            Ok(true)
        })
    }

    /// Closes a result that the MES has not acknowledged. Its content stays in history.
    pub fn write_off(&self, txn_id: &TxnId, person: Person) -> Pending<()> {
        self.act_on(txn_id, move |state, stored| {
            require_result(&stored.job)?;
            state.close_by_hand(stored, None, person)
        })
    }

    /// A paused station is offered no job. Its results are still taken.
    pub fn set_paused(&self, station: &str, paused: bool, person: Person) -> Pending<()> {
        let station = station.to_owned();
        self.call(Lane::Rest, move |state| {
            let mut record = state.station(&station);
            record.paused = paused;
            state.put_station(record)?;
            state.disk.require_sync();
            let step = if paused { Step::StationPaused } else { Step::StationResumed };
            state.write_line(step, Some(station), Some(person), None)
        })
    }

    fn act_on<T: Send + 'static>(
        &self,
        txn_id: &TxnId,
        action: impl FnOnce(&mut State, Stored) -> Result<T> + Send + 'static,
    ) -> Pending<T> {
        let txn_id = txn_id.clone();
        self.call(Lane::Rest, move |state| match state.id(Tag::job(&txn_id))? {
            None => Err(StoreError::NotFound(txn_id.to_string())),
            Some(Id::Finished(_)) => Err(StoreError::Conflict(format!("{txn_id} is already closed or cancelled"))),
            Some(Id::Open { key }) => {
                let stored = state.job(key)?;
                action(state, stored).inspect(|_| state.disk.require_sync())
            }
        })
    }
}

impl State {
    fn close_by_hand(&mut self, mut stored: Stored, note: Option<String>, person: Person) -> Result<()> {
        stored.job.status = Status::Closed;
        stored.job.delivery.parked = None;
        stored.job.delivery.closed =
            Some(Closure { at: Time::now(), mes_record_id: None, duplicate: false, written_off: true });
        self.news.outbox_edits += 1;
        self.record(stored, Step::WrittenOff, note, Some(person))
    }
}

fn require_unsettled(job: &Job) -> Result<()> {
    if job.held().is_some() || job.in_doubt().is_some() {
        return Ok(());
    }
    Err(StoreError::Conflict(format!("{} is {}, and neither held nor in doubt", job.txn_id, job.status)))
}

fn require_result(job: &Job) -> Result<()> {
    if job.result.is_some() {
        return Ok(());
    }
    Err(StoreError::Conflict(format!("{} is {}, and has no result", job.txn_id, job.status)))
}
