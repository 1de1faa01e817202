//! `/metrics` and the example rules, as Prometheus's own tool judges them.

use std::fs::File;
use std::process::Command;

use crate::support::*;

const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/examples/alerts.yml");

#[track_caller]
fn assert_accepted(promtool: &mut Command) {
    let output = promtool.output().expect("install prometheus, for promtool");
    let text = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&text));
}

#[test]
fn promtool_accepts_the_metrics_and_the_rules_which_name_only_real_ones() {
    let cell = Cell::start();
    cell.mes.refuse("T2", 422);
    ["T1", "T2"].iter().for_each(|txn_id| cell.order(txn_id));
    cell.wait_for_job("T2", |job| job["parked"] == true);
    let expected = [
        "cell_agent_backlog 1.0\n",
        "cell_agent_open_work{station=\"press\",state=\"parked\"} 1.0\n",
        "cell_agent_link_up{station=\"press\"} 1.0\n",
        "cell_agent_results_stored_total 2\n",
        "cell_agent_results_closed_total 1\n",
        "cell_agent_mes_attempts_total 2\n",
        "cell_agent_mes_failures_total 1\n",
        "cell_agent_sequence_gaps_total 0\n",
    ];
    let metrics = cell.get("/metrics").body;
    assert!(expected.iter().all(|line| metrics.contains(line)), "{metrics}");
    let file = File::open(cell.agent.write_file("metrics.txt", &metrics).unwrap()).unwrap();
    assert_accepted(Command::new("promtool").args(["check", "metrics"]).stdin(file));
    assert_accepted(Command::new("promtool").args(["check", "rules", RULES]));

    let rules = std::fs::read_to_string(RULES).unwrap();
    let words = rules.split(|character: char| !character.is_alphanumeric() && character != '_');
    for name in words.filter(|word| word.starts_with("cell_agent_")) {
        assert!(metrics.lines().any(|line| line.split([' ', '{']).next() == Some(name)), "{name}");
    }
    let manual = include_str!("../../docs/operating.md");
    for name in metrics.lines().filter_map(|line| line.strip_prefix("# TYPE cell_agent_")?.split(' ').next()) {
        assert!(manual.contains(&format!("`{name}")), "{name} is not documented");
    }
}
