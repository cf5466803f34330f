//! What the tests of this crate share.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode, Uri, header};
use bytes::Bytes;
use clap::Parser;
use podvitals_model::observation::Workload;
use podvitals_model::{Code, PodUid, Severity, Time};
use serde_json::Value;

use crate::metrics::{self, Metrics, Role};
use crate::notice::Notice;

type Request = (Uri, HeaderMap, Bytes);

/// A server on loopback that keeps what it is sent.
pub(crate) struct Receiver {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Receiver {
    pub(crate) const RETRY_AFTER: Duration = Duration::from_secs(90);

    /// It gives these statuses in turn, then 200.
    pub(crate) async fn start(statuses: &[u16]) -> Self {
        let (requests, statuses) = (Arc::<Mutex<Vec<Request>>>::default(), statuses.to_vec());
        let kept = requests.clone();
        let take = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let mut kept = kept.lock().unwrap();
            let status = StatusCode::from_u16(statuses.get(kept.len()).copied().unwrap_or(200)).unwrap();
            kept.push((uri, headers, body));
            (status, [(header::RETRY_AFTER, Self::RETRY_AFTER.as_secs().to_string())])
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(take)).into_future());
        Self { url, requests }
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub(crate) fn bodies(&self) -> Vec<Value> {
        self.requests().iter().map(|(.., body)| serde_json::from_slice(body).unwrap()).collect()
    }
}

pub(crate) fn hub_metrics() -> Metrics {
    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        metrics: metrics::Options,
    }
    Metrics::new(Role::Hub, Flags::parse_from(["hub"]).metrics)
}

/// A new critical finding of a pod such as `web-1`, whose Deployment is `web`.
pub(crate) fn notice(pod: &str, code: Code, time: Time) -> Notice {
    Notice {
        namespace: "shop".into(),
        pod: pod.into(),
        uid: PodUid::new(pod),
        created: time,
        node: Some("a".into()),
        workload: Workload { kind: "Deployment".into(), name: pod.split('-').next().unwrap().into() },
        job_uid: None,
        container: Some("app".into()),
        code,
        cause: None,
        origin: None,
        blames_node: code == Code::NodeLost,
        severity: Severity::Critical,
        time,
        summary: format!("app met {code}"),
        fix: "Mend it.".into(),
        occurrences: 1,
    }
}
