//! What the agent is compared with, on the same software PLC and the same disk.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::{Duration, Instant};

use plc_io::layout::block::crc;

use crate::support::{Cell, Process};

/// The PLC block with the one `f32` of `latency::STATION`.
const BLOCK_WORDS: u16 = 65;
const AGENT_BLOCK: u16 = 500;

fn plc_address(cell: &Cell) -> String {
    cell.plc.url().to_string().trim_start_matches("tcp://").to_owned()
}

struct Modbus(TcpStream);

impl Modbus {
    fn call(&mut self, pdu: &[u8], reply_bytes: usize) -> Vec<u8> {
        self.0.write_all(&[&[0, 1, 0, 0, 0, pdu.len() as u8 + 1, 1], pdu].concat()).unwrap();
        let mut reply = vec![0; 7 + reply_bytes];
        self.0.read_exact(&mut reply).unwrap();
        reply.split_off(7)
    }

    fn write(&mut self, start: u16, bytes: &[u8]) {
        let [high, low] = start.to_be_bytes();
        self.call(&[&[16, high, low, 0, bytes.len() as u8 / 2, bytes.len() as u8], bytes].concat(), 5);
    }
}

/// The least that any gateway must do: read the block, append and `fdatasync`, write the ack.
pub fn floor(cell: &Cell, results: u64, poll: Duration) {
    let mut plc = Modbus(TcpStream::connect(plc_address(cell)).unwrap());
    plc.0.set_nodelay(true).unwrap();
    let mut file = File::options().create(true).append(true).open(cell.agent.folder().join("floor")).unwrap();
    let mut left = results;
    while left > 0 {
        let next_poll = Instant::now() + poll;
        let block = plc.call(&[3, 0, 0, 0, BLOCK_WORDS as u8], 2 + 2 * usize::from(BLOCK_WORDS)).split_off(2);
        if block[7] & 2 != 0 {
            file.write_all(&block).unwrap();
            file.sync_data().unwrap();
            plc.write(AGENT_BLOCK + 2, &block[10..24]);
            left -= 1;
        } else if block[12..20] == [0; 8] {
            let epoch = [(); 4].map(|()| fastrand::u16(1..));
            let offer: Vec<u8> = [crc(&epoch)].iter().chain(&epoch).flat_map(|word| word.to_be_bytes()).collect();
            plc.write(AGENT_BLOCK + 9, &offer);
        }
        std::thread::sleep(next_poll.saturating_duration_since(Instant::now()));
    }
}

/// Starts `baseline.py` on the cell's PLC and MES, with this many results in its outbox.
pub fn baseline(cell: &Cell, backlog: u64) -> Process {
    let mut command = Command::new("python3");
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/bench/baseline.py"));
    command.args([plc_address(cell), cell.mes.address().to_string(), backlog.to_string()]);
    command.arg(cell.agent.folder().join("baseline.db"));
    let mut process = Process::spawn(command).unwrap();
    process.wait_for("ready").expect("the baseline needs python3 with pymodbus: pip install pymodbus");
    process
}
