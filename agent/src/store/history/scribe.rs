//! The thread that logs each step and writes it to history, away from the path of an ack.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{Appender, Segment};
use crate::domain::{Entry, Job, Step};
use crate::store::{Result, StoreError};

const SYNC_AFTER: Duration = Duration::from_secs(3);
const AGE_CHECK: Duration = Duration::from_secs(3600);
/// Commits that may wait here. Past that the writer waits too, and memory stays bounded.
const BACKLOG: usize = 4096;
const RECENT_RESULTS: usize = 8;

enum Message {
    Committed { entries: Vec<Entry>, durable: bool },
    Written(oneshot::Sender<()>),
    Prune(Vec<Segment>),
}

#[derive(Default)]
struct Shared {
    synced: AtomicU64,
    expired: Mutex<Vec<Segment>>,
    fault: OnceLock<StoreError>,
    recent: Mutex<VecDeque<Job>>,
}

impl Shared {
    fn keep_recent(&self, entry: &Entry) {
        let Some(job) = entry.job.as_ref().filter(|job| job.result.is_some()) else { return };
        let mut recent = self.recent.lock();
        if entry.step == Step::ResultQueued {
            recent.truncate(RECENT_RESULTS - 1);
            recent.push_front(job.clone());
        } else if let Some(known) = recent.iter_mut().find(|known| known.txn_id == job.txn_id) {
            known.clone_from(job);
        }
    }
}

pub struct Scribe {
    running: Option<(mpsc::SyncSender<Message>, JoinHandle<()>)>,
    shared: Arc<Shared>,
}

impl Scribe {
    /// History is synced up to, but without, `next_line`.
    pub fn start(appender: Appender, next_line: u64) -> Result<Self> {
        let (sender, inbox) = mpsc::sync_channel(BACKLOG);
        let shared = Arc::new(Shared { synced: next_line.into(), ..Shared::default() });
        let theirs = shared.clone();
        let work = move || {
            if let Err(error) = write(appender, &inbox, &theirs) {
                theirs.fault.get_or_init(|| error);
            }
        };
        let thread = std::thread::Builder::new().name("history".into()).spawn(work);
        let thread = thread.map_err(|error| StoreError::Failing(format!("history's thread cannot start: {error}")))?;
        Ok(Self { running: Some((sender, thread)), shared })
    }

    pub fn hand_over(&self, entries: Vec<Entry>, durable: bool) {
        self.send(Message::Committed { entries, durable });
    }

    /// Answers once all durable lines handed over so far can be read.
    pub fn written(&self) -> oneshot::Receiver<()> {
        let (reply, written) = oneshot::channel();
        self.send(Message::Written(reply));
        written
    }

    /// Lines below this would survive a power cut.
    pub fn synced(&self) -> u64 {
        self.shared.synced.load(Ordering::Acquire)
    }

    /// The latest results as their latest steps left them, newest first.
    pub fn recent(&self) -> Vec<Job> {
        self.shared.recent.lock().iter().cloned().collect()
    }

    /// The expired files whose next file begins below this line.
    pub fn take_expired(&self, below: u64) -> Vec<Segment> {
        let mut expired = self.shared.expired.lock();
        expired.extract_if(.., |segment| segment.lines.end < below).collect()
    }

    pub fn prune(&self, segments: Vec<Segment>) {
        self.send(Message::Prune(segments));
    }

    pub fn check(&self) -> Result<()> {
        self.shared.fault.get().cloned().map_or(Ok(()), Err)
    }

    /// Writes and syncs what is left.
    pub fn finish(&mut self) -> Result<()> {
        if let Some((sender, thread)) = self.running.take() {
            drop(sender);
            let _ = thread.join();
        }
        self.check()
    }

    fn send(&self, message: Message) {
        // The thread ends early only with a fault, which `check` reports.
        let _ = self.running.as_ref().map(|(sender, _)| sender.send(message));
    }
}

impl Drop for Scribe {
    /// The next opening cuts the files back, and must not meet this thread there.
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

fn write(mut appender: Appender, inbox: &Receiver<Message>, shared: &Shared) -> Result<()> {
    let post_expired = |appender: &Appender| appender.expired().map(|expired| *shared.expired.lock() = expired);
    post_expired(&appender)?;
    // Lines wait here until their commit is durable: history must never be ahead of sled.
    let mut waiting = Vec::new();
    let (mut next_line, mut sync_at) = (0, None::<Instant>);
    loop {
        let message = inbox.recv_timeout(sync_at.map_or(AGE_CHECK, |at| at.saturating_duration_since(Instant::now())));
        match message {
            Ok(Message::Committed { entries, durable }) => {
                entries.iter().for_each(log);
                entries.iter().for_each(|entry| shared.keep_recent(entry));
                waiting.extend(entries);
                if durable {
                    for entry in waiting.drain(..) {
                        if appender.append(&entry)? {
                            post_expired(&appender)?;
                        }
                        next_line = entry.n + 1;
                        sync_at.get_or_insert_with(|| Instant::now() + SYNC_AFTER);
                    }
                    appender.flush()?;
                }
            }
            Ok(Message::Written(reply)) => drop(reply.send(())),
            Ok(Message::Prune(segments)) => {
                segments.iter().filter(|segment| segment.path.exists()).try_for_each(Segment::remove)?;
            }
            Err(RecvTimeoutError::Timeout) if sync_at.is_none() => post_expired(&appender)?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return appender.sync(),
        }
        if sync_at.take_if(|at| *at <= Instant::now()).is_some() {
            appender.sync()?;
            shared.synced.store(next_line, Ordering::Release);
        }
    }
}

fn log(entry: &Entry) {
    let (by, reason) = entry.person.as_ref().map(|person| (person.by.as_str(), person.reason.as_str())).unzip();
    let note = entry.note.as_deref();
    let Some(job) = &entry.job else { return tracing::info!(note, by, reason, "{}", entry.step) };
    let (txn_id, serial_no, station) = (job.txn_id.as_str(), job.serial_no.as_str(), job.station.as_str());
    let result = job.result.as_ref().filter(|_| entry.step == Step::ResultQueued).map(|it| it.result.as_str());
    let mes_record_id = job.mes_record_id();
    let (status, step) = (job.status.to_string(), entry.step.to_string());
    let flag = if status.eq_ignore_ascii_case(&step) { String::new() } else { format!(" ({step})") };
    tracing::info!(txn_id, serial_no, station, result, mes_record_id, note, by, reason, "{txn_id} {status}{flag}");
}
