//! What the relay asks of the store. Sending again is safe, so little of this needs a sync of its own.

use super::queue::Lane;
use super::record::Stored;
use super::state::{Shelf, State};
use super::{Pending, Result, Store};
use crate::domain::{Closure, Job, Parked, Status, Step, Time};

/// A result that waits for the MES.
#[derive(Clone, Debug)]
pub struct Queued {
    /// Its place in commit order, by which the calls below name it. They do nothing once it has left that place.
    pub place: u64,
    pub job: Job,
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// None takes every station, in commit order.
    pub station: Option<String>,
    /// The parked results in place of the others.
    pub parked: bool,
    /// Only places above this.
    pub after: u64,
    /// The writer does nothing else while it reads them, so keep this to a few dozen.
    pub limit: usize,
}

/// An attempt that did not end in an ack.
#[derive(Clone, Debug)]
pub struct Failure {
    pub answer: String,
    pub may_have_arrived: bool,
    /// Parks it. A result that is parked already stays so.
    pub park: Option<Parked>,
}

impl Store {
    pub fn queued(&self, selection: Selection) -> Pending<Vec<Queued>> {
        self.call(Lane::Rest, move |state| {
            let shelf = if selection.parked { Shelf::Parked } else { Shelf::Queued };
            let places = state.oldest(selection.station.as_deref(), shelf, selection.after, selection.limit);
            places.into_iter().map(|place| Ok(Queued { place, job: state.result_at(place)?.job })).collect()
        })
    }

    /// Shows the result as SENDING_TO_MES. Await this for a `foreign_id`, whose first attempt is committed durably.
    pub fn begin_attempt(&self, queued: &Queued) -> Pending<()> {
        let (place, delivery) = (queued.place, &queued.job.delivery);
        let first_of_foreign_id = delivery.foreign_id && !delivery.may_have_arrived;
        self.call(Lane::Rest, move |state| {
            if !state.holds(place) {
                return Ok(());
            }
            state.sending.insert(place, first_of_foreign_id);
            if first_of_foreign_id {
                let mut stored = state.job(place)?;
                stored.job.delivery.may_have_arrived = true;
                state.put_job(&stored)?;
                state.disk.require_sync();
            }
            Ok(())
        })
    }

    /// The MES has acknowledged the result.
    pub fn close(&self, place: u64, mes_record_id: Option<String>, duplicate: bool) -> Pending<()> {
        self.call(Lane::Rest, move |state| {
            let Some(mut stored) = state.end_attempt(place)? else { return Ok(()) };
            stored.job.status = Status::Closed;
            stored.job.delivery.parked = None;
            stored.job.delivery.closed =
                Some(Closure { at: Time::now(), mes_record_id, duplicate, written_off: false });
            state.news.results_closed += 1;
            state.record(stored, Step::Closed, None, None)
        })
    }

    pub fn record_failure(&self, place: u64, failure: Failure) -> Pending<()> {
        self.call(Lane::Rest, move |state| {
            let was_first = state.sending.get(&place) == Some(&true);
            let Some(mut stored) = state.end_attempt(place)? else { return Ok(()) };
            let job = &mut stored.job;
            let step = match (failure.park, job.delivery.parked) {
                (Some(park), before) if before != Some(park) => Some(Step::Parked),
                _ => (job.status != Status::ResultBuffered).then_some(Step::ResultBuffered),
            };
            job.status = Status::ResultBuffered;
            job.delivery.parked = failure.park.or(job.delivery.parked);
            job.delivery.may_have_arrived = failure.may_have_arrived || (job.delivery.may_have_arrived && !was_first);
            job.delivery.last_answer = Some(failure.answer.clone());
            // Forgetting either of these would let a later "duplicate" close a result that the MES does not have.
            if was_first {
                state.disk.require_sync();
            }
            match step {
                Some(step) => state.record(stored, step, Some(failure.answer), None),
                None => state.put_job(&stored),
            }
        })
    }
}

impl State {
    fn result_at(&self, place: u64) -> Result<Stored> {
        let mut stored = self.job(place)?;
        // Attempts are not committed, so whatever was here at the start may have been in flight.
        stored.job.delivery.may_have_arrived |= place < self.first_new_line && !stored.job.delivery.foreign_id;
        Ok(stored)
    }

    fn end_attempt(&mut self, place: u64) -> Result<Option<Stored>> {
        self.sending.remove(&place);
        if !self.holds(place) {
            return Ok(None);
        }
        let mut stored = self.result_at(place)?;
        stored.job.delivery.attempts = stored.job.delivery.attempts.saturating_add(1);
        Ok(Some(stored))
    }

    /// The job with the attempt that is in flight, which is kept in memory alone.
    pub(super) fn as_seen_now(&self, stored: Stored) -> Job {
        let mut job = stored.job;
        if self.sending.contains_key(&stored.key) && job.delivery.parked.is_none() {
            job.status = Status::SendingToMes;
            job.delivery.attempts = job.delivery.attempts.saturating_add(1);
        }
        job
    }
}
