//! A link against the software PLC's server, over real sockets and ptys.
#![cfg(feature = "sim")]

use std::time::{Duration, Instant};

use plc_io::layout::{Layout, LayoutSpec};
use plc_io::link::{Cause, Link, LinkError, LinkUrl, Rs485, SerialLine, Unit, UnitOptions};
use plc_io::request::{Request, Table};
use plc_io::sim::{Aim, Faults, Mishap, Program, ProgramOptions, SoftPlc, Transport};

const PATIENCE: Duration = Duration::from_secs(60);
const SHORT_TIMEOUT: Duration = Duration::from_millis(150);
/// From here on, clear of the handshake, each register holds its own address.
const NUMBERED: u16 = 1000;

struct Bench {
    plc: SoftPlc,
    _folder: tempfile::TempDir,
}

impl Bench {
    fn new(scheme: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let transport = match scheme {
            "tcp" => Transport::Tcp(Transport::ANY_PORT),
            "rtu+tcp" => Transport::RtuOverTcp(Transport::ANY_PORT),
            _ => Transport::Pty(folder.path().join("tty")),
        };
        let program = Program::new(Layout::new(LayoutSpec::default()).unwrap(), ProgramOptions::default()).unwrap();
        let plc = SoftPlc::start(transport, [(1, program)]).unwrap();
        plc.with(0, |_, image| image.write(Table::Holding, NUMBERED, &numbered(0, 1000)));
        Self { plc, _folder: folder }
    }

    fn all() -> [Self; 3] {
        ["tcp", "rtu+tcp", "rtu"].map(Self::new)
    }

    fn unit(&self, timeout: Duration) -> Unit {
        unit_on(self.plc.url(), timeout)
    }

    fn line(&self) -> SerialLine {
        self.plc.url().serial().unwrap().clone()
    }
}

fn unit_on(url: LinkUrl, timeout: Duration) -> Unit {
    Link::new(url).unwrap().unit(UnitOptions { timeout, ..Default::default() })
}

fn numbered(from: u16, count: u16) -> Vec<u16> {
    (NUMBERED + from..NUMBERED + from + count).collect()
}

fn read(from: u16, count: u16) -> Request {
    Request::Read { table: Table::Holding, start: NUMBERED + from, count }
}

async fn first_success(unit: &Unit, request: &Request) -> Vec<u16> {
    let began = Instant::now();
    loop {
        match unit.call(request).await {
            Ok(words) => return words,
            Err(error) => assert!(began.elapsed() < PATIENCE, "{error}"),
        }
    }
}

async fn failure(unit: &Unit, request: &Request) -> LinkError {
    unit.call(request).await.unwrap_err()
}

#[tokio::test]
async fn every_request_works_on_every_transport() {
    for bench in Bench::all() {
        let unit = bench.unit(PATIENCE);
        assert_eq!(unit.call(&read(0, 1000)).await.unwrap(), numbered(0, 1000));
        for write in [
            Request::WriteRegisters { start: NUMBERED, words: numbered(500, 300) },
            Request::WriteRegisterBit { address: NUMBERED, bit: 15, on: true },
            Request::WriteCoil { address: 9, on: true },
        ] {
            assert!(unit.call(&write).await.unwrap().is_empty());
        }
        assert_eq!(unit.call(&read(0, 300)).await.unwrap(), [vec![1500 | 0x8000], numbered(501, 299)].concat());
        let coils = Request::Read { table: Table::Coil, start: 1, count: 10 };
        assert_eq!(unit.call(&coils).await.unwrap(), [0, 0, 0, 0, 0, 0, 0, 0, 1, 0]);
    }
}

#[tokio::test]
async fn a_late_reply_is_never_taken_for_the_next() {
    for bench in Bench::all() {
        let unit = bench.unit(SHORT_TIMEOUT);
        // The late reply lands in the back-off, in the next request, or in the one after.
        for (late, count) in [(180, 4), (270, 4), (300, 1), (520, 2)] {
            first_success(&unit, &read(0, count)).await;
            bench.plc.inject(Mishap::LateReply(Duration::from_millis(late)), Aim::Read);
            if let Ok(words) = unit.call(&read(10, count)).await {
                assert_eq!(words, numbered(10, count));
            }
            for from in [20, 30] {
                assert_eq!(
                    first_success(&unit, &read(from, count)).await,
                    numbered(from, count),
                    "{}",
                    bench.plc.url()
                );
            }
        }
    }
}

#[tokio::test]
async fn a_late_confirmation_does_not_confirm_a_lost_write() {
    let bench = Bench::new("rtu");
    let unit = bench.unit(SHORT_TIMEOUT);
    let write = |word| Request::WriteRegisters { start: NUMBERED, words: vec![word] };
    bench.plc.inject(Mishap::LateReply(Duration::from_millis(270)), Aim::Write);
    bench.plc.inject(Mishap::LoseRequest, Aim::Write);
    let _ = unit.call(&write(1)).await;
    first_success(&unit, &write(2)).await;
    assert_eq!(first_success(&unit, &read(0, 1)).await, [2]);
}

#[tokio::test]
async fn a_bad_reply_is_named_and_the_link_recovers() {
    let write = Request::WriteRegisters { start: 900, words: vec![1] };
    for bench in Bench::all() {
        let unit = bench.unit(PATIENCE);
        for (mishap, request, cause) in [
            (Mishap::ShortReply, read(0, 4), Cause::WrongLength { got: 3, asked: 4 }),
            (Mishap::ShortReply, write.clone(), Cause::WrongReply),
            (Mishap::WrongUnit, read(0, 4), Cause::WrongUnit { got: 2 }),
            (Mishap::Exception(6), read(0, 4), Cause::Exception { code: 6, function: 3 }),
        ] {
            bench.plc.inject(mishap, Aim::Any);
            assert_eq!(failure(&unit, &request).await.cause(), &cause, "{}", bench.plc.url());
            assert_eq!(unit.call(&read(7, 4)).await.unwrap(), numbered(7, 4));
        }
    }
}

#[tokio::test]
async fn a_call_that_is_dropped_leaves_no_reply_for_the_next() {
    for bench in Bench::all() {
        let unit = bench.unit(PATIENCE);
        unit.call(&read(0, 4)).await.unwrap();
        bench.plc.inject(Mishap::LateReply(Duration::from_millis(200)), Aim::Read);
        let _ = tokio::time::timeout(Duration::from_millis(50), unit.call(&read(10, 4))).await;
        assert_eq!(first_success(&unit, &read(20, 4)).await, numbered(20, 4));
    }
}

#[tokio::test]
async fn a_device_that_closes_after_each_reply_causes_no_error() {
    for bench in ["tcp", "rtu+tcp"].map(Bench::new) {
        bench.plc.set_faults(Faults { close_after_reply: true, ..Default::default() });
        let unit = bench.unit(PATIENCE);
        for word in 0..5 {
            assert_eq!(unit.call(&read(1, 200)).await.unwrap(), numbered(1, 200));
            unit.call(&Request::WriteRegisters { start: NUMBERED, words: vec![word] }).await.unwrap();
            assert_eq!(unit.call(&read(0, 1)).await.unwrap(), [word]);
        }
    }
}

#[tokio::test]
async fn a_write_is_not_repeated_after_a_close() {
    let bench = Bench::new("tcp");
    let unit = bench.unit(PATIENCE);
    unit.call(&read(0, 1)).await.unwrap();
    bench.plc.inject(Mishap::Close, Aim::Write);
    assert_eq!(failure(&unit, &Request::WriteCoil { address: 0, on: true }).await.cause(), &Cause::Closed);
    assert_eq!(bench.plc.traffic().writes, 1);
}

#[tokio::test]
async fn an_echo_is_not_a_reply() {
    let bench = Bench::new("rtu");
    let echoing = LinkUrl::Rtu(SerialLine { echo: true, ..bench.line() });
    bench.plc.set_faults(Faults { echo: true, dead_units: vec![1], ..Default::default() });
    let unit = unit_on(echoing, SHORT_TIMEOUT);
    failure(&unit, &Request::WriteCoil { address: 0, on: true }).await;
    bench.plc.set_faults(Faults { echo: true, ..Default::default() });
    assert_eq!(first_success(&unit, &read(0, 4)).await, numbered(0, 4));
}

#[tokio::test]
async fn an_echo_that_the_link_does_not_declare_is_named() {
    let bench = Bench::new("rtu");
    bench.plc.set_faults(Faults { echo: true, ..Default::default() });
    let error = failure(&bench.unit(Duration::from_secs(2)), &read(0, 4)).await;
    assert!(error.to_string().ends_with("came back as an echo. Add echo=true to `link`."), "{error}");
}

#[tokio::test]
async fn a_serial_port_has_one_master_and_a_pty_no_rs485_mode() {
    let bench = Bench::new("rtu");
    let rs485 = LinkUrl::Rtu(SerialLine { rs485: Rs485::RtsHighOnSend, ..bench.line() });
    assert_eq!(failure(&unit_on(rs485, PATIENCE), &read(0, 1)).await.cause(), &Cause::NoRs485Mode);
    let first = bench.unit(PATIENCE);
    first.call(&read(0, 1)).await.unwrap();
    assert_eq!(failure(&bench.unit(PATIENCE), &read(0, 1)).await.cause(), &Cause::PortInUse);
    assert_eq!(first.call(&read(5, 1)).await.unwrap(), numbered(5, 1));
}

#[tokio::test]
async fn an_unplugged_device_is_found_again() {
    for bench in Bench::all() {
        let unit = bench.unit(PATIENCE);
        unit.call(&read(0, 4)).await.unwrap();
        bench.plc.unplug();
        failure(&unit, &read(0, 4)).await;
        let error = failure(&unit, &read(0, 4)).await;
        assert!(matches!(error.cause(), Cause::CannotOpen { .. }), "{error}");
        bench.plc.plug_in().unwrap();
        assert_eq!(first_success(&unit, &read(9, 4)).await, numbered(9, 4));
    }
}

#[tokio::test]
async fn the_gap_keeps_a_slow_device_listening() {
    let gap = Duration::from_millis(20);
    for bench in Bench::all() {
        bench.plc.set_faults(Faults { min_gap: gap, ..Default::default() });
        let unit = Link::new(bench.plc.url()).unwrap().unit(UnitOptions { gap, max_read: 2, ..Default::default() });
        assert_eq!(first_success(&unit, &read(0, 8)).await, numbered(0, 8));
        assert_eq!(bench.plc.traffic().refused, 0);
    }
}

#[tokio::test]
async fn a_dead_unit_does_not_take_every_other_turn() {
    for bench in Bench::all() {
        bench.plc.set_faults(Faults { dead_units: vec![2], ..Default::default() });
        let link = Link::new(bench.plc.url()).unwrap();
        let dead = link.unit(UnitOptions { unit: 2, timeout: SHORT_TIMEOUT, ..Default::default() });
        let live = link.unit(UnitOptions { timeout: PATIENCE, ..Default::default() });
        let live_reads = async {
            for from in 0..40 {
                assert_eq!(live.call(&read(from, 4)).await.unwrap(), numbered(from, 4));
            }
        };
        let dead_reads = async { while dead.call(&read(0, 4)).await.is_err() {} };
        tokio::select! {
            biased;
            () = dead_reads => panic!("a dead unit answered"),
            () = live_reads => {}
        }
        assert!((1..20).contains(&bench.plc.traffic().ignored), "{:?}", bench.plc.traffic());
    }
}
