//! `POST /webhooks/in/{source}`: each verdict, their order, and the signature.

use standardwebhooks::Webhook;

use super::*;

fn ran(jobs: &[(&str, &str)]) -> Vec<(String, String)> {
    jobs.iter().map(|(txn_id, serial_no)| (txn_id.to_string(), serial_no.to_string())).collect()
}

#[test]
fn a_duplicate_is_known_by_source_and_id_or_else_by_its_bytes() {
    let mut cell = start_unplugged(with_sources());
    let created = event("created", "A", 1, "T1");
    let nameless = with(event("created", "B", 1, "T2"), json!({ "id": null }));
    assert_eq!([verdict(&cell, &created), verdict(&cell, &nameless)], ["applied"; 2]);
    cell.restart();
    assert_eq!([verdict(&cell, &created), verdict(&cell, &nameless)], ["duplicate"; 2]);

    assert_eq!(verdict(&cell, &with(event("updated", "A", 2, "T1"), json!({ "id": created["id"] }))), "duplicate");
    assert_eq!(cell.job("T1")["serial_no"], "SN1");
    assert_eq!(verdict(&cell, &with(nameless, json!({ "sequence": 2 }))), "applied");
    assert_eq!(send_event(&cell, "erp", &created).json()["verdict"], "applied");
}

#[test]
fn the_first_verdict_that_fits_is_given() {
    let cell = with_sources().start();
    assert_eq!(verdict(&cell, &event("created", "A", 1, "T1")), "applied");
    cell.wait_for_record("T1");
    assert_eq!(verdict(&cell, &event("closed", "A", 5, "T1")), "too_late");

    // Each step takes away the reason for the verdict before it.
    let mut sent = with(event("painted", "A", 4, "T1"), json!({ "origin": "cell1", "id": "closed-A-5-T1" }));
    for (change, expected) in [
        (json!({}), "duplicate"),
        (json!({ "id": 1 }), "echo"),
        (json!({ "id": 2, "origin": "mes" }), "ignored"),
        (json!({ "id": 3, "type": "job.updated" }), "stale"),
        (json!({ "id": 4, "sequence": 5 }), "terminal"),
        (json!({ "id": 5, "type": "job.reopened" }), "too_late"),
        (json!({ "id": 6, "data": order("T2") }), "applied"),
    ] {
        sent = with(sent, change);
        assert_eq!(verdict(&cell, &sent), expected);
    }
    assert_eq!(jobs_run(&cell), ran(&[("T1", "SN1"), ("T2", "SN1")]));
}

#[test]
fn only_applied_and_too_late_advance_the_ledger() {
    let cell = with_sources().start();
    assert_eq!(verdict(&cell, &with(event("created", "A", 90, "T1"), json!({ "origin": "cell1" }))), "echo");
    assert_eq!(verdict(&cell, &with(event("painted", "A", 91, "T1"), json!({ "data": { "txn_id": [] } }))), "ignored");
    let unfit =
        with(event("created", "A", 92, "T1"), json!({ "data": { "txn_id": "T1", "serial_no": "9".repeat(33) } }));
    assert!(refused(send_event(&cell, "mes", &unfit), 422, "invalid_value").contains("serial_no"));
    assert_eq!(verdict(&cell, &event("cancelled", "A", 1, "T1")), "applied");
    assert_eq!(verdict(&cell, &event("updated", "A", 93, "T1")), "terminal");
    assert_eq!(verdict(&cell, &with(event("reopened", "A", 2, "T1"), json!({ "id": unfit["id"] }))), "applied");

    cell.wait_for_record("T1");
    assert_eq!(verdict(&cell, &event("updated", "A", 9, "T1")), "too_late");
    assert_eq!(verdict(&cell, &event("updated", "A", 8, "T1")), "stale");
    assert_eq!(cell.job("T1")["serial_no"], "SN2");
}

#[test]
fn each_scope_has_its_own_number_which_survives_a_restart() {
    let mut cell = start_unplugged(with_sources());
    assert_eq!(verdict(&cell, &event("updated", "A", 7, "T1")), "applied");
    cell.restart();
    assert_eq!(verdict(&cell, &event("created", "A", 6, "T1")), "stale");
    assert_eq!(verdict(&cell, &event("cancelled", "A", 6, "T1")), "stale");
    assert_eq!(verdict(&cell, &event("created", "B", 1, "T2")), "applied");
    assert_eq!(verdict(&cell, &with(event("created", "A", 1, "T3"), json!({ "tenantId": "plant2" }))), "applied");
    let equal = json!({ "id": "later", "data": { "txn_id": "T1", "serial_no": "later" } });
    assert_eq!(verdict(&cell, &with(event("updated", "A", 7, "T1"), equal)), "applied");

    cell.plc.plug_in().unwrap();
    assert_eq!(jobs_run(&cell), ran(&[("T1", "later"), ("T2", "SN1"), ("T3", "SN1")]));
}

#[test]
fn without_a_sequence_or_a_scope_the_time_decides() {
    let cell = start_unplugged(with_sources());
    for (txn_id, missing) in [("T1", "sequence"), ("T2", "sequenceScope")] {
        let at = |number, time: Value| {
            with(event("updated", txn_id, number, txn_id), json!({ missing: null, "occurredAt": time }))
        };
        assert_eq!(verdict(&cell, &at(1, json!(2000))), "applied");
        assert_eq!(verdict(&cell, &at(2, json!(1999))), "stale");
        assert_eq!(verdict(&cell, &at(3, json!("1970-01-01T00:00:01Z"))), "stale");
        assert_eq!(verdict(&cell, &at(4, json!(2000))), "applied");
        assert_eq!(cell.job(txn_id)["serial_no"], "SN4");
    }
    assert_eq!(verdict(&cell, &json!({ "type": "job.created", "data": order("T3") })), "applied");
    assert_eq!(verdict(&cell, &json!({ "type": "job.deleted", "data": { "txn_id": "T3" } })), "applied");
    assert_eq!(verdict(&cell, &json!({ "type": "job.updated", "data": order("T3") })), "terminal");
}

#[test]
fn an_ended_job_runs_only_if_it_is_reopened() {
    let mut cell = start_unplugged(with_sources());
    let endings = ["closed", "cancelled", "deleted", "closed_deleted"];
    for ending in endings {
        assert_eq!(verdict(&cell, &event("created", ending, 1, ending)), "applied");
        assert_eq!(verdict(&cell, &event(ending, ending, 2, "another-id")), "applied");
    }
    assert_eq!(verdict(&cell, &event("cancelled", "early", 2, "early")), "applied");
    cell.restart();
    for ending in endings {
        assert_eq!(verdict(&cell, &event("updated", ending, 2, ending)), "terminal");
        assert_eq!(verdict(&cell, &event("created", ending, 3, ending)), "terminal");
        let job = cell.job(ending);
        assert_eq!((&job["status"], &job["cancelled"]), (&json!("RECEIVED"), &json!(true)));
    }
    assert_eq!(verdict(&cell, &event("created", "early", 3, "early")), "terminal");
    assert_eq!(verdict(&cell, &event("deleted", "closed", 3, "closed")), "applied");
    assert_eq!(verdict(&cell, &event("reopened", "cancelled", 4, "cancelled")), "applied");
    assert_eq!(verdict(&cell, &event("reopened", "deleted", 4, "new-id")), "applied");

    cell.plc.plug_in().unwrap();
    assert_eq!(jobs_run(&cell), ran(&[("cancelled", "SN4"), ("new-id", "SN4")]));
}

#[test]
fn a_job_at_the_machine_is_untouched_and_still_reported() {
    let tester = testers::accepting();
    let cell = with_sources().station(&format!("link = '{}'", tester.origin())).start();
    assert_eq!(verdict(&cell, &event("created", "A", 1, "T1")), "applied");
    let before = cell.wait_for_status("T1", "SENT_TO_PLC");
    assert_eq!(verdict(&cell, &event("updated", "A", 2, "T1")), "too_late");
    assert_eq!(verdict(&cell, &event("cancelled", "A", 3, "another-id")), "too_late");
    assert_eq!(cell.job("T1"), before);
    assert!(!is_duplicate(cell.post(RESULTS, &json!({ "txn_id": "T1", "result": "OK" }))));
    assert_eq!(cell.wait_for_record("T1")["serial_no"], "SN1");
}

#[test]
fn one_txn_id_makes_one_job_whichever_scope_or_route_brings_it() {
    let cell = start_unplugged(with_sources());
    assert!(!is_duplicate(cell.post(ORDERS, &order("T1"))));
    assert_eq!(verdict(&cell, &event("created", "A", 1, "T1")), "applied");
    assert_eq!(verdict(&cell, &event("created", "B", 1, "T1")), "applied");
    assert_eq!(verdict(&cell, &event("created", "C", 1, "T2")), "applied");
    assert!(is_duplicate(cell.post(ORDERS, &order("T2"))));
    cell.plc.plug_in().unwrap();
    cell.wait_for_status("T1", "CLOSED");
    assert_eq!(verdict(&cell, &event("reopened", "D", 1, "T1")), "too_late");
    assert_eq!(jobs_run(&cell), ran(&[("T1", "SN1"), ("T2", "SN1")]));
}

#[test]
fn the_end_of_a_scope_ends_no_other_scope() {
    let cell = start_unplugged(with_sources());
    let unscoped = |event| with(event, json!({ "sequenceScope": null }));
    assert_eq!(verdict(&cell, &event("created", "A", 1, "T1")), "applied");
    assert_eq!(verdict(&cell, &event("deleted", "A", 2, "T1")), "applied");
    assert_eq!(verdict(&cell, &unscoped(event("updated", "", 3, "T1"))), "terminal");
    assert_eq!(verdict(&cell, &event("created", "B", 4, "T1")), "applied");
    assert_eq!(verdict(&cell, &unscoped(event("cancelled", "", 1, "T2"))), "applied");
    assert_eq!(verdict(&cell, &event("created", "C", 1, "T2")), "terminal");

    cell.plc.plug_in().unwrap();
    cell.wait_for_status("T1", "CLOSED");
    assert_eq!(verdict(&cell, &event("closed", "B", 5, "T1")), "too_late");
    assert_eq!(verdict(&cell, &event("created", "D", 1, "T1")), "too_late");
    assert_eq!(jobs_run(&cell), ran(&[("T1", "SN4")]));
}

#[test]
fn a_malformed_event_is_refused() {
    let cell = start_unplugged(with_sources());
    for (change, named) in [
        (json!({ "type": null }), "type"),
        (json!({ "data": null }), "data"),
        (json!({ "data": "T1" }), "data"),
        (json!({ "data": {} }), "txn_id"),
        (json!({ "sequence": -1 }), "sequence"),
        (json!({ "occurredAt": "yesterday" }), "occurredAt"),
    ] {
        let response = send_event(&cell, "mes", &with(event("created", "A", 1, "T1"), change));
        assert!(refused(response, 422, "invalid_value").contains(named));
    }
    refused(send_event(&cell, "crm", &event("created", "A", 1, "T1")), 404, "not_found");
    assert_eq!(cell.job("T1"), Value::Null);
}

#[test]
fn signatures_of_the_reference_library_are_checked_against_every_secret() {
    const NEWER: &str = "whsec_Hx4dHBsaGRgXFhUUExIREA8ODQwLCgkIBwYFBAMCAQA=";
    const WRONG: &str = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=";
    let cell =
        with_sources().file("mes.secret", format!("\u{feff}{SECRET}\r\n\r\n{NEWER} \r\n")).api_token("t0ken").start();
    let anonymous = cell.agent.client().unwrap();
    let body = format!("\u{feff}{:#}", event("created", "A", 1, "T1"));
    let send = |secrets: &[&str], age: i64, sent: &str| {
        let time = jiff::Timestamp::now().as_second() - age;
        let sign = |secret: &&str| Webhook::new(secret).unwrap().sign("msg_1", time, body.as_bytes()).unwrap();
        let client = anonymous
            .with_header("webhook-id", "msg_1")
            .with_header("webhook-timestamp", &time.to_string())
            .with_header("webhook-signature", &secrets.iter().map(sign).collect::<Vec<_>>().join(" "));
        post_bytes(&client, "/webhooks/in/mes", sent)
    };

    refused(send(&[WRONG], 0, &body), 401, "unauthorized");
    refused(send(&[], 0, &body), 401, "unauthorized");
    refused(send(&[SECRET], 0, &format!("{body} ")), 401, "unauthorized");
    refused(send(&[SECRET], 0, "not JSON"), 401, "unauthorized");
    refused(post_bytes(&cell.client(), "/webhooks/in/mes", body.clone()), 401, "unauthorized");
    for age in [301, -400] {
        assert!(refused(send(&[SECRET], age, &body), 401, "unauthorized").contains("clock"));
    }
    assert_eq!(send(&[SECRET], 0, &body).json()["verdict"], "applied");
    for (secrets, age) in [(&[NEWER][..], 0), (&[WRONG, NEWER], 200), (&[SECRET], -290)] {
        assert_eq!(send(secrets, age, &body).json()["verdict"], "duplicate");
    }
    refused(send(&[WRONG], 0, &body), 401, "unauthorized");
}

#[test]
fn an_order_that_comes_after_its_cancellation_does_not_run() {
    let cell = with_sources().start();
    assert_eq!(verdict(&cell, &event("cancelled", "A", 2, "T1")), "applied");
    cell.order("T1");
    assert_eq!(cell.job("T1")["cancelled"], true);
}

#[test]
fn an_old_ending_without_sequence_or_id_does_not_cancel_a_reopened_job() {
    let cell = start_unplugged(with_sources());
    let at = |kind, time: u64| with(event(kind, "A", time, "T1"), json!({ "sequence": null, "occurredAt": time }));
    assert_eq!([verdict(&cell, &at("created", 100)), verdict(&cell, &at("reopened", 300))], ["applied"; 2]);
    assert_eq!(verdict(&cell, &with(at("cancelled", 200), json!({ "data": {} }))), "stale");
}
