//! HTTP requests to the lab, through curl, which spares `cargo xtask` the build of a TLS stack.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::shell::{Run, command};

/// An answer, whatever its status.
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The body.
    pub body: String,
}

impl Response {
    /// The body of a success. Anything else is an error that quotes the body.
    pub fn text(self) -> Result<String> {
        ensure!((200..300).contains(&self.status), "HTTP {}: {}", self.status, self.body.trim());
        Ok(self.body)
    }

    /// The body of a success, parsed.
    pub fn json(self) -> Result<Value> {
        serde_json::from_str(&self.text()?).context("the answer is not JSON")
    }
}

/// A request, to which curl's own options can be added before [`send`].
pub fn request(method: &str, url: &str) -> Command {
    let mut curl = command("curl");
    curl.args(["--disable", "--silent", "--show-error", "--globoff", "--noproxy", "*", "--max-time", "60"]);
    curl.args(["--write-out", "\n%{http_code}", "--request", method, url]);
    curl
}

/// Sends a [`request`].
pub fn send(request: &mut Command, body: Option<&str>) -> Result<Response> {
    let output = match body {
        Some(body) => request.args(["--data-binary", "@-"]).feed(body.as_bytes())?,
        None => request.read()?,
    };
    let (body, status) = output.rsplit_once('\n').context("curl printed no status")?;
    Ok(Response { status: status.parse()?, body: body.to_owned() })
}

/// Sends a plain GET.
pub fn get(url: &str) -> Result<Response> {
    send(&mut request("GET", url), None)
}

/// The items of a list in an answer. One that is left out has none.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A string in an answer. One that is left out is empty.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
