//! Power cuts that keep all but one sector of what was not yet synced.
//!
//! Such a hole is the worst case for sled's recovery, and a drive that loses sectors at random seldom makes one.

use std::cell::RefCell;
use std::path::Path;

use fastrand::Rng;

use crate::store::disk::Disk;
use crate::store::files;
use crate::store::record::{Key, kind, numbered};

const SECTOR: usize = 512;
const SEGMENT: usize = 128 << 10;

thread_local! {
    /// sled's file as each sync found it, while a test is watching.
    static IMAGES: RefCell<Option<Vec<Vec<u8>>>> = const { RefCell::new(None) };
}

pub fn before_sync(db: &Path) {
    IMAGES.with_borrow_mut(|images| images.iter_mut().for_each(|images| images.push(std::fs::read(db).unwrap())));
}

/// Runs `work`, which ends in one commit, and opens what a cut before each of its syncs could have left.
///
/// Returns how many bytes sled wrote.
fn cut_during(disk: &mut Disk, dir: &Path, work: impl FnOnce(&mut Disk)) -> usize {
    let (before, mut bytes_written) = (disk.meta.commit, 0);
    IMAGES.set(Some(vec![std::fs::read(dir.join("db")).unwrap()]));
    work(disk);
    disk.require_sync();
    disk.commit().unwrap();
    for pair in IMAGES.take().unwrap().windows(2) {
        let (mut synced, written) = (pair[0].clone(), &pair[1]);
        synced.resize(written.len().next_multiple_of(SECTOR), 0);
        let sector = |at: usize| at..written.len().min(at + SECTOR);
        let changed: Vec<usize> =
            (0..written.len()).step_by(SECTOR).filter(|at| synced[sector(*at)] != written[sector(*at)]).collect();
        bytes_written += changed.len() * SECTOR;
        // The first and the last that changed in each segment.
        let segments = changed.chunk_by(|one, other| one / SEGMENT == other / SEGMENT);
        for lost in segments.flat_map(|sectors| [sectors[0], sectors[sectors.len() - 1]]) {
            let mut torn = written.clone();
            torn[sector(lost)].copy_from_slice(&synced[sector(lost)]);
            let copy = tempfile::tempdir().unwrap();
            for file in files::list(dir).unwrap().iter().filter(|file| file.is_file() && !file.ends_with("db")) {
                std::fs::copy(file, copy.path().join(file.file_name().unwrap())).unwrap();
            }
            std::fs::write(copy.path().join("db"), torn).unwrap();
            let opened = Disk::open(copy.path(), |_| Ok(())).unwrap_or_else(|error| panic!("at {lost}: {error}"));
            assert!([before, before + 1].contains(&opened.meta.commit), "at {lost}: commit {}", opened.meta.commit);
        }
    }
    disk.set_mark().unwrap();
    bytes_written
}

fn key(number: u64) -> Key {
    numbered(kind::JOB, number)
}

fn text(rng: &mut Rng, bytes: usize) -> String {
    std::iter::repeat_with(|| rng.alphanumeric()).take(bytes).collect()
}

/// A store in which every leaf has 17 pieces, one more than sled allows. It splits each when it is next read.
fn with_overfull_leaves(dir: &Path, leaves: u64, rng: &mut Rng) -> Disk {
    let mut disk = Disk::create(dir, 1, 0).unwrap();
    let mut put_as_batch = |disk: &mut Disk, numbers: &[u64]| {
        numbers.iter().for_each(|number| disk.put(key(*number), &text(rng, 1000)).unwrap());
        disk.require_sync();
        disk.commit().unwrap();
        disk.records_from(&[], 0).unwrap();
    };
    // Keys that come in rising order leave 9 in each leaf.
    (0..leaves * 9).for_each(|number| put_as_batch(&mut disk, &[number / 9 * 100 + number % 9]));
    put_as_batch(&mut disk, &Vec::from_iter((0..leaves).flat_map(|leaf| (10..18).map(move |at| leaf * 100 + at))));
    disk
}

fn read_leaves(disk: &Disk, leaves: std::ops::Range<u64>) {
    leaves.for_each(|leaf| drop(disk.require::<String>(&key(leaf * 100)).unwrap()));
}

#[test]
fn a_hole_in_what_sled_wrote_during_a_long_read_is_no_damage() {
    let (dir, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(1));
    let mut disk = with_overfull_leaves(dir.path(), 40, &mut rng);
    let bytes_written = cut_during(&mut disk, dir.path(), |disk| {
        read_leaves(disk, 0..40);
        disk.put(key(u64::MAX), &0).unwrap();
    });
    assert!(bytes_written > 4 * SEGMENT, "the reads split too few leaves to show anything");
}

#[test]
fn a_hole_in_what_sled_wrote_during_the_reads_before_a_large_batch_is_no_damage() {
    let (dir, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(1));
    let mut disk = with_overfull_leaves(dir.path(), 12, &mut rng);
    // Each read writes an eighth of a segment or more, so one of these crosses into the next.
    for leaves in [0..3, 3..6, 6..9, 9..12] {
        cut_during(&mut disk, dir.path(), |disk| {
            read_leaves(disk, leaves.clone());
            disk.put(key(u64::MAX - leaves.end), &text(&mut rng, 100_000)).unwrap();
        });
    }
}

#[test]
fn a_hole_in_a_delta_costs_that_commit_alone() {
    let (dir, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(1));
    let mut disk = Disk::create(dir.path(), 1, 0).unwrap();
    for (number, bytes) in (0..).zip([100, 7000, 3000, 7000, 7000, 9000, 100]) {
        cut_during(&mut disk, dir.path(), |disk| disk.put(key(number), &text(&mut rng, bytes)).unwrap());
    }
}
