//! One line of history.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Job, Time};

/// A step of a job or an action of a person. Stored, in postcard and as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Counts the lines of one history from 1, with no gap.
    pub n: u64,
    pub at: Time,
    pub step: Step,
    pub note: Option<String>,
    pub person: Option<Person>,
    /// The whole job as this step left it, so that any one line can bring it back.
    pub job: Option<Job>,
}

/// Who decided, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Person {
    pub by: String,
    pub reason: String,
}

/// postcard stores the position of a variant: add new ones at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Received,
    Updated,
    Cancelled,
    Reopened,
    Held,
    SentToPlc,
    NotSent,
    Taken,
    InDoubt,
    /// Written once for each id that a result has had, so these lines are the list of all results.
    ResultQueued,
    ResultBuffered,
    Parked,
    Closed,
    Retried,
    Resent,
    WrittenOff,
    StationPaused,
    StationResumed,
    StoreRebuilt,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
