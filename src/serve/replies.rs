//! The kinds of HTTP response.

use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use http::{HeaderValue, Response, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

pub const HTML: &str = "text/html; charset=utf-8";
pub const CSS: &str = "text/css; charset=utf-8";
pub const SCRIPT: &str = "text/javascript; charset=utf-8";
pub const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";

pub type HttpReply = Response<Vec<u8>>;

pub fn reply(content_type: &'static str, body: impl Into<Vec<u8>>) -> HttpReply {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn plain(status: StatusCode, text: impl Into<Vec<u8>>) -> HttpReply {
    let mut response = reply(TEXT, text);
    *response.status_mut() = status;
    response
}

pub fn json_reply(value: &Value) -> HttpReply {
    reply(JSON, value.to_string())
}

pub fn not_found() -> HttpReply {
    plain(StatusCode::NOT_FOUND, "There is no such page.")
}

pub fn download(content_type: &'static str, name: &str, body: impl Into<Vec<u8>>) -> HttpReply {
    let disposition = format!("attachment; filename*=UTF-8''{}", encoded(name));
    let mut response = reply(content_type, body);
    response.headers_mut().insert(CONTENT_DISPOSITION, header(disposition));
    response
}

/// Adds a sentence that the page shows once it has done what was asked.
pub fn with_remark(mut response: HttpReply, remark: &str) -> HttpReply {
    if !remark.is_empty() {
        response.headers_mut().insert("remark", header(encoded(remark)));
    }
    response
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

fn header(encoded: String) -> HeaderValue {
    encoded.try_into().expect("it is printable ASCII")
}
