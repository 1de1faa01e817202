//! History: a checksummed line for each step of a job and each action of a person, in files under `history/`.
//!
//! It keeps closed work out of sled, serves trace and export, and is the second copy from which salvage rebuilds.
//! Reading it needs no lock and no running agent.

mod appender;
mod line;
mod names;
mod scribe;

use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

pub(super) use appender::Appender;
pub use line::{Line, lines};
pub use names::{NAME_KEYS, Names};
pub(super) use scribe::Scribe;

use super::{Result, files};
use crate::domain::Entry;

/// One file of history, named `<first line>-<running seconds at its creation>.log`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    pub path: PathBuf,
    /// From its first line up to the first of the next file.
    pub lines: Range<u64>,
    pub begun_secs: u64,
    pub bytes: u64,
}

impl Segment {
    fn remove(&self) -> Result<()> {
        Names::remove(&self.path);
        std::fs::remove_file(&self.path).map_err(files::failing(&self.path))
    }

    /// A file that has been pruned since it was listed reads as empty.
    pub fn read(&self) -> Result<Vec<u8>> {
        match std::fs::read(&self.path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Vec::new()),
            read => read.map_err(files::failing(&self.path)),
        }
    }
}

pub fn dir(data_dir: &Path) -> PathBuf {
    data_dir.join("history")
}

/// The files, oldest first.
pub fn segments(data_dir: &Path) -> Result<Vec<Segment>> {
    let parse = |path: PathBuf| {
        let (first, begun) = path.file_name()?.to_str()?.strip_suffix(".log")?.split_once('-')?;
        let (first, begun_secs, bytes) = (first.parse().ok()?, begun.parse().ok()?, path.metadata().ok()?.len());
        Some(Segment { path, lines: first..u64::MAX, begun_secs, bytes })
    };
    let mut segments: Vec<Segment> = files::list(&dir(data_dir))?.into_iter().filter_map(parse).collect();
    for index in 1..segments.len() {
        segments[index - 1].lines.end = segments[index].lines.start;
    }
    Ok(segments)
}

/// What `scan` shows its caller.
pub enum Found<'a> {
    /// A line that passes its checksum. Parse only those that you need: see `Line::json`.
    Line(Line<'a>),
    Damaged {
        file: &'a Path,
        offset: usize,
    },
    /// A file has been read to its end.
    Progress {
        done_bytes: u64,
        total_bytes: u64,
    },
}

/// Goes through all of history, oldest first, with one file in memory at a time.
pub fn scan(data_dir: &Path, mut visit: impl FnMut(Found<'_>) -> ControlFlow<()>) -> Result<()> {
    scan_chosen(data_dir, &mut (), |(), _| true, |(), found| visit(found))
}

/// The same, but passes over each file whose names `wanted` turns down.
pub fn scan_chosen<S>(
    data_dir: &Path,
    state: &mut S,
    wanted: impl Fn(&S, &Names) -> bool,
    mut visit: impl FnMut(&mut S, Found<'_>) -> ControlFlow<()>,
) -> Result<()> {
    let segments = segments(data_dir)?;
    let (total_bytes, mut done_bytes) = (segments.iter().map(|segment| segment.bytes).sum(), 0);
    for segment in &segments {
        let is_wanted = Names::read(&segment.path, segment.bytes).is_none_or(|names| wanted(state, &names));
        let bytes = if is_wanted { segment.read()? } else { Vec::new() };
        for line in lines(&bytes) {
            let found = match line {
                Ok(line) => Found::Line(line),
                // The agent may be writing the very last line now.
                Err(offset) if segment.lines.end == u64::MAX && line::is_unfinished(&bytes[offset..]) => continue,
                Err(offset) => Found::Damaged { file: &segment.path, offset },
            };
            if visit(state, found).is_break() {
                return Ok(());
            }
        }
        done_bytes += segment.bytes;
        if visit(state, Found::Progress { done_bytes, total_bytes }).is_break() {
            break;
        }
    }
    Ok(())
}

pub fn damage_message(lines: u64) -> String {
    format!(
        "{lines} line(s) of history are damaged or gone, and the rest is sound; `cell-agent store verify` lists them"
    )
}

pub(super) fn entry(data_dir: &Path, n: u64) -> Result<Option<Entry>> {
    let Some(segment) = segments(data_dir)?.into_iter().find(|segment| segment.lines.contains(&n)) else {
        return Ok(None);
    };
    Ok(lines(&segment.read()?).flatten().find(|line| line.n == n).and_then(|line| line.entry()))
}

/// The number of the last sound line, or 0.
pub(super) fn last_line(data_dir: &Path) -> Result<u64> {
    for segment in segments(data_dir)?.iter().rev() {
        if let Some(line) = lines(&segment.read()?).flatten().last() {
            return Ok(line.n);
        }
    }
    Ok(0)
}
