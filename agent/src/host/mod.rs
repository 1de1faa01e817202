//! What the agent asks of the computer that it runs on: the disk, the clock, the journal and systemd.

mod clock;
mod folder;
pub mod log;
pub mod notify;

pub use clock::clock_synced;
pub use folder::{DirLock, LockError, Space, become_owner_of, disk_space, lock_dir};
