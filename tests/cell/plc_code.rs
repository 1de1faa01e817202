//! `plc-code`. The code itself is pinned by the snapshots of `plc_io::codegen`.

use crate::support::*;

#[test]
fn it_writes_each_format_for_the_chosen_station() {
    let cell = Cell::builder()
        .station("result_fields = [{ name = 'torque', type = 'f32' }]")
        .station("name = 'leak'\nlink = 'inbound'")
        .build();
    let layout_id = cell.plc.with(0, |program, _| format!("{:04X}", program.layout().id()));
    let formats = [
        ("iec", "value_torque : REAL;"),
        ("openplc", "agent_0 AT %QW500 : WORD;"),
        ("SCL", "MB_SERVER"),
        ("markdown", "| holding:63 | 400064 | 2 | PLC | torque | f32 |"),
        ("csv", "holding:63,400064,2,PLC,torque,f32,"),
    ];
    for (format, line) in formats {
        let output = cell.cli(&["plc-code", "--format", format]);
        assert!(output.stdout.contains(line) && output.stdout.contains(&layout_id), "{format}: {output:?}");
    }
}

#[test]
fn with_several_stations_it_asks_which() {
    let cell = Cell::builder().station("").station("name = 'glue-2'").build();
    for args in [&["plc-code"][..], &["plc-code", "--station", "oven"]] {
        let output = cell.cli(args);
        assert!(output.code == Some(1) && output.stderr.contains("--station: press, glue-2"), "{output:?}");
    }
    assert!(cell.cli(&["plc-code", "--station", "glue-2"]).stdout.contains("FUNCTION_BLOCK CellAgent_glue_2\n"));
}
