//! The API of one hub or agent, reached by URL or through a port-forward, or that of a recording.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::client::conn::http1::{self, SendRequest};
use hyper::service::Service;
use hyper::{Request, Response, StatusCode, Uri, header};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, Config};
use podvitals_analysis::Analyze;
use podvitals_model::Time;
use podvitals_model::recording::Recording;
use podvitals_model::status::HubStatus;
use podvitals_store::Store;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use crate::exit::usage;
use crate::input::{self, MIB};
use crate::options::Connection;
use podvitals_api::http;

/// The loopback listener of agents and of the hub.
const API_PORT: u16 = 9441;
pub(super) const TIMEOUT: Duration = Duration::from_secs(60);
const LARGEST_ANSWER: usize = 256 << 20;

pub(crate) struct Endpoint {
    /// What messages call it.
    pub(crate) name: String,
    route: Route,
    /// The time in the past that answers are asked for.
    pub(super) until: Option<Time>,
}

enum Route {
    Recorded(TowerToHyperService<axum::Router>),
    Direct(Client),
    Forwarded { pods: Box<Api<Pod>>, pod: String, open: Mutex<Option<SendRequest<Empty<Bytes>>>> },
}

impl Endpoint {
    /// The hub's own routes, in this process, so that a replay cannot answer differently.
    pub(super) fn recorded(recording: &Recording) -> Result<Self> {
        let store = Store::in_memory()?;
        for history in &recording.pods {
            store.save(history, &history.timeline(recording.as_of))?;
        }
        let api = http::loopback(http::Api::for_cluster(store, http::Clock::Fixed(recording.as_of)).router());
        Ok(Self {
            name: "the recording".to_owned(),
            until: None,
            route: Route::Recorded(TowerToHyperService::new(api)),
        })
    }

    pub(super) fn direct(url: &str, connection: &Connection) -> Result<Self> {
        let parsed = url.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri = parsed
            .ok_or_else(|| usage(format!("--server wants a URL such as http://127.0.0.1:{API_PORT}, not {url}")))?;
        let is_plain = uri.scheme_str() == Some("http");
        if is_plain && connection.token.is_some() && !matches!(uri.host(), Some("127.0.0.1" | "localhost" | "[::1]")) {
            return Err(usage("a token is not sent unencrypted: use the hub's https:// address"));
        }
        let mut config = Config::new(uri);
        config.connect_timeout = Some(Duration::from_secs(10));
        config.default_retry = false;
        config.auth_info.token = connection.token.as_deref().map(|token| token.trim().into());
        // Plain HTTP must work where the system has no certificates, as in podvitals' own image.
        config.root_cert = is_plain.then(Vec::new);
        if let Some(path) = &connection.certificate_authority {
            use rustls::pki_types::{CertificateDer, pem::PemObject};
            let pem = input::read(path, MIB)?;
            let roots: Vec<_> =
                CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().map(|root| root.to_vec()).collect();
            ensure!(!roots.is_empty(), "{} holds no PEM certificate", path.display());
            config.root_cert = Some(roots);
        }
        let client = Client::try_from(config).with_context(|| format!("cannot set up a client for {url}"))?;
        Ok(Self { name: url.to_owned(), until: None, route: Route::Direct(client) })
    }

    pub(crate) fn forwarded(client: Client, pod: &Pod) -> Self {
        let namespace = pod.metadata.namespace.as_deref().unwrap_or_default();
        let pod = pod.metadata.name.clone().unwrap_or_default();
        let name = format!("pod {namespace}/{pod}");
        Self {
            name,
            until: None,
            route: Route::Forwarded { pods: Box::new(Api::namespaced(client, namespace)), pod, open: Mutex::default() },
        }
    }

    /// The response to a GET, whatever its status.
    pub(crate) async fn fetch(&self, path: &str) -> Result<Response<Bytes>> {
        let response = tokio::time::timeout(TIMEOUT, self.route.fetch(path)).await;
        let response = response.unwrap_or_else(|_| Err(anyhow!("no answer within {}s", TIMEOUT.as_secs())));
        response.with_context(|| format!("cannot reach {}", self.name))
    }

    /// The body of an answer, or none if there is no such thing.
    pub(crate) async fn get(&self, path: &str) -> Result<Option<Bytes>> {
        let until = self.until.map(|until| format!("{}until={until}", if path.contains('?') { '&' } else { '?' }));
        let (head, body) = self.fetch(&format!("{path}{}", until.unwrap_or_default())).await?.into_parts();
        let reason = || match serde_json::from_slice::<serde_json::Value>(&body).unwrap_or_default()["error"].as_str() {
            Some(reason) => reason.to_owned(),
            None => String::from_utf8_lossy(&body).chars().take(200).collect(),
        };
        match head.status {
            StatusCode::OK => Ok(Some(body)),
            StatusCode::NOT_FOUND => Ok(None),
            StatusCode::BAD_REQUEST => Err(usage(reason())),
            StatusCode::UNAUTHORIZED => bail!(
                "{} wants a valid --token: `kubectl create token ACCOUNT --audience podvitals` makes one",
                self.name
            ),
            status => bail!("{} answered {status}: {}", self.name, reason()),
        }
    }

    /// What the hub lacks. An agent and a recording have no status.
    pub(super) async fn status(&self) -> Result<Option<HubStatus>> {
        self.json("/api/v1/status").await
    }

    pub(super) async fn json<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        let answer = self.get(path).await?.map(|body| serde_json::from_slice(&body)).transpose();
        answer.with_context(|| {
            format!("cannot read the answer of {}: is it podvitals, and no newer than this?", self.name)
        })
    }
}

impl Route {
    async fn fetch(&self, path: &str) -> Result<Response<Bytes>> {
        let request = || Request::get(path).header(header::HOST, format!("127.0.0.1:{API_PORT}")).body(Empty::new());
        match self {
            Self::Recorded(api) => whole(api.call(request()?).await?).await,
            Self::Direct(client) => {
                whole(client.send(Request::get(path).body(kube::client::Body::empty())?).await?).await
            }
            Self::Forwarded { pods, pod, open } => {
                let mut open = open.lock().await;
                // The other end closes idle connections, so one that was kept may turn out to be dead.
                if let Some(mut kept) = open.take()
                    && kept.ready().await.is_ok()
                    && let Ok(response) = kept.send_request(request()?).await
                {
                    *open = Some(kept);
                    return whole(response).await;
                }
                whole(open.insert(forward(pods, pod).await?).send_request(request()?).await?).await
            }
        }
    }
}

async fn forward(pods: &Api<Pod>, pod: &str) -> Result<SendRequest<Empty<Bytes>>> {
    let forwarder = pods.portforward(pod, &[API_PORT]).await;
    let mut forwarder =
        forwarder.context("no port-forward, which takes `get` and `create` on pods/portforward there")?;
    let stream = forwarder.take_stream(API_PORT).context("the port-forward has no stream")?;
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(async move {
        _ = connection.await;
        forwarder.abort();
    });
    Ok(sender)
}

async fn whole<B>(response: Response<B>) -> Result<Response<Bytes>>
where
    B: hyper::body::Body<Error: std::error::Error + Send + Sync + 'static>,
{
    let (head, body) = response.into_parts();
    let body = Limited::new(body, LARGEST_ANSWER).collect().await.map_err(|error| anyhow!(error))?;
    Ok(Response::from_parts(head, body.to_bytes()))
}
