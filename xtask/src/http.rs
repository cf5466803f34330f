//! HTTP requests to the lab, through curl, which spares xtask a TLS stack that would take longer to build than it does.

use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use crate::shell::{Run, command};

/// An answer, whatever its status.
pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) body: String,
}

impl Response {
    /// The body of a success. Anything else is an error that quotes the body.
    pub(crate) fn text(self) -> Result<String> {
        ensure!((200..300).contains(&self.status), "HTTP {}: {}", self.status, self.body.trim());
        Ok(self.body)
    }

    pub(crate) fn json(self) -> Result<Value> {
        serde_json::from_str(&self.text()?).context("the answer is not JSON")
    }
}

/// A request, to which curl's own options can be added before [`send`].
pub(crate) fn request(method: &str, url: &str) -> Command {
    let mut curl = command("curl");
    curl.args(["--disable", "--silent", "--show-error", "--globoff", "--noproxy", "*", "--max-time", "60"]);
    curl.args(["--write-out", "\n%{http_code}", "--request", method, url]);
    curl
}

pub(crate) fn send(request: &mut Command, body: Option<&str>) -> Result<Response> {
    let output = match body {
        Some(body) => request.args(["--data-binary", "@-"]).feed(body.as_bytes()),
        None => request.read(),
    };
    // curl's last line names the cause, and its options would only bury it.
    let output = output.map_err(|error| {
        let url = request.get_args().filter_map(|word| word.to_str()).find(|word| word.starts_with("http"));
        anyhow!("{}: {}", url.unwrap_or_default(), error.to_string().lines().last().unwrap_or_default())
    })?;
    let (body, status) = output.rsplit_once('\n').context("curl printed no status")?;
    Ok(Response { status: status.parse()?, body: body.to_owned() })
}

pub(crate) fn get(url: &str) -> Result<Response> {
    send(&mut request("GET", url), None)
}

/// The items of a list in an answer. One that is left out has none.
pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
