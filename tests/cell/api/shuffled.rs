//! Many jobs' events, shuffled and repeated, with restarts between them, against a model of the rules.
//!
//! In the end the PLC must have run exactly the jobs that the model says, each once and from the right snapshot.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::*;

const SCOPES: usize = 24;
const RESTARTS: usize = 5;

#[derive(Clone, Debug)]
struct Change {
    kind: &'static str,
    scope: usize,
    sequence: u64,
    txn_id: String,
}

impl Change {
    fn ends(&self) -> bool {
        !matches!(self.kind, "created" | "updated" | "reopened")
    }
}

#[derive(Default)]
struct Scope {
    seen: BTreeSet<u64>,
    highest: u64,
    ended: bool,
    current: Option<String>,
}

#[derive(Default)]
struct Model {
    scopes: BTreeMap<usize, Scope>,
    /// The serial number of each job that has run or is to run.
    jobs: BTreeMap<String, String>,
    gone_to_plc: BTreeSet<String>,
}

impl Model {
    /// Checks a verdict and takes it in. Only while the PLC runs is it open whether a waiting job has gone there.
    fn follow(&mut self, change: &Change, verdict: &str, plc_runs: bool) {
        let scope = self.scopes.entry(change.scope).or_default();
        let subject = scope.current.clone().filter(|_| change.ends()).unwrap_or_else(|| change.txn_id.clone());
        if verdict == "too_late" && plc_runs && self.jobs.contains_key(&subject) {
            self.gone_to_plc.insert(subject.clone());
        }
        let expected = match () {
            () if !scope.seen.insert(change.sequence) => "duplicate",
            () if change.sequence < scope.highest => "stale",
            () if scope.ended && matches!(change.kind, "created" | "updated") => "terminal",
            () if self.gone_to_plc.contains(&subject) => "too_late",
            () => "applied",
        };
        assert_eq!(verdict, expected, "for {change:?}");
        if matches!(verdict, "applied" | "too_late") {
            (scope.highest, scope.ended) = (change.sequence, change.ends());
        }
        if verdict == "applied" && change.ends() {
            self.jobs.remove(&subject);
        } else if verdict == "applied" {
            let replaced = scope.current.replace(subject.clone()).filter(|old| !self.gone_to_plc.contains(old));
            self.jobs.retain(|txn_id, _| Some(txn_id) != replaced.as_ref());
            self.jobs.insert(subject, format!("SN{}", change.sequence));
        }
    }

    fn wait_for_the_plc(&mut self, cell: &Cell) {
        for txn_id in self.jobs.keys() {
            cell.wait_for_record(txn_id);
            self.gone_to_plc.insert(txn_id.clone());
        }
    }
}

/// What happened to one job in the MES, in order.
fn life(scope: usize, rng: &mut Rng) -> Vec<Change> {
    let mut changes = vec![Change { kind: "created", scope, sequence: 1, txn_id: format!("T{scope}") }];
    for _ in 0..rng.usize(1..7) {
        let mut next = changes[changes.len() - 1].clone();
        let kinds = if next.ends() {
            ["reopened", "reopened", "updated", "deleted"]
        } else {
            ["updated", "updated", "cancelled", "closed"]
        };
        (next.kind, next.sequence) = (kinds[rng.usize(..4)], next.sequence + rng.u64(1..3));
        if next.kind == "reopened" && rng.bool() {
            next.txn_id.push('r');
        }
        changes.push(next);
    }
    changes
}

fn run(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let mut arrivals = Vec::new();
    for scope in 0..SCOPES {
        // Some scopes are a little out of order, and some wholly.
        let delay = [3, 8, 1000][scope % 3];
        for change in life(scope, &mut rng) {
            for _ in 0..rng.usize(1..3) {
                arrivals.push(((change.sequence + rng.u64(..delay)) * 1000 / (delay + 10), change.clone()));
            }
        }
    }
    arrivals.sort_by_key(|(time, _)| *time);

    let (mut cell, mut model, mut verdicts) = (start_unplugged(with_sources()), Model::default(), BTreeSet::new());
    for (round, arrivals) in arrivals.chunks(arrivals.len().div_ceil(RESTARTS)).enumerate() {
        let plc_runs = round % 2 == 1;
        cell.agent.kill();
        if plc_runs {
            cell.plc.plug_in().unwrap();
        }
        cell.restart();
        for (_, change) in arrivals {
            // No verdict says whether the job that a new id replaces had gone to the PLC, so let it get there.
            let current = model.scopes.get(&change.scope).and_then(|scope| scope.current.as_ref());
            if plc_runs && current.is_some_and(|current| *current != change.txn_id) {
                model.wait_for_the_plc(&cell);
            }
            let verdict =
                verdict(&cell, &event(change.kind, &change.scope.to_string(), change.sequence, &change.txn_id));
            model.follow(change, &verdict, plc_runs);
            verdicts.insert(verdict);
        }
        if plc_runs {
            model.wait_for_the_plc(&cell);
            cell.plc.unplug();
        }
    }
    cell.plc.plug_in().unwrap();
    cell.restart();
    let mut ran = jobs_run(&cell);
    ran.sort();
    assert_eq!(ran, Vec::from_iter(model.jobs));
    assert_eq!(Vec::from_iter(verdicts), ["applied", "duplicate", "stale", "terminal", "too_late"]);
}

/// `CELL_AGENT_EVENT_SEEDS` sets how many seeds are run.
#[test]
fn no_job_runs_twice_after_its_end_or_from_an_older_snapshot() {
    for seed in 0..std::env::var("CELL_AGENT_EVENT_SEEDS").map_or(2, |seeds| seeds.parse().unwrap()) {
        println!("seed {seed}");
        run(seed);
    }
}
