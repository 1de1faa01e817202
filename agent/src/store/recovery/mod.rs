//! The `store` commands: verify, backup, and the rebuild behind salvage and restore.
//!
//! All but a backup through the running agent need the lock on the data folder.

mod backup;
mod findings;
mod rebuild;
mod staging;

use std::ops::ControlFlow;
use std::path::Path;

use serde::Serialize;

pub use backup::Backup;
pub use rebuild::{Rebuilt, rebuild};
pub use staging::Staged;

use super::history::{self, Found};
use super::{Result, StoreError, files, open};

#[derive(Debug, Default, Serialize)]
pub struct Verified {
    /// None if sled's contents are sound.
    pub store_damage: Option<String>,
    pub open_jobs: u64,
    pub unsent_results: u64,
    pub history_lines: u64,
    /// Where each line is that fails its checksum, or is gone.
    pub damaged_lines: Vec<String>,
}

/// The agent's own check at start, and every line of history besides.
pub fn verify(data_dir: &Path) -> Result<Verified> {
    let mut verified = Verified::default();
    // A power cut may tear lines that sled still has. They are written again at the next start.
    let (mut archived, mut lost_lines) = (u64::MAX, 0);
    files::refuse_newer_format(&files::store_dir(data_dir))?;
    match open::check(data_dir) {
        Err(StoreError::Damaged(why)) => verified.store_damage = Some(why),
        checked => {
            let checked = checked?;
            (archived, lost_lines) = (checked.disk.meta.archived, checked.lost_lines);
            for counts in checked.stations.values().map(|station| station.counts()) {
                verified.open_jobs += counts.jobs();
                verified.unsent_results += counts.backlog();
            }
        }
    }
    let mut next_line = 1;
    history::scan(data_dir, |found| {
        match found {
            Found::Line(line) => (verified.history_lines, next_line) = (verified.history_lines + 1, line.n + 1),
            Found::Damaged { file, offset } if next_line < archived => {
                verified.damaged_lines.push(format!("{}, at byte {offset}", file.display()));
            }
            _ => {}
        }
        ControlFlow::Continue(())
    })?;
    if lost_lines > verified.damaged_lines.len() as u64 {
        verified
            .damaged_lines
            .push(format!("{}, whose last {lost_lines} line(s) are gone", history::dir(data_dir).display()));
    }
    Ok(verified)
}
