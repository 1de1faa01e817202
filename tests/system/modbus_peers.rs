//! Our Modbus against others': pymodbus as the PLC, and mbpoll as the client of the software PLC.

use std::process::Command;

use plc_io::request::Table;

use crate::support::{Cell, Output, Process, Wire, json, wait_until};

fn orders_run_on_pymodbus(scheme: &str) {
    let mut python = Command::new("python3");
    python.args([concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/system/pymodbus_plc.py"), scheme]);
    let mut plc = Process::spawn(python).unwrap();
    let link = plc.wait_for("serving ").unwrap();
    let station = format!(
        "link = '{link}'
         job_fields = [{{ name = 'offset', type = 'i32' }}]
         result_fields = [{{ name = 'double', type = 'i32' }}, {{ name = 'eighth', type = 'f32', order = 'cdab' }}]"
    );
    let cell = Cell::builder().station(&station).start();
    let jobs = [("T1", 100, 12.5), ("T2", -70_001, -8750.125), ("T3", 100, 12.5)];
    for (txn_id, offset, _) in jobs {
        cell.order_with(&json!({ "txn_id": txn_id, "serial_no": "Größe 1", "params": { "offset": offset } }));
    }
    wait_until("the last ack", || plc.log().contains("released T3"));
    let parts = ["txn_id", "serial_no", "result", "cycle_time_ms", "values"];
    let arrived: Vec<_> = cell.wait_for_records(3).iter().map(|body| json!(parts.map(|part| &body[part]))).collect();
    let expected = jobs.map(
        |(txn_id, offset, eighth)| json!([txn_id, "Größe 1", "OK", 70_000, { "double": offset * 2, "eighth": eighth }]),
    );
    assert_eq!(arrived, expected);
}

#[test]
fn pymodbus_over_tcp() {
    orders_run_on_pymodbus("tcp");
}

#[test]
fn pymodbus_over_rtu() {
    orders_run_on_pymodbus("rtu");
}

#[test]
fn pymodbus_over_rtu_over_tcp() {
    orders_run_on_pymodbus("rtu+tcp");
}

/// The values that mbpoll printed.
fn mbpoll(cell: &Cell, options: &str, written: &[&str]) -> Vec<String> {
    let endpoint = cell.plc.url().endpoint();
    let mut command = Command::new("mbpoll");
    command.args(["-0", "-1", "-o", "10"]).args(options.split(' '));
    match endpoint.split_once(':') {
        Some((host, port)) => command.args(["-p", port, host]),
        None => command.args(["-m", "rtu", "-P", "none", &endpoint]),
    };
    command.args(written);
    let output = Output::of(command).unwrap();
    assert_eq!(output.code, Some(0), "{output:?}");
    output.stdout.lines().filter_map(|line| Some(line.split_once("]:")?.1.trim().to_owned())).collect()
}

#[test]
fn mbpoll_reads_and_writes_the_software_plc() {
    for wire in [Wire::Tcp, Wire::Rtu] {
        let mut cell = Cell::builder().wire(wire).start();
        cell.order("T1");
        cell.wait_for_released(1);
        cell.agent.kill();
        // A reply that the agent never read would still be in the old pty.
        cell.plc.unplug();
        cell.plc.plug_in().unwrap();
        let block = mbpoll(&cell, "-t 4:hex -r 0 -c 63", &[]);
        // The magic, result_no, the result code, "T1" and the start of "SN-T1".
        assert_eq!([0, 11, 12, 15, 47].map(|word| &block[word]), ["0xCA01", "0x0001", "0x0001", "0x5431", "0x534E"]);

        mbpoll(&cell, "-t 4 -r 900", &["7", "8"]);
        mbpoll(&cell, "-t 0 -r 3", &["1", "0", "1"]);
        assert_eq!(cell.plc.with(0, |_, image| image.read(Table::Holding, 900, 2)), [7, 8]);
        assert_eq!(mbpoll(&cell, "-t 0 -r 2 -c 5", &[]), ["0", "1", "0", "1", "0"]);
    }
}
