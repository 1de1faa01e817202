//! A blocking HTTP client that calls an agent as an MES would.

use anyhow::{Context, Result};
use hyper::{HeaderMap, Method};
use serde_json::Value;

use super::{PATIENCE, RUNTIME, Secret};

/// Calls one server. Any status is an `Ok`; an `Err` means that no answer came.
#[derive(Clone)]
pub struct Client {
    url: String,
    headers: Vec<(String, String)>,
    http: reqwest::Client,
}

/// An answer, read whole.
#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Response {
    /// The body, or `null` if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

impl Client {
    /// `url` is what comes before each path, such as `http://127.0.0.1:8080`.
    pub fn new(url: &str) -> Result<Self> {
        Self::build(url, reqwest::Client::builder())
    }

    /// For a server with TLS, whose certificate leads to the authority in `ca_pem`.
    pub fn trusting(url: &str, ca_pem: &str) -> Result<Self> {
        let authority = reqwest::Certificate::from_pem(ca_pem.as_bytes())?;
        Self::build(url, reqwest::Client::builder().add_root_certificate(authority))
    }

    fn build(url: &str, builder: reqwest::ClientBuilder) -> Result<Self> {
        let http = builder.no_proxy().redirect(reqwest::redirect::Policy::none()).timeout(PATIENCE).build()?;
        Ok(Self { url: url.trim_end_matches('/').to_owned(), headers: Vec::new(), http })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// A client that sends this header too, in place of an earlier one of the same name.
    pub fn with_header(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(earlier, _)| !earlier.eq_ignore_ascii_case(name));
        client.headers.push((name.to_owned(), value.to_owned()));
        client
    }

    pub fn with_token(&self, token: &str) -> Self {
        self.with_header("authorization", &format!("Bearer {token}"))
    }

    pub fn get(&self, path: &str) -> Result<Response> {
        self.send("GET", path, Vec::new())
    }

    pub fn post(&self, path: &str, body: &Value) -> Result<Response> {
        self.with_header("content-type", "application/json").send("POST", path, body.to_string())
    }

    /// Sends these bytes, with no content type unless [`Self::with_header`] gave one.
    pub fn send(&self, method: &str, path: &str, body: impl Into<Vec<u8>>) -> Result<Response> {
        let url = format!("{}{path}", self.url);
        let mut request = self.http.request(Method::from_bytes(method.as_bytes())?, &url).body(body.into());
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let exchange = async {
            let response = request.send().await?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            let body = String::from_utf8_lossy(&response.bytes().await?).into_owned();
            reqwest::Result::Ok(Response { status, headers, body })
        };
        RUNTIME.block_on(exchange).with_context(|| format!("no answer to {method} {url}"))
    }

    pub fn order(&self, order: &Value) -> Result<Response> {
        self.post("/api/job-orders", order)
    }

    /// Signs a life-cycle event and sends it as `source`.
    pub fn event(&self, source: &str, secret: &Secret, event: &Value) -> Result<Response> {
        let id = format!("msg_{}", uuid::Uuid::now_v7().simple());
        let now = jiff::Timestamp::now().as_second();
        self.with_header("webhook-id", &id)
            .with_header("webhook-timestamp", &now.to_string())
            .with_header("webhook-signature", &secret.sign(&id, now, event.to_string().as_bytes()))
            .post(&format!("/webhooks/in/{source}"), event)
    }

    /// What the agent knows of a job, or `null` if it knows nothing.
    pub fn job(&self, txn_id: &str) -> Result<Value> {
        let txn_id = percent_encoding::utf8_percent_encode(txn_id, percent_encoding::NON_ALPHANUMERIC);
        let response = self.get(&format!("/api/jobs/{txn_id}"))?;
        Ok(if response.status == 200 { response.json() } else { Value::Null })
    }
}
