//! The keys of the store, and the frame around each value: version, postcard, CRC.

use plc_io::handshake::Memory;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Result, StoreError};
use crate::domain::Job;

const VERSION: u8 = 1;

/// The first byte of a key says what its record is.
pub mod kind {
    /// Under its commit's number. It sorts before all other kinds.
    pub const DELTA: u8 = b'+';
    pub const META: u8 = b'm';
    pub const STATION: u8 = b's';
    /// An open job, under the number of the history line that put it there.
    pub const JOB: u8 = b'j';
    /// A history line that may not be on the disk in `history/` yet.
    pub const LINE: u8 = b'h';
    /// The buckets of the compact tables.
    pub const IDS: u8 = b'a';
    pub const SEEN: u8 = b'b';
    pub const SCOPES: u8 = b'c';
    pub const TXNS: u8 = b'd';
}

pub type Key = Vec<u8>;

pub fn key(kind: u8, rest: &[u8]) -> Key {
    [&[kind], rest].concat()
}

pub fn numbered(kind: u8, number: u64) -> Key {
    key(kind, &number.to_be_bytes())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Meta {
    /// Counts the commits.
    pub commit: u64,
    /// The sum of the hashes of the contents, as the last batch left them. sled can drop or change a record without a word.
    pub digest: u64,
    pub next_line: u64,
    /// Lines below this are synced in `history/`, and gone from sled.
    pub archived: u64,
    /// The agent's own running time, which no jump of the clock can move.
    pub running_secs: u64,
}

/// A small commit as one record: the records that it wrote or removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delta {
    pub meta: Meta,
    pub changes: Vec<(Key, Option<Vec<u8>>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StationRecord {
    pub name: String,
    pub stream: String,
    /// The number of the latest result.
    pub stream_seq: u64,
    pub paused: bool,
    pub memory: Memory,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    pub key: u64,
    /// The history line of its latest step.
    pub line: u64,
    pub job: Job,
}

fn checksum(key: &[u8], body: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(key);
    crc.update(body);
    crc.finalize().to_be_bytes()
}

pub fn encode<T: Serialize>(key: &[u8], value: &T) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(512);
    bytes.push(VERSION);
    let mut bytes = postcard::to_extend(value, bytes)
        .map_err(|error| StoreError::Failing(format!("a record cannot be encoded: {error}")))?;
    bytes.extend(checksum(key, &bytes));
    Ok(bytes)
}

pub fn decode<T: DeserializeOwned>(key: &[u8], bytes: &[u8]) -> Result<T> {
    let damaged = |why: &str| StoreError::Damaged(format!("record {} {why}", key.escape_ascii()));
    let (body, _) = bytes
        .split_last_chunk::<4>()
        .filter(|(body, crc)| **crc == checksum(key, body))
        .ok_or_else(|| damaged("fails its checksum"))?;
    match body.split_first() {
        Some((&VERSION, content)) => postcard::from_bytes(content).map_err(|_| damaged("cannot be decoded")),
        _ => Err(damaged("has an unknown version")),
    }
}
