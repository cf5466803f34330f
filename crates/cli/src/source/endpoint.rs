//! The API of one hub or agent, reached by URL or through the API server, or that of a recording.

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use hyper::service::Service;
use hyper::{Request, Response, StatusCode, Uri};
use hyper_util::service::TowerToHyperService;
use k8s_openapi::api::core::v1::Pod;
use kube::{Client, Config};
use podvitals_analysis::Analyze;
use podvitals_model::Time;
use podvitals_model::recording::Recording;
use podvitals_model::status::HubStatus;
use podvitals_store::Store;
use serde::de::DeserializeOwned;

use super::cluster::Cluster;
use super::forward::{self, API_PORT, Forward, Peer};
use super::proxy::Proxy;
use super::transfer::{CONNECT_TIMEOUT, TIMEOUT, whole};
use crate::exit::usage;
use crate::input::{self, MIB};
use crate::options::Connection;
use podvitals_api::{crypto, http};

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
    Forwarded(Forward),
    Proxied(Proxy),
}

impl Endpoint {
    fn new(name: &str, route: Route) -> Self {
        Self { name: name.to_owned(), route, until: None }
    }

    /// The hub's own routes, in this process, so that a replay cannot answer differently.
    pub(super) fn recorded(recording: &Recording) -> Result<Self> {
        let store = Store::in_memory()?;
        for history in &recording.pods {
            store.save(history, &history.timeline(recording.as_of))?;
        }
        let api = http::loopback(http::Api::for_cluster(store, http::Clock::Fixed(recording.as_of)).router());
        Ok(Self::new("the recording", Route::Recorded(TowerToHyperService::new(api))))
    }

    pub(super) fn direct(url: &str, connection: &Connection) -> Result<Self> {
        let parsed = url.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri = parsed
            .ok_or_else(|| usage(format!("--server needs a URL such as http://127.0.0.1:{API_PORT}, not {url}")))?;
        let is_plain = uri.scheme_str() == Some("http");
        if is_plain && connection.token.is_some() && !matches!(uri.host(), Some("127.0.0.1" | "localhost" | "[::1]")) {
            return Err(usage("a token is not sent unencrypted: use the hub's https:// address"));
        }
        let mut config = Config::new(uri);
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        config.default_retry = false;
        config.auth_info.token = connection.token.as_deref().map(|token| token.trim().into());
        // Plain HTTP must work where the system has no certificates, as in podvitals' own image.
        config.root_cert = is_plain.then(Vec::new);
        if let Some(path) = &connection.certificate_authority {
            let roots = crypto::certificates(input::read(path, MIB)?.as_bytes());
            let roots = roots.with_context(|| format!("cannot use {}", path.display()))?;
            config.root_cert = Some(roots.iter().map(|root| root.to_vec()).collect());
        }
        let client = Client::try_from(config).with_context(|| format!("cannot set up a client for {url}"))?;
        Ok(Self::new(url, Route::Direct(client)))
    }

    pub(crate) fn forwarded(client: Client, pod: &Pod) -> Self {
        let forward = Forward::new(Peer::Pod(client, Box::new(pod.clone())));
        Self::new(&name_of(pod), Route::Forwarded(forward))
    }

    /// An agent by a port-forward, which follows it to the next pod on its node.
    pub(super) fn forwarded_agent(cluster: &Cluster, pod: &Pod) -> Self {
        let forward = Forward::new(Peer::Agent(cluster.clone(), Box::new(pod.clone())));
        Self::new(&name_of(pod), Route::Forwarded(forward))
    }

    /// The hub by a port-forward, which follows it to its next pod.
    pub(super) fn forwarded_hub(cluster: &Cluster) -> Self {
        Self::new("the hub", Route::Forwarded(Forward::new(Peer::Hub(cluster.clone()))))
    }

    pub(super) fn proxied(proxy: Proxy) -> Self {
        Self::new("the hub", Route::Proxied(proxy))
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
                "{} needs a valid --token: `kubectl create token SERVICEACCOUNT --audience podvitals` makes one. To \
                 ask as yourself, leave out --server",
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

fn name_of(Pod { metadata, .. }: &Pod) -> String {
    let [namespace, name] = [&metadata.namespace, &metadata.name].map(|part| part.as_deref().unwrap_or("?"));
    format!("pod {namespace}/{name}")
}

impl Route {
    async fn fetch(&self, path: &str) -> Result<Response<Bytes>> {
        match self {
            Self::Recorded(api) => whole(api.call(forward::request(path)?).await?).await,
            Self::Direct(client) => {
                whole(client.send(Request::get(path).body(kube::client::Body::empty())?).await?).await
            }
            Self::Forwarded(forward) => forward.fetch(path).await,
            Self::Proxied(proxy) => proxy.fetch(path).await,
        }
    }
}
