//! Register addresses and link URLs, as a person types them. What is accepted prints as text that means the same.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use plc_io::layout::Address;
use plc_io::link::LinkUrl;

pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    prints_back::<Address>(&text);
    prints_back::<LinkUrl>(&text);
}

fn prints_back<T: FromStr<Err: Display> + Display + Debug + PartialEq>(text: &str) {
    match text.parse::<T>() {
        Ok(parsed) => assert_eq!(parsed.to_string().parse().ok().as_ref(), Some(&parsed), "printed as {parsed}"),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}
