//! What the MES asks of the store: orders, life-cycle events and look-ups.

use super::compact::{Id, Tag};
use super::queue::Lane;
use super::state::State;
use super::{Pending, Result, Store, StoreError, history};
use crate::domain::{Action, Event, Held, Job, NewOrder, ScopeRow, Step, TxnId, TxnRow, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Accepted {
    pub duplicate: bool,
}

enum Found {
    Job(Box<Job>),
    InHistory(u64),
    Nowhere,
}

impl Store {
    /// Takes an order durably. The same id with other content is a `Conflict`.
    pub fn place_order(&self, order: NewOrder) -> Pending<Accepted> {
        self.call(Lane::Rest, move |state| {
            let job = Job::ordered(order);
            let tag = Tag::job(&job.txn_id);
            let known = match state.id(tag)? {
                Some(Id::Open { key }) => state.job(key)?.job.order_digest(),
                Some(Id::Finished(finished)) => finished.order,
                None => {
                    state.require_capacity()?;
                    state.add(job, Step::Received, None, None)?;
                    if state.txn_row(tag)?.ended.is_some() {
                        state.cancel(tag, "an event ended it before the order came".into())?;
                    }
                    state.disk.require_sync();
                    return Ok(Accepted { duplicate: false });
                }
            };
            if known == job.order_digest() {
                return Ok(Accepted { duplicate: true });
            }
            Err(StoreError::Conflict(format!(
                "txn_id {} is already in use for other content; give a new job a new txn_id",
                job.txn_id
            )))
        })
    }

    /// Decides an event. Its id, its ledger rows and its job change in one durable commit.
    pub fn apply_event(&self, event: Event) -> Pending<Verdict> {
        self.call(Lane::Rest, move |state| {
            let seen = Tag::of(&["event", &event.source, &event.id]);
            if state.has_seen(seen)? {
                return Ok(Verdict::Duplicate);
            }
            state.require_room()?;
            let verdict = match event.action {
                Action::Echo => Verdict::Echo,
                Action::Ignore => Verdict::Ignored,
                Action::Snapshot { .. } | Action::End => state.decide(&event)?,
            };
            state.set_seen(seen)?;
            Ok(verdict)
        })
    }

    /// The job with this id: open, or finished within the time that ids are kept.
    pub async fn job(&self, txn_id: &TxnId) -> Result<Option<Job>> {
        let tag = Tag::job(txn_id);
        let found = self.call(Lane::Rest, move |state| {
            Ok(match state.id(tag)? {
                None => Found::Nowhere,
                Some(Id::Open { key }) => Found::Job(Box::new(state.as_seen_now(state.job(key)?))),
                Some(Id::Finished(finished)) => match state.unarchived(finished.line)?.and_then(|entry| entry.job) {
                    Some(job) => Found::Job(Box::new(job)),
                    None => Found::InHistory(finished.line),
                },
            })
        });
        match found.await? {
            Found::Job(job) => Ok(Some(*job)),
            Found::Nowhere => Ok(None),
            Found::InHistory(line) => {
                let data_dir = self.settings.data_dir.clone();
                let read = tokio::task::spawn_blocking(move || history::entry(&data_dir, line)).await;
                let entry = read.map_err(|_| super::stopping())??;
                Ok(entry.and_then(|entry| entry.job).filter(|job| job.txn_id == *txn_id))
            }
        }
    }
}

impl State {
    fn decide(&mut self, event: &Event) -> Result<Verdict> {
        let scope_tag = event.scope.as_ref().map(|scope| Tag::of(&["scope", &event.tenant, scope]));
        let job_tag = event.txn_id.as_ref().map(Tag::job);
        if scope_tag.or(job_tag).is_none() {
            return Err(StoreError::Invalid("the event names no job; give data.txn_id or sequenceScope".into()));
        }
        let mut scope = scope_tag.map(|tag| self.scope_row(tag)).transpose()?.unwrap_or_default();
        let ends = matches!(event.action, Action::End);
        let subject = if ends { scope.current.or(job_tag) } else { job_tag };
        let txn = subject.map(|tag| self.txn_row(tag)).transpose()?.unwrap_or_default();
        if let Some(verdict) = event.turned_away(&scope, &txn) {
            return Ok(verdict);
        }

        let note = format!("event {} from {}", event.id, event.source);
        let verdict = match &event.action {
            Action::Snapshot { order, .. } => {
                let tag = subject.ok_or_else(|| StoreError::Invalid("data.txn_id is missing".into()))?;
                self.apply_snapshot(tag, order, &mut scope, note)?
            }
            _ => subject.map_or(Ok(Verdict::Applied), |tag| self.cancel(tag, note))?,
        };

        if let Some(tag) = scope_tag {
            self.news.sequence_gaps += u64::from(event.follows_a_gap(&scope));
            let highest = scope.highest.max(event.sequence);
            self.set_scope_row(tag, ScopeRow { highest, ended: ends, current: scope.current })?;
        }
        if let Some(tag) = subject {
            let occurred_at = txn.occurred_at.max(event.occurred_at);
            self.set_txn_row(tag, TxnRow { occurred_at, ended: event.ending() })?;
        }
        Ok(verdict)
    }

    fn apply_snapshot(
        &mut self,
        tag: Tag,
        order: &Result<NewOrder, String>,
        scope: &mut ScopeRow<Tag>,
        note: String,
    ) -> Result<Verdict> {
        let id = self.id(tag)?;
        if self.has_gone_to_plc(id.as_ref())? {
            scope.current = scope.current.or(Some(tag));
            return Ok(Verdict::TooLate);
        }
        let mut job = Job::ordered(order.clone().map_err(StoreError::Invalid)?);
        // No word of the MES can tell whether a recovered job has run, so that hold stays.
        let keep_hold = |job: &mut Job, recovered: bool| {
            job.order.iter_mut().for_each(|order| order.held = recovered.then_some(Held::Recovered));
        };
        if let Some(Id::Open { key }) = id {
            let mut stored = self.job(key)?;
            if stored.job.order_digest() != job.order_digest() {
                keep_hold(&mut job, stored.job.held() == Some(&Held::Recovered));
                self.unshelve(&stored);
                stored.job = job;
                self.record(stored, Step::Updated, Some(note.clone()), None)?;
            }
        } else {
            self.require_capacity()?;
            keep_hold(&mut job, matches!(&id, Some(Id::Finished(finished)) if finished.recovered));
            self.add(job, if id.is_some() { Step::Reopened } else { Step::Received }, Some(note.clone()), None)?;
        }
        if let Some(replaced) = scope.current.replace(tag).filter(|current| *current != tag) {
            self.cancel(replaced, format!("replaced by {note}"))?;
        }
        Ok(Verdict::Applied)
    }

    fn cancel(&mut self, tag: Tag, note: String) -> Result<Verdict> {
        let id = self.id(tag)?;
        if self.has_gone_to_plc(id.as_ref())? {
            return Ok(Verdict::TooLate);
        }
        if let Some(Id::Open { key }) = id {
            let mut stored = self.job(key)?;
            stored.job.order.iter_mut().for_each(|order| order.cancelled = true);
            self.record(stored, Step::Cancelled, Some(note), None)?;
        }
        Ok(Verdict::Applied)
    }

    fn has_gone_to_plc(&self, id: Option<&Id>) -> Result<bool> {
        Ok(match id {
            None => false,
            Some(Id::Finished(finished)) => finished.result.is_some(),
            Some(Id::Open { key }) => self.job(*key)?.job.has_gone_to_plc(),
        })
    }
}
