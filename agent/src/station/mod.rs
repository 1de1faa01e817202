//! A task for each station, between its machine and the store.

mod link_health;
mod plc;
mod tester;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Context as _;
use plc_io::link::Link;

use crate::run::Context;

/// Starts every station's task. Stations with the same link share one connection.
pub fn start(ctx: &Context) -> anyhow::Result<()> {
    let mut links = HashMap::new();
    for station in &ctx.config.stations {
        let Some(modbus) = station.modbus() else {
            tokio::spawn(tester::run(ctx.clone(), station.clone()));
            continue;
        };
        let link = match links.entry(&modbus.link) {
            Entry::Occupied(shared) => shared.into_mut(),
            Entry::Vacant(first) => first.insert(
                Link::new(modbus.link.clone())
                    .with_context(|| format!("cannot start the link of station {}", station.name))?,
            ),
        };
        tokio::spawn(plc::Driver::new(ctx, station, modbus, link)?.run());
    }
    Ok(())
}
