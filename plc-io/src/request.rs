//! What a handshake asks of a link, free of any transport.

/// One of the four Modbus tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Table {
    Coil,
    Discrete,
    Input,
    Holding,
}

impl Table {
    pub fn holds_bits(self) -> bool {
        matches!(self, Self::Coil | Self::Discrete)
    }
}

/// One read or write. The link splits it where the device takes less at a time.
///
/// The pieces of a write go out from the highest address down. A job's number then lands after its content: the other
/// way round, only a 16-bit CRC would keep the PLC from taking it with the last job's content.
///
/// A read is answered with `count` words (a coil or discrete input as 0 or 1), a write with none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Read {
        table: Table,
        start: u16,
        count: u16,
    },
    WriteRegisters {
        start: u16,
        words: Vec<u16>,
    },
    WriteCoil {
        address: u16,
        on: bool,
    },
    /// Function 22: changes one bit and leaves the rest of the register alone.
    WriteRegisterBit {
        address: u16,
        bit: u8,
        on: bool,
    },
}
