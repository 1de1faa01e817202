//! Records in sled. Any bytes are either reported as damage, or decode to a value that is stored again unchanged.

use std::fmt::Debug;

use cell_agent::domain::Entry;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::StoreError;
use super::record::{Delta, Meta, StationRecord, Stored, decode, encode};

const KEY: &[u8] = b"key";

pub fn check(input: &[u8]) {
    // No fuzzer guesses a CRC, so the input is also given one.
    let sealed = [input, &crc32fast::hash(&[KEY, input].concat()).to_be_bytes()].concat();
    for bytes in [input, &sealed] {
        decoded::<Meta>(bytes);
        decoded::<Delta>(bytes);
        decoded::<StationRecord>(bytes);
        let jobs = [decoded::<Entry>(bytes).and_then(|entry| entry.job), decoded::<Stored>(bytes).map(|it| it.job)];
        for job in jobs.into_iter().flatten() {
            assert_eq!(job.order_digest().is_some(), job.order.is_some());
            // Salvage and the API print it. A record that we did not write may fail to print, but must not panic.
            drop(serde_json::to_vec(&job));
        }
    }
}

fn decoded<T: Serialize + DeserializeOwned + PartialEq + Debug>(bytes: &[u8]) -> Option<T> {
    let value = decode(KEY, bytes).inspect_err(|error| assert!(matches!(error, StoreError::Damaged(_)))).ok()?;
    let stored_again = encode(KEY, &value).unwrap();
    assert_eq!(decode::<T>(KEY, &stored_again).as_ref(), Ok(&value));
    assert!(decode::<T>(b"another key", &stored_again).is_err());
    Some(value)
}
