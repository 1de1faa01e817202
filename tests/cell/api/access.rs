//! Tokens, TLS, and the guard against web pages.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

fn with_password(client: &Client, password: &str) -> Client {
    client.with_header("authorization", &format!("Basic {}", BASE64_STANDARD.encode(format!("anyone:{password}"))))
}

fn with_testers() -> CellBuilder {
    Cell::builder()
        .file("leak.token", "leak-s3cret")
        .file("eol.token", "eol-s3cret")
        .station("name = 'leak'\nlink = 'inbound'\ntoken_file = '$DIR/leak.token'")
        .station("name = 'eol'\nlink = 'inbound'\ntoken_file = '$DIR/eol.token'")
        .station("name = 'scale'\nlink = 'inbound'")
}

fn report(client: &Client, station: Option<&str>) -> u16 {
    client.post(RESULTS, &json!({ "station": station, "result_id": "R1", "result": "OK" })).unwrap().status
}

#[test]
fn each_token_opens_its_own_routes() {
    let cell = with_testers()
        .api_token("api:s3cret")
        .file("operator.token", "\u{feff}operator-s3cret\r\n")
        .config("api.operator_token_file = '$DIR/operator.token'")
        .start();
    let nobody = cell.agent.client().unwrap();
    let job = with(order("T1"), json!({ "station": "scale" }));
    cell.order_with(&job);
    // Reading, ordering, and reporting for leak, eol and scale.
    for (who, client, expected) in [
        ("nobody", nobody.clone(), [401; 5]),
        ("a prefix", nobody.with_token("api:s3cre"), [401; 5]),
        ("a longer token", nobody.with_token("api:s3cret2"), [401; 5]),
        ("a wrong password", with_password(nobody, "wrong"), [401; 5]),
        ("the API token", nobody.with_header("authorization", "bearer api:s3cret"), [200; 5]),
        ("it as a password", with_password(nobody, "api:s3cret"), [200, 401, 401, 401, 401]),
        ("the operator", nobody.with_token("operator-s3cret"), [200, 401, 401, 401, 401]),
        ("leak", nobody.with_token("leak-s3cret"), [401, 401, 200, 401, 401]),
    ] {
        let (read, ordered) = (client.get("/api/jobs/T1").unwrap().status, client.order(&job).unwrap().status);
        let [leak, eol, scale] = ["leak", "eol", "scale"].map(|station| report(&client, Some(station)));
        assert_eq!([read, ordered, leak, eol, scale], expected, "for {who}");
    }
    // An action that gets past the guard is refused for its empty body.
    let act = |client: Client| client.post("/api/actions", &json!({})).unwrap().status;
    let callers = [cell.client(), with_password(nobody, "operator-s3cret"), nobody.with_token("operator-s3cret")];
    assert_eq!(callers.map(act), [401, 401, 422]);

    let asked = nobody.get("/openapi.json").unwrap();
    assert!(asked.header("www-authenticate").unwrap().starts_with("Basic "));
    refused(asked, 401, "unauthorized");
    refused(post_bytes(nobody, RESULTS, "{"), 401, "unauthorized");
    assert_eq!(["/healthz", "/readyz"].map(|path| nobody.get(path).unwrap().status), [200; 2]);
    assert!(!cell.agent.log().contains("s3cret"));
}

#[test]
fn a_stations_token_guards_and_names_it_even_without_an_api_token() {
    let cell = with_testers().start();
    let nobody = cell.client();
    assert_eq!([report(&nobody, Some("leak")), report(&nobody.with_token("eol-s3cret"), Some("leak"))], [401; 2]);
    assert_eq!([report(&nobody.with_token("eol-s3cret"), None), report(&nobody, Some("scale"))], [200; 2]);
    let stations: Vec<_> = cell.wait_for_records(2).iter().map(|record| record["station"].clone()).collect();
    assert_eq!(stations, ["eol", "scale"]);
}

#[test]
fn a_web_page_cannot_place_an_order_where_there_is_no_token() {
    let cell = Cell::builder().station("link = 'inbound'").start();
    let client = cell.client();
    for content_type in ["text/plain", "application/x-www-form-urlencoded", "text/plain; application/json"] {
        let form = client.with_header("content-type", content_type);
        refused(form.send("POST", ORDERS, order("T1").to_string()).unwrap(), 415, "unsupported_media_type");
    }
    refused(client.send("POST", ORDERS, order("T1").to_string()).unwrap(), 415, "unsupported_media_type");
    for page in [
        client.with_header("origin", "http://shop.example"),
        client.with_header("origin", "http://127.0.0.1:1"),
        client.with_header("origin", "null"),
        client.with_header("host", "shop.example:8080").with_header("origin", "http://shop.example:8080"),
        client.with_header("host", "localhost.shop.example"),
    ] {
        refused(page.order(&order("T1")).unwrap(), 403, "forbidden");
        refused(page.get("/api/jobs/T1").unwrap(), 403, "forbidden");
        assert_eq!(report(&page, None), 403);
    }
    let preflight = client.with_header("origin", "http://shop.example").send("OPTIONS", ORDERS, "").unwrap();
    assert_eq!(preflight.header("access-control-allow-origin"), None);

    assert!(!is_duplicate(client.with_header("origin", client.url()).order(&order("T1")).unwrap()));
    for host in ["localhost:8080", "LOCALHOST", "[::1]:8080"] {
        assert!(is_duplicate(client.with_header("host", host).order(&order("T1")).unwrap()));
    }
}

#[test]
fn with_a_token_any_host_name_will_do() {
    let cell = Cell::builder().api_token("s3cret").start();
    assert!(!is_duplicate(cell.client().with_header("host", "cell3.plant.example").order(&order("T1")).unwrap()));
}

#[test]
fn the_api_speaks_tls_when_it_has_a_certificate() {
    let [ours, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let mut cell = Cell::builder()
        .file("api.crt", ours.cert.pem())
        .file("api.key", ours.signing_key.serialize_pem())
        .config("api = { cert_file = '$DIR/api.crt', key_file = '$DIR/api.key' }")
        .start();
    let url = cell.client().url().to_owned();
    assert!(Client::trusting(&url, &other.cert.pem()).unwrap().order(&order("T1")).is_err());
    assert!(Client::new(&url.replace("https:", "http:")).unwrap().order(&order("T1")).is_err());
    assert!(!is_duplicate(Client::trusting(&url, &ours.cert.pem()).unwrap().order(&order("T1")).unwrap()));
    cell.wait_for_record("T1");

    cell.agent.kill();
    cell.agent.write_file("api.key", other.signing_key.serialize_pem()).unwrap();
    let refusal = cell.cli(&["run"]);
    assert_eq!(refusal.code, Some(78));
    assert!(refusal.stderr.contains("key_file"), "{}", refusal.stderr);
}
