//! Ctrl-C as a flag, so that a run can clean up after itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};

use super::RUNTIME;

pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// From now on, SIGINT, SIGTERM and the SIGHUP of a dropped login no longer end the process.
    pub fn catch() -> Result<Self> {
        let _runtime = RUNTIME.enter();
        let flag = Arc::new(AtomicBool::new(false));
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
            let (mut signal, flag) = (signal(kind)?, flag.clone());
            tokio::spawn(async move {
                signal.recv().await;
                flag.store(true, Ordering::Relaxed);
            });
        }
        Ok(Self(flag))
    }

    pub fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
