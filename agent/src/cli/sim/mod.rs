//! `cell-agent sim`, and the flags that it shares with `demo` and `fat`.

mod mes;
mod plc;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use crate::sim::{Launcher, Wire};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    simulator: Simulator,
}

#[derive(clap::Subcommand)]
enum Simulator {
    /// Run the MES simulator alone: it takes results, and can order jobs
    Mes(Box<mes::Args>),
    /// Run the software PLC alone: it takes jobs, runs cycles, and can misbehave
    Plc(Box<plc::Args>),
}

pub fn run(args: Args, config: &Path) -> Result<ExitCode> {
    match args.simulator {
        Simulator::Mes(args) => mes::run(*args),
        Simulator::Plc(args) => plc::run(*args, config),
    }
}

#[derive(clap::Args)]
pub(super) struct Rig {
    /// How the agent reaches the software PLC
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    pub link: Wire,
    /// Words to put in front of the agent that is started, such as "qemu-aarch64 -L /usr/aarch64-linux-gnu"
    /// [default: $CELL_AGENT_RUNNER]
    #[arg(long, value_name = "COMMAND")]
    runner: Option<String>,
}

impl Rig {
    /// Starts this same program.
    pub(super) fn launcher(&self) -> Result<Launcher> {
        let launcher = Launcher::new(std::env::current_exe().context("cannot find this program's own file")?);
        Ok(match &self.runner {
            Some(runner) => launcher.with_runner(runner),
            None => launcher,
        })
    }
}

pub(super) fn json_object(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text).map_err(|error| format!("{error}; write a JSON object such as '{{\"recipe\":3}}'"))
}
