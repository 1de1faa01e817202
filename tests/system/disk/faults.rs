//! A disk that is full, read-only or failing: the PLC waits, the reason is shown, and nobody has to help afterwards.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use super::drive::Loss;
use super::line::{Line, WELDER};
use crate::support::{Signal, wait_until};

const BELOW_MIN_FREE: &str = "store full: the disk has less free space than store.min_free";

/// A running line with a backlog, since its MES is away.
fn line_with_backlog(min_free: &str) -> Line {
    let mut line = Line::new(min_free);
    line.cell.mes.unplug().unwrap();
    line.cell.restart();
    produce(&line);
    line
}

/// Returns when each PLC station has had some more results acknowledged.
fn produce(line: &Line) {
    let before = line.released();
    let has_produced = || line.released().iter().zip(before).all(|(now, before)| *now >= before + 3);
    line.while_busy(|| wait_until("results to be acknowledged", has_produced));
}

fn others_file(line: &Line) -> PathBuf {
    line.volume.path().join("runaway.log")
}

/// Another program takes all the room but this much.
fn fill(line: &Line, leave: u64) {
    let mut file = File::options().append(true).create(true).open(others_file(line)).unwrap();
    for chunk in [vec![1; 1 << 20], vec![1; 4096]] {
        let error = std::iter::repeat_with(|| file.write_all(&chunk)).find_map(Result::err).unwrap();
        assert_eq!(error.kind(), ErrorKind::StorageFull);
    }
    file.set_len(file.metadata().unwrap().len() - leave).unwrap();
}

#[track_caller]
fn wait_for_reason(line: &Line, reason: &str) {
    wait_until(&format!("{reason:?} on /readyz"), || line.reasons().contains(reason));
}

/// The agent says that it cannot store, refuses work, and leaves a result waiting in the PLC.
#[track_caller]
fn assert_line_waits(line: &Line) {
    let plc = &line.cell.plc;
    assert_eq!((line.order(), line.post()), (Some(503), Some(503)));
    // An ack that was earned before the fault may still be on its way.
    wait_until("a result to wait through 100 polls", || {
        let (released, reads) = (plc.tally(WELDER).released, plc.traffic().reads);
        let was_waiting = plc.with(WELDER, |program, _| program.is_waiting());
        wait_until("the agent to poll", || plc.traffic().reads >= reads + 100);
        was_waiting && plc.tally(WELDER).released == released
    });
    assert_eq!(line.cell.get("/healthz").status, 200);
}

/// The same process takes up work again, and what it acknowledged before, during and after the fault is on the drive.
fn assert_recovers(mut line: Line) {
    wait_until("the agent to be ready", || line.reasons().is_empty());
    produce(&line);
    assert_survives_a_reboot(&mut line);
}

fn assert_survives_a_reboot(line: &mut Line) {
    line.cut(Loss::All, &mut fastrand::Rng::new());
    line.boot();
    line.cell.restart();
    assert_eq!(line.reasons(), "");
    line.settle();
}

#[test]
fn below_min_free_the_plc_waits_and_the_backlog_drains() {
    let line = line_with_backlog("16MiB");
    fill(&line, 12 << 20);
    wait_for_reason(&line, BELOW_MIN_FREE);
    assert_line_waits(&line);
    assert_backlog_drains(&line);
    assert!(line.reasons().contains(BELOW_MIN_FREE));
    fs::remove_file(others_file(&line)).unwrap();
    assert_recovers(line);
}

fn assert_backlog_drains(line: &Line) {
    line.cell.mes.plug_in().unwrap();
    let from_plc = || line.cell.mes.records().iter().filter(|record| record.body["station"] != "tester").count();
    wait_until("the backlog to drain", || from_plc() as u64 >= line.released().iter().sum());
}

#[test]
fn on_a_disk_filled_to_the_last_byte_the_ballast_lets_the_backlog_drain() {
    let line = line_with_backlog("16MiB");
    // Or the agent could give the ballast back while the other program still takes all that there is.
    line.cell.agent.signal(Signal::SIGSTOP).unwrap();
    fill(&line, 0);
    line.cell.agent.signal(Signal::SIGCONT).unwrap();
    wait_for_reason(&line, BELOW_MIN_FREE);
    assert_line_waits(&line);
    assert_backlog_drains(&line);
    fs::remove_file(others_file(&line)).unwrap();
    assert_recovers(line);
}

#[test]
fn with_no_min_free_sled_meets_the_full_disk_and_recovers() {
    let line = line_with_backlog("0B");
    // The other program also takes the ballast, and all that sled gives back. What it leaves is too little for a post.
    line.while_busy(|| {
        wait_until("sled to run out of room", || {
            fill(&line, 16 << 10);
            line.cell.agent.log().contains("the disk says: No space left on device")
        });
    });
    wait_until("the disk to stay full", || {
        fill(&line, 0);
        !line.cell.agent.data_dir().join("store/ballast").exists() && !line.reasons().is_empty()
    });
    fs::remove_file(others_file(&line)).unwrap();
    assert_recovers(line);
}

#[test]
fn a_start_on_a_full_disk_waits_for_room() {
    let mut line = line_with_backlog("16MiB");
    line.cell.agent.kill();
    fs::remove_file(line.cell.agent.data_dir().join("store/ballast")).unwrap();
    fill(&line, 0);
    line.cell.restart();
    wait_for_reason(&line, "No space left on device");
    assert_line_waits(&line);
    fs::remove_file(others_file(&line)).unwrap();
    assert_recovers(line);
}

#[test]
fn the_first_start_on_a_full_disk_waits_for_room() {
    let mut line = Line::new("16MiB");
    fs::create_dir_all(line.cell.agent.data_dir()).unwrap();
    fill(&line, 0);
    line.cell.restart();
    wait_for_reason(&line, "No space left on device");
    assert_eq!((line.order(), line.released()), (Some(503), [0, 0]));
    fs::remove_file(others_file(&line)).unwrap();
    assert_recovers(line);
}

#[test]
fn a_start_on_a_read_only_disk_waits_until_it_is_writable() {
    let mut line = line_with_backlog("1MiB");
    line.cell.agent.kill();
    line.volume.remount("ro");
    line.cell.restart();
    wait_for_reason(&line, "Read-only file system");
    assert_line_waits(&line);
    line.volume.remount("rw");
    wait_until("control.sock", || line.cell.cli(&["status", "--json"]).json()["cell"].is_string());
    assert_recovers(line);
}

#[test]
fn while_writes_fail_the_plc_waits_and_then_goes_on() {
    let line = line_with_backlog("1MiB");
    line.while_busy(|| {
        line.volume.fail_file_writes();
        wait_for_reason(&line, "Input/output error");
    });
    assert_line_waits(&line);
    wait_until("the alarm", || line.cell.cli(&["status", "--json"]).json()["alarms"][0]["kind"] == "store_failing");
    line.volume.mend();
    assert_recovers(line);
}

#[test]
fn when_ext4_turns_read_only_the_plc_waits_and_a_reboot_loses_nothing() {
    let mut line = line_with_backlog("1MiB");
    line.while_busy(|| {
        line.volume.fail_all_writes();
        wait_for_reason(&line, "store failing: ");
    });
    assert_line_waits(&line);
    assert_survives_a_reboot(&mut line);
}
