//! `cell-agent sim plc` as a process of its own.

use crate::support::{Cell, Process, Signal, launcher, run, wait_until};

#[test]
fn it_plays_a_configured_station_through_faults_and_a_cold_start() {
    let station = "link = 'rtu://$DIR/plc'\ntimeout = '200ms'\nresult_fields = [{ name = 'torque', type = 'f32' }]";
    let mut cell = Cell::builder().station(station).build();
    let args = ["sim", "plc", "--cycle-time", "5ms..10ms", "--sometimes", "tear=0.3", "--sometimes", "busy=0.1"];
    let mut plc = Process::spawn(cell.agent.command(&args)).unwrap();
    plc.wait_for("listening on ").unwrap();
    cell.restart();
    cell.order("T1");
    assert!(cell.wait_for_record("T1")["values"]["torque"].as_f64().unwrap() >= 10.0);
    wait_until("the tally", || plc.log().contains("press: jobs taken 1, cycles 1, acknowledged 1, cold starts 0"));

    plc.signal(Signal::SIGUSR1).unwrap();
    wait_until("the cold start", || plc.log().contains("cold starts 1"));
    cell.order("T2");
    cell.wait_for_record("T2");

    plc.signal(Signal::SIGTERM).unwrap();
    assert!(plc.wait(crate::support::PATIENCE).unwrap().success());
    assert!(!cell.agent.folder().join("plc").is_symlink());
}

#[test]
fn it_starts_its_own_cycles_with_no_configuration() {
    let args = ["sim", "plc", "--listen", "127.0.0.1:0", "--self-started", "--cycles", "3", "--cycle-time", "1ms"];
    let mut plc = Process::spawn(launcher().command(&args)).unwrap();
    let link = plc.wait_for("listening on ").unwrap();
    let cell = Cell::builder().station(&format!("link = '{link}'")).start();
    let serials: Vec<_> = cell.wait_for_records(3).iter().map(|record| record["serial_no"].clone()).collect();
    assert_eq!(serials, ["SN000001", "SN000002", "SN000003"]);
}

#[test]
fn it_never_replaces_a_file_with_its_pty() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let output = run(&["sim", "plc", "--pty", file.path().to_str().unwrap()]);
    assert!(output.code != Some(0) && output.stderr.contains("name a free place"), "{output:?}");
    assert!(!file.path().is_symlink());
}
