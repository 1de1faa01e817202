//! A job, its six states and its flags.
//!
//! These types are stored with postcard, which has no field names: a change of shape needs a new record version and a
//! migration. `store::tests::fixtures` fails when one is missed.

use std::fmt;

use plc_io::handshake::Offer;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{JsonObject, Time, TxnId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Status {
    Received,
    SentToPlc,
    ResultQueued,
    SendingToMes,
    ResultBuffered,
    Closed,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub txn_id: TxnId,
    pub serial_no: String,
    pub station: String,
    pub status: Status,
    /// None for a cycle that nobody ordered.
    pub order: Option<Order>,
    pub result: Option<CycleResult>,
    pub delivery: Delivery,
}

/// What the MES asks for, already checked against the station.
#[derive(Clone, Debug, PartialEq)]
pub struct NewOrder {
    pub txn_id: TxnId,
    pub serial_no: String,
    pub station: String,
    /// As the MES gave them, without defaults.
    pub params: JsonObject,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub received_at: Time,
    pub params: JsonObject,
    pub cancelled: bool,
    pub held: Option<Held>,
    /// Why it is in doubt.
    pub in_doubt: Option<String>,
    /// How often it has gone to the machine. More than once takes a person's decision.
    pub runs: u32,
    /// Its latest offer to a PLC. None for a PC-based tester.
    pub offer: Option<Offer>,
    /// The machine was seen to take the latest offer.
    pub taken: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Held {
    /// It came from a restored or salvaged store, so it may have run since.
    Recovered,
    /// It no longer fits the station's job fields, for this reason.
    Unfit(String),
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Recovered => f.write_str("it came from a restored or salvaged store, and may have run already"),
            Self::Unfit(why) => write!(f, "it no longer fits the station: {why}"),
        }
    }
}

/// What the MES is told. It never changes once stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CycleResult {
    pub result: String,
    pub result_code: Option<i64>,
    pub cycle_time_ms: Option<u64>,
    pub cell: String,
    pub stream: String,
    pub stream_seq: u64,
    pub captured_at: Time,
    pub clock_synced: bool,
    pub values: JsonObject,
    pub raw: Option<String>,
    pub unstable: bool,
    pub manual: bool,
    /// The id that the machine reported, when this result had to be given another.
    pub related_txn_id: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    /// Attempts that have ended. A person's resend starts the count again.
    pub attempts: u32,
    /// Some attempt may have reached the MES. A restart sets this, except where `foreign_id` keeps it exact.
    pub may_have_arrived: bool,
    /// The store did not know this id, so the MES may hold it for another cycle.
    pub foreign_id: bool,
    pub parked: Option<Parked>,
    pub last_answer: Option<String>,
    pub closed: Option<Closure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parked {
    /// The MES refuses this result, or the template fails for it.
    Refused,
    /// The retry profile ran out.
    GaveUp,
    /// The MES called the first attempt a duplicate. Only a person may send it again.
    IdInUse,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Closure {
    pub at: Time,
    pub mes_record_id: Option<String>,
    pub duplicate: bool,
    /// A person closed it, and the MES never acknowledged it.
    pub written_off: bool,
}

impl Job {
    pub fn ordered(order: NewOrder) -> Self {
        let NewOrder { txn_id, serial_no, station, params } = order;
        let order = Order {
            received_at: Time::now(),
            params,
            cancelled: false,
            held: None,
            in_doubt: None,
            runs: 0,
            offer: None,
            taken: false,
        };
        let delivery = Delivery::default();
        Self { txn_id, serial_no, station, status: Status::Received, order: Some(order), result: None, delivery }
    }

    pub fn is_cancelled(&self) -> bool {
        self.order.as_ref().is_some_and(|order| order.cancelled)
    }

    pub fn held(&self) -> Option<&Held> {
        self.order.as_ref()?.held.as_ref()
    }

    pub fn in_doubt(&self) -> Option<&str> {
        self.order.as_ref()?.in_doubt.as_deref()
    }

    pub fn mes_record_id(&self) -> Option<&str> {
        self.delivery.closed.as_ref()?.mes_record_id.as_deref()
    }

    pub fn is_written_off(&self) -> bool {
        self.delivery.closed.as_ref().is_some_and(|closure| closure.written_off)
    }

    /// Closed or cancelled: there is nothing more to do for it.
    pub fn is_finished(&self) -> bool {
        self.status == Status::Closed || self.is_cancelled()
    }

    /// It has been at the machine, so the MES can no longer change or withdraw it.
    pub fn has_gone_to_plc(&self) -> bool {
        self.status != Status::Received || self.order.as_ref().is_some_and(|order| order.runs > 0)
    }

    /// Equal for two orders that ask for the same, in whatever order their parameters stand. Stored.
    pub fn order_digest(&self) -> Option<u64> {
        let mut params = Value::Object(self.order.as_ref()?.params.to_map());
        params.sort_all_objects();
        let content = serde_json::json!([self.station, self.serial_no, params]).to_string();
        Some(twox_hash::XxHash3_64::oneshot(content.as_bytes()))
    }
}
