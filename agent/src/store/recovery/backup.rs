//! A backup: a folder with the store's records in one file, a copy of history, and the configuration.
//!
//! The records are read a few at a time while the agent works, so they are not of one moment. History is copied after
//! them and is newer than all; a restore replays it. Since a backup holds no sled files, no agent can be started on it
//! by mistake and run its jobs again.

use std::collections::BTreeSet;
use std::fs::{DirBuilder, File};
use std::io::{BufWriter, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::staging::{Unreadable, copy_file, copy_folder};
use crate::store::disk::Disk;
use crate::store::files::{self, failing};
use crate::store::pieces::Record;
use crate::store::queue::Lane;
use crate::store::{Pending, Result, Store, StoreError, engine, history};

pub const RECORDS_FILE: &str = "records";
const PAGE_RECORDS: usize = 32;

pub fn is_backup(dir: &Path) -> bool {
    dir.join(RECORDS_FILE).exists()
}

fn page(disk: &mut Disk, from: &[u8]) -> Result<Vec<u8>> {
    let encode = |bytes, record: &Record| postcard::to_extend(record, bytes);
    let page = disk.records_from(from, PAGE_RECORDS)?.iter().try_fold(Vec::new(), encode);
    page.map_err(|error| StoreError::Failing(format!("a record cannot be encoded: {error}")))
}

/// The records in a page, or in a file of pages, up to the first that is garbled.
pub fn records_in(mut bytes: &[u8]) -> impl Iterator<Item = Result<Record>> {
    std::iter::from_fn(move || {
        let taken = postcard::take_from_bytes(Some(std::mem::take(&mut bytes)).filter(|rest| !rest.is_empty())?);
        let garbled = |_| StoreError::Damaged("the backup's records are garbled".into());
        Some(taken.map_err(garbled).map(|(record, rest)| {
            bytes = rest;
            record
        }))
    })
}

impl Store {
    /// A few records from this key on, for `Backup::write_records`. Empty at the end.
    pub fn backup_page(&self, from: Vec<u8>) -> Pending<Vec<u8>> {
        self.call(Lane::Rest, move |state| page(&mut state.disk, &from))
    }
}

pub struct Backup {
    dir: PathBuf,
}

impl Backup {
    pub fn begin(dir: &Path) -> Result<Self> {
        if !files::list(dir)?.is_empty() {
            return Err(StoreError::Invalid(format!("{} is not empty; name a new folder", dir.display())));
        }
        DirBuilder::new().recursive(true).mode(0o700).create(dir).map_err(failing(dir))?;
        Ok(Self { dir: dir.to_owned() })
    }

    /// Writes the records that `next_page` gives, as `Store::backup_page` does, and counts them.
    pub fn write_records<E: From<StoreError>>(
        &self,
        mut next_page: impl FnMut(&[u8]) -> Result<Vec<u8>, E>,
    ) -> Result<u64, E> {
        let path = self.dir.join(RECORDS_FILE);
        let mut file = BufWriter::new(File::create(&path).map_err(failing(&path))?);
        let (mut from, mut count) = (Vec::new(), 0);
        loop {
            let page = next_page(&from)?;
            if page.is_empty() {
                file.flush().and_then(|()| file.get_ref().sync_all()).map_err(failing(&path))?;
                return Ok(count);
            }
            for record in records_in(&page) {
                // Past the record's first piece. Its other pieces begin no record, and are passed over.
                (from, count) = ([&record?.key[..], &[0, 1]].concat(), count + 1);
            }
            file.write_all(&page).map_err(failing(&path))?;
        }
    }

    /// The same from a stopped agent's store. It opens a copy, since opening writes.
    pub fn write_records_of_stopped(&self, data_dir: &Path) -> Result<u64> {
        let copy = self.dir.join("reading");
        copy_folder(&files::store_dir(data_dir), &copy, Unreadable::Fail)?;
        let count = engine::outlive_panic(|| {
            let mut disk = Disk::open(&copy, |_| Ok(()))?;
            self.write_records(|from| page(&mut disk, from))
        });
        files::remove_folder(&copy)?;
        count
    }

    /// Adds history and these files. The format file comes last, and marks the backup as whole.
    pub fn finish(self, data_dir: &Path, configuration: &[&Path]) -> Result<()> {
        copy_folder(&history::dir(data_dir), &history::dir(&self.dir), Unreadable::Fail)?;
        let folder = self.dir.join("config");
        std::fs::create_dir(&folder).map_err(failing(&folder))?;
        for (index, file) in configuration.iter().collect::<BTreeSet<_>>().into_iter().enumerate() {
            let name = file.file_name().unwrap_or_default();
            let is_taken = folder.join(name).exists();
            let name = if is_taken { format!("{index}-{}", name.display()).into() } else { name.to_owned() };
            copy_file(file, &folder.join(name), Unreadable::Fail)?;
        }
        files::sync(&folder)?;
        files::write_format(&self.dir)?;
        files::sync_path_to(&self.dir)
    }
}
