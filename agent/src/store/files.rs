//! The files that we keep beside sled's, and the syncs that sled leaves out.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::{Result, StoreError};

/// The version of everything under the data folder. A later version's store is never opened, since opening writes.
pub const FORMAT: u64 = 1;
const BALLAST_BYTES: u32 = 4 << 20;

pub fn store_dir(data_dir: &Path) -> PathBuf {
    data_dir.join("store")
}

/// Names the file in an error of the disk.
pub fn failing(path: &Path) -> impl Fn(io::Error) -> StoreError + '_ {
    move |error| StoreError::Failing(format!("{}: {error}", path.display()))
}

/// A number and its CRC as text of a fixed length.
pub fn sealed(number: u64) -> String {
    format!("{number:020} {:08x}\n", crc32fast::hash(&number.to_be_bytes()))
}

/// None if the file is missing or fails its check.
fn read_sealed(path: &Path) -> Result<Option<u64>> {
    let text = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => String::from_utf8_lossy(&read.map_err(failing(path))?).into_owned(),
    };
    Ok(text.get(..20).and_then(|digits| digits.parse().ok()).filter(|number| sealed(*number) == text))
}

pub fn write_format(dir: &Path) -> Result<()> {
    write_synced(&dir.join("format"), sealed(FORMAT).as_bytes())
}

pub fn refuse_newer_format(dir: &Path) -> Result<()> {
    match read_sealed(&dir.join("format")) {
        Ok(Some(format)) if format > FORMAT => Err(StoreError::TooNew(format!(
            "{} has format {format}, and this cell-agent reads up to {FORMAT}; it was left untouched. Install the newer version again",
            dir.display()
        ))),
        _ => Ok(()),
    }
}

pub fn require_format(dir: &Path) -> Result<()> {
    refuse_newer_format(dir)?;
    let path = dir.join("format");
    read_sealed(&path)?
        .map(drop)
        .ok_or_else(|| StoreError::Damaged(format!("{} is missing or garbled", path.display())))
}

/// The number of the latest durable commit, kept outside sled to show when sled has rolled back.
///
/// It is written after that commit's sync and never synced itself, so a power cut can only make it too low.
pub struct Mark(File);

impl Mark {
    pub fn read(dir: &Path) -> Result<Option<u64>> {
        read_sealed(&dir.join("mark"))
    }

    pub fn open(dir: &Path) -> Result<Self> {
        let path = dir.join("mark");
        File::options().write(true).create(true).truncate(false).open(&path).map(Self).map_err(failing(&path))
    }

    pub fn set(&self, commit: u64) -> io::Result<()> {
        self.0.write_all_at(sealed(commit).as_bytes(), 0)
    }
}

/// Sets space aside, because sled cannot even open on a full disk.
pub fn lay_ballast(dir: &Path) -> io::Result<()> {
    let file = File::options().write(true).create(true).truncate(false).open(dir.join("ballast"))?;
    if file.metadata()?.len() < u64::from(BALLAST_BYTES) {
        nix::fcntl::posix_fallocate(&file, 0, BALLAST_BYTES as nix::libc::off_t)?;
    }
    Ok(())
}

pub fn drop_ballast(dir: &Path) {
    // It may be gone already, or the disk may be read-only. Neither leaves anything to do.
    let _ = fs::remove_file(dir.join("ballast"));
}

pub fn write_synced(path: &Path, bytes: &[u8]) -> Result<()> {
    File::create(path).and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all())).map_err(failing(path))
}

pub fn remove_folder(dir: &Path) -> Result<()> {
    if dir.exists() { fs::remove_dir_all(dir).map_err(failing(dir)) } else { Ok(()) }
}

/// Syncs a file or a folder.
pub fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).map_err(failing(path))
}

/// Syncs a folder and those above it, so that the path to it survives a power cut.
pub fn sync_path_to(dir: &Path) -> Result<()> {
    sync(dir)?;
    let dir = dir.canonicalize().map_err(failing(dir))?;
    // A folder above may be unreadable to the service, or on a read-only root. We did not make such a one.
    dir.ancestors().skip(1).for_each(|parent| drop(sync(parent)));
    Ok(())
}

/// The paths in a folder, in order. A missing folder has none.
pub fn list(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(failing(dir))?,
    };
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>().map_err(failing(dir))?;
    paths.sort();
    Ok(paths)
}
