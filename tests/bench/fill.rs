//! Fills a stopped agent's store through the store's own transactions, many to a commit. A PLC would take days.

use std::ops::Range;

use cell_agent::config::Config;
use cell_agent::domain::{NewOrder, TxnId};
use cell_agent::status::Board;
use cell_agent::store::{Health, Pending, Report, Selection, Settings, Store};
use plc_io::handshake::{Capture, Memory, Offer};

use crate::support::{Cell, json};

const BATCH: u64 = 128;

pub fn serial_no(number: u64) -> String {
    format!("SN-{number:09}")
}

fn txn_id(number: u64) -> TxnId {
    format!("ORDER-{number:09}").parse().unwrap()
}

fn with_store(cell: &Cell, work: impl AsyncFnOnce(&Store)) {
    let settings = Settings::from(&Config::load(cell.agent.config_path()).unwrap());
    std::fs::create_dir_all(&settings.data_dir).unwrap();
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let store = Store::start(settings, Board::default()).unwrap();
        assert_eq!(store.opened().await, Health::Ready);
        work(&store).await;
        store.stop().await;
    });
}

async fn all<T>(transactions: impl Iterator<Item = Pending<T>>) {
    for transaction in transactions.collect::<Vec<_>>() {
        transaction.await.unwrap();
    }
}

fn batches(numbers: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    numbers.clone().step_by(BATCH as usize).map(move |first| first..(first + BATCH).min(numbers.end))
}

async fn add_results(store: &Store, numbers: Range<u64>, ordered: bool) {
    let results = numbers.map(|number| {
        let capture = Capture {
            txn_id: if ordered { txn_id(number).to_string() } else { String::new() },
            serial_no: serial_no(number),
            result_code: Some(1),
            cycle_time_ms: Some(812),
            values: json!({ "torque": 12.8 }).as_object().unwrap().clone(),
            ..Capture::default()
        };
        store.store_result("press", Report { result: "OK".into(), capture }, Memory::default())
    });
    all(results).await;
}

/// Self-started results that wait for the MES.
pub fn waiting(cell: &Cell, count: u64) {
    with_store(cell, async |store| {
        for numbers in batches(0..count) {
            add_results(store, numbers, false).await;
        }
    });
}

/// Jobs that have gone through every step.
pub fn closed(cell: &Cell, numbers: Range<u64>, ordered: bool) {
    with_store(cell, async |store| {
        for numbers in batches(numbers) {
            if ordered {
                take_to_the_plc(store, numbers.clone()).await;
            }
            add_results(store, numbers, ordered).await;
            let queued = store.queued(Selection { limit: BATCH as usize, ..Selection::default() }).await.unwrap();
            all(queued.iter().map(|it| store.close(it.place, Some(format!("MES-{}", it.place)), false))).await;
        }
    });
}

/// Self-started results as a cell makes them: each has a commit of its own, and is closed before the next.
pub fn one_by_one(cell: &Cell, count: u64, mut after: impl FnMut(u64)) {
    with_store(cell, async |store| {
        for number in 0..count {
            add_results(store, number..number + 1, false).await;
            let queued = store.queued(Selection { limit: 1, ..Selection::default() }).await.unwrap();
            store.close(queued[0].place, Some(format!("MES-{number}")), false).await.unwrap();
            after(number + 1);
        }
    });
}

async fn take_to_the_plc(store: &Store, numbers: Range<u64>) {
    let order = |number| {
        let (station, params) = ("press".into(), Default::default());
        store.place_order(NewOrder { txn_id: txn_id(number), serial_no: serial_no(number), station, params })
    };
    all(numbers.clone().map(order)).await;
    let mut jobs = Vec::new();
    for number in numbers {
        jobs.push(store.job(&txn_id(number)).await.unwrap().unwrap());
    }
    all(jobs.iter().map(|job| store.mark_sent(job, Some(Offer { epoch: u64::MAX, job_no: 1 })))).await;
    all(jobs.iter().map(|job| store.mark_taken(&job.txn_id))).await;
}
