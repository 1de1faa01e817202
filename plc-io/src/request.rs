//! What a handshake asks of a link, free of any transport.

/// One of the four Modbus tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Table {
    Coil,
    Discrete,
    Input,
    Holding,
}

/// One read or write. The link splits it, in rising address order, where the device takes less at a time.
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
