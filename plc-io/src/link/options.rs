//! What one device on a link can take.

use std::time::Duration;

use super::LinkUrl;

/// The protocol's own limits, in registers.
const LARGEST_READ: u16 = 125;
const LARGEST_WRITE: u16 = 123;

/// Each field has the name of its key in a station's configuration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnitOptions {
    pub unit: u8,
    /// How long to wait for a connection or a reply. A serial line adds the time that the frames take.
    pub timeout: Duration,
    /// The most registers in one read.
    pub max_read: u16,
    /// The most registers in one write.
    pub max_write: u16,
    /// The least time from a reply to the next request.
    pub gap: Duration,
    pub write_function: WriteFunction,
}

/// The only function with which registers are written. Deserializes from the number 6 or 16.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "i64")]
pub enum WriteFunction {
    /// Function 6: one register a request.
    Single,
    /// Function 16, also for a single register.
    #[default]
    Multiple,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{key} {mend}")]
pub struct OptionError {
    pub key: &'static str,
    pub mend: &'static str,
}

impl Default for UnitOptions {
    fn default() -> Self {
        Self {
            unit: 1,
            timeout: Duration::from_secs(1),
            max_read: LARGEST_READ,
            max_write: LARGEST_WRITE,
            gap: Duration::ZERO,
            write_function: WriteFunction::default(),
        }
    }
}

impl UnitOptions {
    /// Refuses what cannot work on this link.
    pub fn check(&self, url: &LinkUrl) -> Result<(), OptionError> {
        let (key, mend) = if self.unit == 0 && url.has_serial_frames() {
            ("unit", "must be the device's own address: on a serial line 0 is the broadcast, which nobody answers")
        } else if !(Duration::from_millis(1)..=Duration::from_secs(60)).contains(&self.timeout) {
            ("timeout", "must be from 1ms to 60s")
        } else if !(1..=LARGEST_READ).contains(&self.max_read) {
            ("max_read", "must be from 1 to 125 registers")
        } else if !(1..=LARGEST_WRITE).contains(&self.max_write) {
            ("max_write", "must be from 1 to 123 registers")
        } else if self.gap > Duration::from_secs(1) {
            ("gap", "must be at most 1s")
        } else {
            return Ok(());
        };
        Err(OptionError { key, mend })
    }

    pub(super) fn registers_per_read(&self) -> u16 {
        self.max_read.clamp(1, LARGEST_READ)
    }

    /// The most registers that go out in one request.
    pub fn registers_per_write(&self) -> u16 {
        match self.write_function {
            WriteFunction::Single => 1,
            WriteFunction::Multiple => self.max_write.clamp(1, LARGEST_WRITE),
        }
    }
}

impl TryFrom<i64> for WriteFunction {
    type Error = &'static str;

    fn try_from(code: i64) -> Result<Self, Self::Error> {
        match code {
            6 => Ok(Self::Single),
            16 => Ok(Self::Multiple),
            _ => Err("write_function must be 6 or 16"),
        }
    }
}
