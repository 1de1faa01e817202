//! The agent's start and end.

use crate::support::*;

#[test]
fn sigterm_ends_the_agent_cleanly_while_the_mes_and_a_client_keep_it_waiting() {
    // Longer than the test's patience, so an agent that waited for the MES would fail it.
    let mut cell = Cell::builder().config("mes.timeout = '2m'").start();
    cell.mes.script(|_| Answer::Silence);
    cell.order("T1");
    wait_until("a delivery", || !cell.mes.attempts("T1").is_empty());
    let _idle = std::net::TcpStream::connect(cell.client().url().trim_start_matches("http://")).unwrap();
    assert_eq!(cell.agent.stop().unwrap().code(), Some(0));

    cell.mes.up();
    cell.restart();
    cell.wait_for_status("T1", "CLOSED");
    assert_eq!((cell.mes.record_count(), cell.plc.tally(0).cycles), (1, 1));
}

#[test]
fn a_second_agent_on_the_same_data_dir_is_refused() {
    let cell = Cell::start();
    let mut second = Process::spawn(cell.agent.command(&["run"])).unwrap();
    assert!(!second.wait(PATIENCE).unwrap().success());
    let said = second.log().text();
    assert!(said.contains("in use") && said.contains(cell.agent.data_dir().to_str().unwrap()), "{said}");

    cell.order("T1");
    cell.wait_for_status("T1", "CLOSED");
    assert_eq!(cell.cli(&["trace", "T1"]).code, Some(0));
}
