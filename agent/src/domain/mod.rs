//! The rules, free of disks, sockets and tasks.

pub mod answer;
pub mod retry;
