//! The listeners and routes that agent, hub and replay share. Answers are derived from the store on request.

mod answers;
mod api;
mod as_of;
mod filters;
mod fleet;
#[cfg(test)]
mod fleet_tests;
#[cfg(test)]
mod fuzz;
mod in_flight;
mod openapi;
mod parallel;
mod paths;
mod problem;
mod scrapes;
mod server;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod viewer;
mod workload;
#[cfg(test)]
mod workload_tests;

use std::net::{IpAddr, SocketAddr};

use axum::extract::{ConnectInfo, Request};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header, uri::Authority};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};

pub use answers::Host;
pub use api::{Api, Clock};
pub use filters::ServiceFilters;
pub use problem::Problem;
pub use scrapes::SCRAPE_AGE;
pub use server::{bind, serve, serve_over};
pub use viewer::{Resource, Viewer};

/// Where the agent or the hub listens.
#[derive(clap::Args, Clone, Debug)]
pub struct Listeners {
    /// Where to serve /metrics, /healthz and /readyz
    #[arg(long, value_name = "IP:PORT", default_value = "[::]:9440")]
    pub metrics_address: SocketAddr,
    /// Where to serve those, the API and the web page. It asks for no token, so it must be a loopback address
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:9441", value_parser = loopback_address)]
    pub api_address: SocketAddr,
}

impl Listeners {
    /// Binds both addresses. The future serves until it is dropped.
    pub async fn bind(&self, operations: Router, api: Router) -> anyhow::Result<impl Future<Output = ()> + use<>> {
        let (public, private) = (bind(self.metrics_address)?, bind(self.api_address)?);
        tracing::info!(metrics = %public.local_addr()?, api = %private.local_addr()?, "listening");
        let (scraped, operations) = scrapes::timed(operations);
        Ok(async move {
            tokio::join!(serve(public, scraped), serve(private, loopback(api.merge(operations))));
        })
    }
}

fn loopback_address(text: &str) -> Result<SocketAddr, String> {
    let address: SocketAddr = text.parse().map_err(|error| format!("{error}"))?;
    let refusal = "not a loopback address; others reach the API through the hub's TLS port";
    if address.ip().is_loopback() { Ok(address) } else { Err(refusal.into()) }
}

/// Whoever asks for the metrics: an address and a `User-Agent`.
pub type Scraper = (IpAddr, Option<HeaderValue>);

/// `/metrics`, `/healthz` and `/readyz`. While the process is not ready, `ready` says why.
pub fn operations(
    metrics: impl Fn(Scraper) -> String + Clone + Send + Sync + 'static,
    ready: impl Fn() -> Result<(), String> + Clone + Send + Sync + 'static,
) -> Router {
    let exposition = [(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)];
    let readiness = move || ready().map(|()| "ok\n").map_err(|why| Problem::new(StatusCode::SERVICE_UNAVAILABLE, why));
    let scrape = move |ConnectInfo(peer): ConnectInfo<SocketAddr>, headers: HeaderMap| {
        std::future::ready((exposition, metrics((peer.ip(), headers.get(header::USER_AGENT).cloned()))))
    };
    Router::new()
        .route("/metrics", get(scrape))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(move || std::future::ready(readiness())))
}

/// Makes routes fit for a loopback listener, which shows everything to whoever can reach it.
pub fn loopback(router: Router) -> Router {
    router.layer(Extension(Viewer::trusted())).layer(middleware::from_fn(check_host))
}

/// A web page can point its own name at 127.0.0.1, but it cannot change the Host that the browser then sends.
async fn check_host(request: Request, next: Next) -> Response {
    let authority = request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_loopback = authority.is_some_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    });
    if is_loopback {
        next.run(request).await
    } else {
        Problem::new(StatusCode::FORBIDDEN, "the Host header must be localhost or a loopback address").into_response()
    }
}
