//! `sim mes`, as a PLC programmer or a script uses it.

use crate::support::*;

const SECRET: &str = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

fn sim_mes(flags: &[&str]) -> (Process, Client) {
    let args = [&["sim", "mes", "--listen", "127.0.0.1:0"], flags].concat();
    let mut process = Process::spawn(launcher().command(&args)).unwrap();
    let url = process.wait_for("listening on ").unwrap();
    (process, Client::new(url.trim_end_matches("/api/results")).unwrap())
}

fn deliver(mes: &Client, txn_id: &str) -> Response {
    mes.post("/api/results", &json!({ "txn_id": txn_id, "serial_no": format!("SN-{txn_id}") })).unwrap()
}

#[test]
fn a_repeat_gets_the_same_record_id() {
    let (mut process, mes) = sim_mes(&[]);
    let [first, other, repeat] = ["T/1", "T2", "T/1"].map(|txn_id| deliver(&mes, txn_id).json());
    assert_eq!(first, json!({ "ack": true, "duplicate": false, "mes_record_id": "MES-000001" }));
    assert_eq!(other["mes_record_id"], "MES-000002");
    assert_eq!(repeat, json!({ "ack": true, "duplicate": true, "mes_record_id": "MES-000001" }));
    assert_eq!(mes.get("/api/results").unwrap().json().as_array().unwrap().len(), 2);
    assert_eq!(mes.get("/api/results/T%2F1").unwrap().json()["txn_id"], "T/1");
    assert_eq!(mes.get("/api/results/T3").unwrap().status, 404);
    assert_eq!(mes.post("/api/results", &json!({})).unwrap().status, 400);
    process.signal(Signal::SIGTERM).unwrap();
    assert!(process.wait(PATIENCE).unwrap().success());
    assert!(process.log().contains("SN-T2"));
}

#[test]
fn without_deduplication_a_repeat_is_a_second_record() {
    let (_process, mes) = sim_mes(&["--no-deduplicate"]);
    deliver(&mes, "T1");
    assert_eq!(deliver(&mes, "T1").json(), json!({ "ack": true, "duplicate": false, "mes_record_id": "MES-000002" }));
}

#[test]
fn faults_are_switched_over_http() {
    let (_process, mes) = sim_mes(&[]);
    let switch = |fault: &str, body: &str| mes.send("POST", &format!("/api/chaos/{fault}"), body).unwrap().status;
    switch("down", "");
    assert_eq!(deliver(&mes, "T1").status, 503);
    switch("down", r#"{"retry_after":7}"#);
    assert_eq!(deliver(&mes, "T1").header("retry-after"), Some("7"));
    switch("login-page", "");
    let page = deliver(&mes, "T1");
    assert!(page.status == 200 && page.json().is_null());
    switch("up", "");
    switch("refuse", r#"{"serial_no":"SN-T1","status":404}"#);
    assert_eq!(deliver(&mes, "T1").status, 404);
    assert_eq!(mes.get("/api/results").unwrap().json(), json!([]));
    switch("lose-acks", "");
    assert!(mes.post("/api/results", &json!({ "txn_id": "T2" })).is_err());
    assert_eq!(deliver(&mes, "T2").json()["duplicate"], true);
    assert_eq!([switch("refuse", "{}"), switch("down", "{"), switch("sideways", "")], [400, 400, 404]);
}

#[test]
fn it_orders_by_signed_events_and_checks_token_and_signature() {
    let mut cell = Cell::builder()
        .api_token("api-token")
        .file("mes.token", "\u{feff}mes-token\r\n")
        .file("secret", SECRET)
        .config("source = [{ name = 'mes', secret_file = 'secret' }]")
        .start();
    let file = |name| cell.agent.folder().join(name).to_str().unwrap().to_owned();
    let (secret, token, api_token) = (file("secret"), file("mes.token"), file("api.token"));
    let orders = ["--agent", cell.agent.client().unwrap().url(), "--every", "10ms", "--orders", "2"];
    let (mut by_order, _) = sim_mes(&[&orders[..], &["--agent-token-file", &api_token]].concat());
    let (_by_event, _) = sim_mes(&[&orders[..], &["--source", "mes", "--source-secret-file", &secret]].concat());
    cell.wait_for_records(4);
    assert!(by_order.ended().is_none());

    let (_strict, mes) = sim_mes(&["--token-file", &token, "--secret-file", &secret]);
    assert!(deliver(&mes, "T1").body.contains("token"));
    assert_eq!(deliver(&mes.with_token("mes-token"), "T1").status, 401);
    cell.configure(&format!("mes = {{ url = '{}/in', token_file = 'mes.token', secret_file = 'secret' }}", mes.url()));
    cell.restart();
    cell.order("T1");
    cell.wait_for_status("T1", "CLOSED");
    assert_eq!(mes.get("/api/results").unwrap().status, 401);
    assert_eq!(mes.with_token("mes-token").get("/api/results/T1").unwrap().status, 200);
}
