//! One checked request at a time over Modbus/TCP, serial RTU or RTU-over-TCP.

mod backoff;
mod error;
mod line;
mod options;
mod piece;
mod serial;
mod url;
mod wire;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

pub use error::{Cause, LinkError};
pub use options::{UnitOptions, WriteFunction};
pub use piece::line_time;
pub use url::{HostPort, LinkUrl, Parity, Rs485, SerialLine, UrlError};

use crate::request::Request;
use crate::runtime::RuntimeThread;
use backoff::Backoff;
use line::Line;
use piece::Piece;

/// A call waits no longer than this for its unit's next try, so that the caller keeps making its rounds.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// One connection or serial line, which its units take in turn. It opens on the first call, and again when it must.
#[derive(Clone)]
pub struct Link(Arc<Shared>);

/// One device on a link. Cheap to clone.
#[derive(Clone)]
pub struct Unit {
    link: Arc<Shared>,
    options: UnitOptions,
}

struct Shared {
    url: LinkUrl,
    /// tokio's mutex serves its waiters in order, which is what makes the link fair.
    line: tokio::sync::Mutex<Line>,
    backoff: Mutex<Backoff>,
    /// Sending on a serial port blocks until the last bit is out, so each port has a thread.
    thread: Option<RuntimeThread>,
}

impl Link {
    /// Fails only if a serial line's thread cannot start.
    pub fn new(url: LinkUrl) -> io::Result<Self> {
        let thread = url.serial().map(|_| RuntimeThread::start("serial")).transpose()?;
        Ok(Self(Arc::new(Shared { line: Line::new(url.clone()).into(), url, backoff: Mutex::default(), thread })))
    }

    pub fn unit(&self, options: UnitOptions) -> Unit {
        Unit { link: Arc::clone(&self.0), options }
    }
}

impl Unit {
    /// Reads or writes, in as many frames as the device needs. A write is never repeated.
    ///
    /// After a failure other than a refusal the unit backs off: a call then first waits for the next try, or
    /// returns the last error again after a second. The call may be dropped at any point.
    pub async fn call(&self, request: &Request) -> Result<Vec<u16>, LinkError> {
        let pieces = piece::split(request, &self.options).map_err(|cause| self.error(String::new(), cause))?;
        self.wait_out_backoff().await?;
        let mut words = Vec::new();
        for piece in pieces {
            words.extend(match &self.link.thread {
                None => self.take_turn(&piece).await?,
                Some(thread) => {
                    let unit = self.clone();
                    let turn = thread.handle().spawn(async move { unit.take_turn(&piece).await });
                    turn.await.map_err(|_| self.error("sending".into(), Cause::Closed))??
                }
            });
        }
        Ok(words)
    }

    async fn wait_out_backoff(&self) -> Result<(), LinkError> {
        let Some(failing) = self.link.backoff.lock().failing(self.options.unit) else { return Ok(()) };
        let wake = failing.retry_at.min(Instant::now() + LONGEST_PAUSE);
        sleep_until(wake).await;
        if wake < failing.retry_at { Err(failing.error) } else { Ok(()) }
    }

    async fn take_turn(&self, piece: &Piece) -> Result<Vec<u16>, LinkError> {
        let mut line = self.link.line.lock().await;
        let began = Instant::now();
        // Stations on one unit queue up together; when the first finds it dead, the rest need not each wait for it.
        if let Some(failing) =
            self.link.backoff.lock().failing(self.options.unit).filter(|failing| began < failing.retry_at)
        {
            return Err(failing.error);
        }
        let outcome = line.call(piece, &self.options).await.map_err(|cause| self.error(piece.to_string(), cause));
        match &outcome {
            Err(error) if !error.is_refusal() => self.link.backoff.lock().failed(error.clone(), began.elapsed()),
            _ => self.link.backoff.lock().answered(self.options.unit),
        }
        outcome
    }

    fn error(&self, doing: String, cause: Cause) -> LinkError {
        LinkError { url: self.link.url.clone(), unit: self.options.unit, doing, cause }
    }
}
