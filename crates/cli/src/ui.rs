//! `ui`: the web page on a loopback port, with its questions passed on to wherever the answers are.

use std::io::{self, IsTerminal};
use std::net::Ipv4Addr;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use super::exit::{Exit, describe, usage};
use super::lookup::{Lookup, Subject};
use super::options::Selection;
use super::screen;
use super::source::{Filter, Source};
use podvitals_api::http::{self, Problem};
use podvitals_api::web;

const STATUS_INTERVAL: Duration = Duration::from_secs(10);
/// What opens an address in the user's browser.
const OPENER: &[&str] = if cfg!(windows) {
    &["rundll32", "url.dll,FileProtocolHandler"]
} else if cfg!(target_os = "macos") {
    &["open"]
} else {
    &["xdg-open"]
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) selection: Selection,
    #[command(flatten)]
    pub(super) serving: Serving,
}

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct Serving {
    /// The loopback port to serve the page on; by default any free one
    #[arg(long)]
    port: Option<u16>,
    /// Only print the page's address, and open no browser
    #[arg(long)]
    no_open: bool,
}

pub(super) async fn run(source: Source, selection: &Selection, serving: &Serving) -> Result<Exit> {
    let page = page(&Lookup { source: &source, selection }).await?;
    if source.endpoints().len() != 1 {
        return Err(usage("without a hub the page shows one node: name a live pod, or node/NAME"));
    }
    let listener = http::bind((Ipv4Addr::LOCALHOST, serving.port.unwrap_or(0)).into())?;
    let url = format!("http://{}/{page}", listener.local_addr()?);
    screen::print(&format!("{url}\n"))?;
    if io::stderr().is_terminal() {
        screen::note("Ctrl-C ends it");
    }
    if !serving.no_open {
        open(url);
    }
    let source = Arc::new(source);
    let api = Router::new().route("/api/{*path}", get(pass_on)).with_state(source.clone());
    tokio::join!(http::serve(listener, http::loopback(api.merge(web::router()))), follow_status(&source));
    Ok(Exit::Answered)
}

/// Says in the terminal when the hub falls behind and catches up. That it is away, the page says itself.
async fn follow_status(source: &Source) {
    loop {
        tokio::time::sleep(STATUS_INTERVAL).await;
        _ = source.behind().await;
    }
}

/// The part of the address that leads to what was asked about.
async fn page(lookup: &Lookup<'_>) -> Result<String> {
    let encode = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    let subject = if lookup.selection.target.is_some() { lookup.subject().await? } else { Subject::Group };
    Ok(match subject {
        Subject::Pod { pod, .. } => format!("#/pods/{}", encode(pod.uid.as_str())),
        Subject::Workload { namespace, workload } => {
            format!("#/workloads/{}/{}/{}", encode(&namespace), encode(&workload.kind), encode(&workload.name))
        }
        Subject::Group => {
            // The page starts with every namespace, unless one was asked for.
            let (namespace, since) = (lookup.selection.namespace().map(str::to_owned), lookup.since());
            let query = Filter { namespace, since, ..lookup.filter(&subject) }.query().finish();
            if query.is_empty() { query } else { format!("#/?{query}") }
        }
    })
}

async fn pass_on(State(source): State<Arc<Source>>, uri: Uri) -> Response {
    match source.endpoints()[0].fetch(&uri.to_string()).await {
        // The page would ask for a token, and this one's own would still be sent in its place.
        Ok(answer) if answer.status() == StatusCode::UNAUTHORIZED => {
            let why = "the hub no longer takes the `--token`: run `ui` again with a new one and the same `--port`";
            Problem::new(StatusCode::BAD_GATEWAY, why).into_response()
        }
        Ok(answer) => {
            let (head, body) = answer.into_parts();
            (head.status, [(header::CONTENT_TYPE, "application/json")], body).into_response()
        }
        Err(error) => Problem::new(StatusCode::BAD_GATEWAY, describe(&error)).into_response(),
    }
}

fn open(url: String) {
    let opener = std::env::var_os("BROWSER").map_or_else(|| OPENER.iter().map(Into::into).collect(), |own| vec![own]);
    // An opener may not return until the browser is closed.
    std::thread::spawn(move || {
        let status = Command::new(&opener[0])
            .args(&opener[1..])
            .arg(url)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status();
        if !status.is_ok_and(|status| status.success()) {
            screen::note("no browser could be opened: visit the address above");
        }
    });
}
