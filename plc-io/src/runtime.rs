//! An async runtime on a thread of its own.

use std::io;

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

/// The thread and its tasks end when this is dropped.
pub struct RuntimeThread {
    handle: Handle,
    _alive: oneshot::Sender<()>,
}

impl RuntimeThread {
    pub fn start(name: &str) -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (alive, dropped) = oneshot::channel();
        let thread = Self { handle: runtime.handle().clone(), _alive: alive };
        std::thread::Builder::new().name(name.into()).spawn(move || runtime.block_on(dropped))?;
        Ok(thread)
    }

    pub fn handle(&self) -> &Handle {
        &self.handle
    }
}
