//! Takes results from the store to the MES. `docs/mes-results.md` gives the rules.

mod body;
mod certificates;
mod client;
mod courier;
mod outbox;
mod queue;
mod requests;
mod sample;
mod template;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use body::Body;
pub(crate) use certificates::CertificateEnd;
pub(crate) use courier::Courier;
pub(crate) use requests::{Requests, masked};
pub(crate) use sample::sample_job;

use crate::config::{ConfigError, QueueOrder};
use crate::run::Context;
use queue::Queue;

const PULSE: Duration = Duration::from_secs(2);

/// Reads the files that `[mes]` names, and starts the queues.
pub fn start(context: &Context) -> Result<(), ConfigError> {
    let courier = Arc::new(Courier::load(&context.config)?);
    tokio::spawn(certificates::watch(CertificateEnd::read_all(&context.config)?, context.board.clone()));
    match context.config.mes.order {
        QueueOrder::Cell => start_queue(context, &courier, None),
        QueueOrder::Station => drop(tokio::spawn(start_station_queues(context.clone(), courier))),
    }
    Ok(())
}

/// Follows the store and not the configuration, since a station that is gone may still have results.
async fn start_station_queues(context: Context, courier: Arc<Courier>) {
    let mut summary = context.store.watch();
    let mut started = HashSet::new();
    loop {
        let new: Vec<_> =
            summary.borrow_and_update().stations.keys().filter(|name| !started.contains(*name)).cloned().collect();
        for station in new {
            start_queue(&context, &courier, Some(station.clone()));
            started.insert(station);
        }
        if summary.changed().await.is_err() {
            return;
        }
    }
}

fn start_queue(context: &Context, courier: &Arc<Courier>, station: Option<String>) {
    let pulse = context.board.pulse(station.as_ref().map_or("relay".into(), |name| format!("relay of {name}")));
    let queue = Queue::new(&context.config.mes, courier.clone(), context.store.clone(), context.board.clone(), station);
    // The pulse shares the queue's task, so it stops if the queue blocks, but not while it waits. Each wait has a
    // time limit, or is for the store's writer, which has a pulse of its own.
    let beat = async move {
        loop {
            pulse.beat();
            tokio::time::sleep(PULSE).await;
        }
    };
    tokio::spawn(async move { tokio::join!(queue.run(), beat) });
}
