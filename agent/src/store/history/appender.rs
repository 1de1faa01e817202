//! Writes the files of history, and says which of them are past their age or the size limit.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use super::{Names, Segment, line};
use crate::domain::Entry;
use crate::host;
use crate::store::files::{self, failing};
use crate::store::state::RunningClock;
use crate::store::{Result, Settings, StoreError};

/// A file is read whole, so this bounds the memory of every reader.
const SEGMENT_BYTES: u64 = 2 << 20;

struct Current {
    path: PathBuf,
    file: BufWriter<File>,
    bytes: u64,
}

pub struct Appender {
    settings: Arc<Settings>,
    clock: RunningClock,
    current: Option<Current>,
    /// `history.max_size`, but never so much that history alone could fill the disk.
    max_bytes: u64,
}

impl Appender {
    /// Cuts history back to the lines below `archived`, and counts the damaged ones near its end.
    ///
    /// Later lines may be torn by a power cut. sled still has them all, and the caller appends them again.
    pub fn resume(settings: &Arc<Settings>, clock: RunningClock, archived: u64) -> Result<(Self, u64)> {
        let dir = super::dir(&settings.data_dir);
        fs::create_dir_all(&dir).map_err(failing(&dir))?;
        let mut segments = super::segments(&settings.data_dir)?;
        while let Some(segment) = segments.pop_if(|segment| segment.lines.start >= archived) {
            segment.remove()?;
        }
        let (current, damaged) = match segments.pop() {
            Some(segment) => cut_back(segment, archived).map(|(current, damaged)| (Some(current), damaged))?,
            None => (None, 0),
        };
        files::sync_path_to(&dir)?;
        let max_bytes = settings.history_max_size.min(host::disk_space(&dir).map_err(failing(&dir))?.total / 2);
        Ok((Self { settings: settings.clone(), clock, current, max_bytes }, damaged))
    }

    /// True if the line began a new file.
    pub fn append(&mut self, entry: &Entry) -> Result<bool> {
        let line = line::encode(entry).map_err(|error| StoreError::Failing(format!("history line: {error}")))?;
        let limit = SEGMENT_BYTES.min(self.max_bytes / 8);
        let (mut current, is_new) = match self.current.take_if(|current| current.bytes < limit) {
            Some(current) => (current, false),
            None => (self.begin_file(entry.n)?, true),
        };
        current.file.write_all(&line).map_err(failing(&current.path))?;
        current.bytes += line.len() as u64;
        self.current = Some(current);
        Ok(is_new)
    }

    /// Hands the lines to the kernel, where readers see them and a kill does not lose them.
    pub fn flush(&mut self) -> Result<()> {
        self.current.as_mut().map_or(Ok(()), |current| current.file.flush().map_err(failing(&current.path)))
    }

    pub fn sync(&mut self) -> Result<()> {
        self.flush()?;
        self.current
            .as_ref()
            .map_or(Ok(()), |current| current.file.get_ref().sync_data().map_err(failing(&current.path)))
    }

    /// The files that may go, unless they hold an open job. Age is running time, so a wrong clock prunes nothing.
    pub fn expired(&self) -> Result<Vec<Segment>> {
        let segments = super::segments(&self.settings.data_dir)?;
        let mut bytes: u64 = segments.iter().map(|segment| segment.bytes).sum();
        let mut expired = Vec::new();
        for (segment, next) in segments.iter().zip(segments.iter().skip(1)) {
            let age = self.clock.secs().saturating_sub(next.begun_secs);
            if bytes > self.max_bytes || age > self.settings.history_max_age.as_secs() {
                bytes -= segment.bytes;
                expired.push(segment.clone());
            }
        }
        Ok(expired)
    }

    fn begin_file(&mut self, first_line: u64) -> Result<Current> {
        self.sync()?;
        // Without its names a file is only slower to search.
        let _ = self.current.as_ref().map(|full| Names::write(&full.path));
        let dir = super::dir(&self.settings.data_dir);
        let path = dir.join(format!("{first_line:012}-{}.log", self.clock.secs()));
        let file = File::create(&path).map_err(failing(&path))?;
        files::sync(&dir)?;
        Ok(Current { path, file: BufWriter::with_capacity(32 << 10, file), bytes: 0 })
    }
}

fn cut_back(segment: Segment, archived: u64) -> Result<(Current, u64)> {
    let bytes = segment.read()?;
    let (mut keep, mut damaged) = (bytes.len(), 0);
    // A damaged stretch stands for one line, so that a flipped bit in a synced line is kept as evidence.
    let mut next_n = segment.lines.start;
    for line in line::lines(&bytes) {
        let (n, offset) = line.map_or_else(|offset| (next_n, offset), |line| (line.n, line.offset));
        if n >= archived {
            keep = offset;
            break;
        }
        damaged += u64::from(line.is_err());
        next_n = n + 1;
    }
    let path = segment.path;
    let file = File::options().append(true).open(&path).map_err(failing(&path))?;
    if keep < bytes.len() {
        file.set_len(keep as u64).map_err(failing(&path))?;
    }
    Ok((Current { path, file: BufWriter::with_capacity(32 << 10, file), bytes: keep as u64 }, damaged))
}
