//! Tells whoever asks on the loopback listener when the metrics port was last scraped, so that `doctor` can say.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use axum::Router;
use axum::extract::Request;
use axum::middleware::{map_request, map_response};
use axum::response::Response;

/// The header with the seconds since then. It is absent until the first scrape.
pub const SCRAPE_AGE: &str = "podvitals-scrape-age";

/// The routes for the metrics port, and the same for the loopback listener, whose requests are no scrapes.
pub(super) fn timed(operations: Router) -> (Router, Router) {
    let written = Arc::new(Mutex::new(None::<Instant>));
    let read = written.clone();
    let note = move |request: Request| {
        if request.uri().path() == "/metrics" {
            *written.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
        }
        std::future::ready(request)
    };
    let tell = move |mut response: Response| {
        if let Some(last) = *read.lock().unwrap_or_else(PoisonError::into_inner) {
            response.headers_mut().insert(SCRAPE_AGE, last.elapsed().as_secs().into());
        }
        std::future::ready(response)
    };
    (operations.clone().layer(map_request(note)), operations.layer(map_response(tell)))
}

#[cfg(test)]
mod tests {
    use axum::body::Body;
    use axum::routing::get;
    use hyper::service::Service;
    use hyper_util::service::TowerToHyperService;

    use super::*;

    #[tokio::test]
    async fn neither_kubelet_nor_doctor_counts_as_a_scraper() {
        let (public, private) = timed(Router::new().route("/metrics", get("")).route("/readyz", get("")));
        let has_age = async |router: &Router, path: &str| {
            let request = Request::get(path).body(Body::empty()).unwrap();
            TowerToHyperService::new(router.clone()).call(request).await.unwrap().headers().contains_key(SCRAPE_AGE)
        };
        for (router, path, is_scraped) in
            [(&public, "/readyz", false), (&private, "/metrics", false), (&public, "/metrics", true)]
        {
            has_age(router, path).await;
            assert_eq!(has_age(&private, "/metrics").await, is_scraped, "{path}");
        }
    }
}
