//! One flipped bit anywhere in the data folder: every result arrives unchanged, or the damage is reported and salvaged.
//!
//! `CELL_AGENT_FLIPS` sets the number of flips.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

const CLOSED: usize = 20;
const UNSENT: usize = 40;

fn files_under(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = ["store", "history"].into_iter().flat_map(|part| fs::read_dir(dir.join(part)).unwrap());
    let paths = paths.map(|entry| entry.unwrap().path()).filter(|path| path.is_file() && !path.ends_with("ballast"));
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

fn lay_out(dir: &Path, files: &BTreeMap<PathBuf, Vec<u8>>) {
    fs::remove_dir_all(dir).unwrap();
    for part in ["store/blobs", "history"] {
        fs::create_dir_all(dir.join(part)).unwrap();
    }
    files.iter().for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
}

/// Results before and after sled's snapshot, some closed, with the last ones just before a kill.
fn killed_with_a_backlog() -> (Cell, BTreeMap<String, Value>) {
    let mut cell = Cell::builder().station("link = 'inbound'").start();
    let mut unsent = BTreeMap::new();
    for number in 0..CLOSED + UNSENT {
        let (txn_id, values) = (format!("T{number}"), json!({ "number": number, "note": "x".repeat(number * 30) }));
        if number == CLOSED {
            cell.wait_for_status(&format!("T{}", CLOSED - 1), "CLOSED");
            cell.mes.down();
        } else if number == CLOSED + UNSENT / 2 {
            cell.restart();
        }
        cell.order(&txn_id);
        let result = json!({ "txn_id": txn_id, "result": "OK", "values": values });
        assert_eq!(cell.post("/api/job-results", &result).status, 200);
        unsent.extend((number >= CLOSED).then_some((txn_id, values)));
    }
    // History is written just after the answer. A flip within those microseconds would be a second fault.
    let last = format!("\"number\":{}", CLOSED + UNSENT - 1);
    let has_last = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).contains(&last);
    let in_history =
        |(path, bytes): (&PathBuf, &Vec<u8>)| path.extension().is_some_and(|it| it == "log") && has_last(bytes);
    wait_until("the last result in history", || files_under(&cell.agent.data_dir()).iter().any(in_history));
    cell.agent.kill();
    cell.mes.up();
    (cell, unsent)
}

#[test]
fn no_flipped_bit_loses_a_result_in_silence() {
    let flips = std::env::var("CELL_AGENT_FLIPS").map_or(20, |flips| flips.parse().unwrap());
    let (mut cell, unsent) = killed_with_a_backlog();
    let dir = cell.agent.data_dir();
    let sound = files_under(&dir);
    let mut random = fastrand::Rng::with_seed(7);
    let (mut first_bodies, mut salvaged) = (BTreeMap::new(), 0);
    for flip in 0..flips {
        let mut files = sound.clone();
        // Three in four go to sled's log, and to bytes that are in use: most of the rest is padding.
        let path = if flip % 4 == 3 { random.choice(sound.keys()).unwrap().clone() } else { dir.join("store/db") };
        let bytes = files.get_mut(&path).unwrap();
        let used: Vec<usize> = (0..bytes.len()).filter(|at| bytes[*at] > 0).collect();
        let (at, bit) = (*random.choice(&used).unwrap(), random.u8(..8));
        bytes[at] ^= 1 << bit;
        let what = format!("flip {flip}: bit {bit} of byte {at} in {}", path.display());
        lay_out(&dir, &files);

        let earlier = cell.mes.requests().len();
        cell.restart();
        let ready = cell.get("/readyz");
        if ready.status != 200 {
            assert!(ready.body.contains("store damaged"), "{what}: {}", ready.body);
            cell.agent.kill();
            let salvage = cell.cli(&["store", "salvage"]);
            assert_eq!(salvage.code, Some(0), "{what}: {}", salvage.stderr);
            salvaged += 1;
            cell.restart();
        }
        let sent = wait_for(&format!("every result after {what}"), || {
            let bodies = cell.mes.requests().into_iter().skip(earlier).map(|request| request.json);
            let sent: BTreeMap<_, _> = bodies.map(|body| (body["txn_id"].as_str().unwrap().to_owned(), body)).collect();
            unsent.keys().all(|txn_id| sent.contains_key(txn_id)).then_some(sent)
        });
        cell.agent.kill();
        for (txn_id, values) in &unsent {
            assert_eq!(&sent[txn_id]["values"], values, "{what}");
            assert_eq!(&sent[txn_id], first_bodies.entry(txn_id).or_insert_with(|| sent[txn_id].clone()), "{what}");
        }
    }
    println!("{flips} flips: {salvaged} reported and salvaged, {} without harm", flips - salvaged);
    assert!(salvaged > 0, "no flip did any harm, so this proves nothing");
}

#[test]
fn a_flipped_bit_in_history_costs_one_line_and_is_reported() {
    let mut cell = Cell::start();
    for txn_id in ["T1", "T2"] {
        cell.order(txn_id);
        cell.wait_for_status(txn_id, "CLOSED");
    }
    // Until a line has left sled, the next start would simply write it again. What stays is the store's own record,
    // the station's, and the two ids.
    let backup = cell.agent.folder().join("backup");
    wait_until("history to leave sled", || {
        let _ = fs::remove_dir_all(&backup);
        cell.cli(&["store", "backup", backup.to_str().unwrap(), "--json"]).json()["records"] == 4
    });
    cell.agent.stop().unwrap();
    let whole = cell.cli(&["store", "verify", "--json"]).json()["history_lines"].as_u64().unwrap();
    let (path, mut bytes) = files_under(&cell.agent.data_dir()).pop_first().unwrap();
    bytes[30] ^= 4;
    fs::write(&path, bytes).unwrap();

    let verify = cell.cli(&["store", "verify", "--json"]);
    assert_eq!((verify.code, &verify.json()["history_lines"]), (Some(1), &json!(whole - 1)));
    assert_eq!(verify.json()["damaged_lines"], json!([format!("{}, at byte 0", path.display())]));
    cell.restart();
    cell.wait_for_log("history_damaged");
    assert_eq!((cell.get("/readyz").status, cell.job("T1")["status"].clone()), (200, json!("CLOSED")));
}
