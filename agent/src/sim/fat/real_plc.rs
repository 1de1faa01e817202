//! A PLC that is not ours, and the care that it takes.

use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use plc_io::layout::block::{Head, MAGIC, agent, plc};
use plc_io::link::{Link, Unit};
use plc_io::request::Request;

use super::bench::ID_PREFIX;
use crate::config::{Config, ModbusConfig, NamedFile};
use crate::sim::RUNTIME;

/// An agent's heartbeat changes twice in this time.
const HEARTBEAT_WATCH: Duration = Duration::from_millis(1200);

pub struct RealPlc {
    pub(super) modbus: ModbusConfig,
    /// Its `[[station]]`, without its own way to the MES.
    pub(super) station: toml::Table,
    pub(super) orders_jobs: bool,
    pub(super) cell: String,
}

impl RealPlc {
    /// Takes the station from a configuration, and does not touch the PLC.
    pub fn new(config: &Config, name: &str, self_started: bool) -> Result<Self> {
        let Some(index) = config.stations.iter().position(|station| station.name == name) else {
            let names: Vec<_> = config.stations.iter().map(|station| station.name.as_str()).collect();
            bail!("{} has no station {name:?}; it has {}", config.path.display(), names.join(", "));
        };
        let modbus = config.stations[index].modbus().context("this station is a tester; name one on Modbus")?.clone();
        ensure!(
            UnixStream::connect(config.data_dir.join("control.sock")).is_err(),
            "the agent of this configuration is running, and a PLC can serve only one; stop it first"
        );
        let file: toml::Table = NamedFile::of_flag("--config", &config.path).text()?.parse()?;
        let station = file.get("station").and_then(|stations| stations.get(index)?.as_table());
        let mut station = station.context("the configuration changed while it was read")?.clone();
        station.remove("mes");
        let orders_jobs = modbus.layout.takes_jobs() && !self_started;
        Ok(Self { modbus, station, orders_jobs, cell: config.cell.clone() })
    }

    /// Reads only. Refuses a PLC that is in the middle of production work, which the run's agent would take over.
    pub(super) fn check_is_free(&self) -> Result<()> {
        let (layout, unit) = (&self.modbus.layout, self.connect()?);
        let replies = layout.result_requests().iter().map(|read| call(&unit, read)).collect::<Result<Vec<_>>>()?;
        if !layout.takes_jobs() {
            return Ok(());
        }
        let (head, agent_head) = self.heads(&unit)?;
        let txn_id = layout.decode_result(&layout.payload_from(&replies)).txn_id;
        ensure!(
            !head.result_waiting || !self.orders_jobs || txn_id.starts_with(ID_PREFIX),
            "a result is waiting in the PLC, and would go to the simulator; let the cell's own agent collect it first"
        );
        ensure!(
            !job_is_on_offer(&head, &agent_head),
            "a job is on offer in the PLC's registers; let the cell's own agent finish it first"
        );
        std::thread::sleep(HEARTBEAT_WATCH);
        ensure!(
            self.heads(&unit)?.1[agent::HEARTBEAT] == agent_head[agent::HEARTBEAT],
            "another agent is writing to this PLC, which can serve only one; stop that agent first"
        );
        Ok(())
    }

    /// A test job that was left on offer would start the machine whenever it next became ready.
    pub(super) fn withdraw_job(&self) -> Result<()> {
        if !self.orders_jobs {
            return Ok(());
        }
        let unit = self.connect()?;
        let (head, agent_head) = self.heads(&unit)?;
        if job_is_on_offer(&head, &agent_head) {
            let start = self.modbus.layout.spec().agent_block.offset + agent::JOB_CRC as u16;
            call(&unit, &Request::WriteRegisters { start, words: vec![0; agent::PAYLOAD - agent::JOB_CRC] })?;
        }
        Ok(())
    }

    fn connect(&self) -> Result<Unit> {
        Ok(Link::new(self.modbus.link.clone())?.unit(self.modbus.options.clone()))
    }

    /// The words before each block's payload.
    fn heads(&self, unit: &Unit) -> Result<(Head, Vec<u16>)> {
        let spec = self.modbus.layout.spec();
        let read = |at: plc_io::layout::Address, count: usize| {
            call(unit, &Request::Read { table: at.table, start: at.offset, count: count as u16 })
        };
        let head = Head::parse(&read(spec.plc_block, plc::PAYLOAD)?).filter(|head| head.magic == MAGIC);
        let head = head.with_context(|| {
            format!("the PLC does not show the handshake at {}; `cell-agent probe` looks for it", spec.plc_block)
        })?;
        Ok((head, read(spec.agent_block, agent::PAYLOAD)?))
    }
}

fn call(unit: &Unit, request: &Request) -> Result<Vec<u16>> {
    Ok(RUNTIME.block_on(unit.call(request))?)
}

fn job_is_on_offer(head: &Head, agent_head: &[u16]) -> bool {
    let epoch = agent_head[agent::JOB_EPOCH..agent::JOB_NO].iter().flat_map(|word| word.to_be_bytes());
    head.epoch != 0 && epoch.eq(head.epoch.to_be_bytes()) && agent_head[agent::JOB_NO] == head.job_taken.wrapping_add(1)
}
