//! Standard Webhooks signatures as the other party makes and checks them.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::hmac;

const TOLERANCE_SECONDS: u64 = 300;

/// A signing secret that the MES shares with the agent.
#[derive(Clone)]
pub struct Secret(hmac::Key);

impl Secret {
    /// Reads `whsec_` followed by base64.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let key = BASE64_STANDARD.decode(text.strip_prefix("whsec_").unwrap_or(text)).ok();
        let key = key.context("a signing secret is `whsec_` followed by base64")?;
        Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, &key)))
    }

    /// The value of the `webhook-signature` header.
    pub fn sign(&self, id: &str, timestamp: i64, body: &[u8]) -> String {
        let signed = [format!("{id}.{timestamp}.").as_bytes(), body].concat();
        format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(&self.0, &signed)))
    }

    pub(super) fn has_signed(&self, request: &super::Request) -> bool {
        let header = |name| request.header(name).unwrap_or_default();
        let Ok(timestamp) = header("webhook-timestamp").parse::<i64>() else { return false };
        let expected = self.sign(header("webhook-id"), timestamp, request.body.as_bytes());
        jiff::Timestamp::now().as_second().abs_diff(timestamp) <= TOLERANCE_SECONDS
            && header("webhook-signature").split(' ').any(|signature| signature == expected)
    }
}
