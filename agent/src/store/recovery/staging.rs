//! A working copy of another box's data or of a backup, so that the original is only ever read.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{FileExt, MetadataExt, lchown};
use std::path::{Path, PathBuf};

use super::backup::{RECORDS_FILE, is_backup};
use crate::store::files::{self, failing};
use crate::store::{Result, StoreError, history};

const BLOCK_BYTES: usize = 4096;

/// The copy lies in the data folder, and is removed when this is dropped.
pub struct Staged {
    pub(super) dir: PathBuf,
    pub(super) origin: PathBuf,
}

impl Staged {
    /// Root calls this before it becomes the store's owner, who may not be allowed to read `from`.
    pub fn copy(from: &Path, data_dir: &Path) -> Result<Self> {
        let from = from.canonicalize().map_err(|error| StoreError::Invalid(format!("{}: {error}", from.display())))?;
        let (origin, store) = match from.parent().filter(|_| from.join("db").exists()) {
            Some(parent) => (parent.to_owned(), from.clone()),
            None => (from.clone(), files::store_dir(&from)),
        };
        if is_backup(&origin) {
            files::require_format(&origin).map_err(|error| match error {
                StoreError::Damaged(why) => StoreError::Invalid(format!("this backup is not whole: {why}")),
                other => other,
            })?;
        } else if !store.exists() && history::segments(&origin)?.is_empty() {
            let from = from.display();
            return Err(StoreError::Invalid(format!(
                "{from} has no store; name a backup, or a folder with store/ in it"
            )));
        }
        files::refuse_newer_format(&store)?;

        let staged = Self { dir: data_dir.join("incoming"), origin };
        files::remove_folder(&staged.dir)?;
        fs::create_dir(&staged.dir).map_err(failing(&staged.dir))?;
        copy_folder(&history::dir(&staged.origin), &history::dir(&staged.dir), Unreadable::Skip)?;
        if is_backup(&staged.origin) {
            copy_file(&staged.origin.join(RECORDS_FILE), &staged.dir.join(RECORDS_FILE), Unreadable::Skip)?;
        } else {
            copy_folder(&store, &files::store_dir(&staged.dir), Unreadable::Skip)?;
        }
        let owner = data_dir.metadata().map_err(failing(data_dir))?;
        if nix::unistd::Uid::effective().is_root() {
            give(&staged.dir, owner.uid(), owner.gid())?;
        }
        Ok(staged)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        // What cannot be removed now is removed by the next copy.
        let _ = files::remove_folder(&self.dir);
    }
}

fn give(path: &Path, user: u32, group: u32) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        files::list(path)?.iter().try_for_each(|inside| give(inside, user, group))?;
    }
    lchown(path, Some(user), Some(group)).map_err(failing(path))
}

/// What a copy does about a block that the disk cannot read.
#[derive(Clone, Copy)]
pub enum Unreadable {
    Skip,
    Fail,
}

/// Gives zeros for each block that the disk cannot read. Checksums then find the hole, and the rest is saved.
pub fn copy_readable(file: &Path, target: &mut impl Write) -> io::Result<()> {
    let original = fs::File::open(file)?;
    let (length, mut block) = (original.metadata()?.len(), [0; BLOCK_BYTES]);
    for offset in (0..length).step_by(BLOCK_BYTES) {
        let block = &mut block[..(length - offset).min(BLOCK_BYTES as u64) as usize];
        if original.read_exact_at(block, offset).is_err() {
            block.fill(0);
        }
        target.write_all(block)?;
    }
    target.flush()
}

pub fn copy_file(file: &Path, copy: &Path, unreadable: Unreadable) -> Result<()> {
    let mut target = BufWriter::with_capacity(64 << 10, fs::File::create(copy).map_err(failing(copy))?);
    let copied = match unreadable {
        Unreadable::Skip => copy_readable(file, &mut target),
        Unreadable::Fail => fs::File::open(file).and_then(|mut file| io::copy(&mut file, target.get_mut())).map(drop),
    };
    copied
        .and_then(|()| target.get_ref().sync_all())
        .map_err(|error| StoreError::Failing(format!("cannot copy {} to {}: {error}", file.display(), copy.display())))
}

/// Copies the files of a folder, but for the ballast and any that is pruned meanwhile.
pub fn copy_folder(from: &Path, to: &Path, unreadable: Unreadable) -> Result<()> {
    fs::create_dir_all(to).map_err(failing(to))?;
    for file in files::list(from)?.iter().filter(|file| file.is_file() && !file.ends_with("ballast")) {
        let copy = to.join(file.file_name().unwrap_or_default());
        copy_file(file, &copy, unreadable).or_else(|error| if file.exists() { Err(error) } else { Ok(()) })?;
    }
    files::sync(to)
}
