//! A port-forward to the loopback listener of an agent or of the hub.

use anyhow::{Context, Result};
use bytes::Bytes;
use http_body_util::Empty;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::{Request, Response, header};
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client};
use tokio::sync::Mutex;

use super::cluster::{Cluster, is_ready, is_serving, node_of};
use super::transfer::whole;

pub(super) const API_PORT: u16 = 9441;
/// As many as the web page uses at once.
const MOST_IDLE: usize = 3;

type Sender = SendRequest<Empty<Bytes>>;

pub(super) enum Peer {
    /// This pod and no other.
    Pod(Client, Box<Pod>),
    /// This agent, and once it is gone whichever is on its node.
    Agent(Cluster, Box<Pod>),
    /// Whichever pod is the hub when a connection is made.
    Hub(Cluster),
}

/// A request has its connection to itself, so that one that is slow or hangs holds up no other.
pub(super) struct Forward {
    peer: Peer,
    idle: Mutex<Vec<Sender>>,
}

impl Forward {
    pub(super) fn new(peer: Peer) -> Self {
        Self { peer, idle: Mutex::default() }
    }

    pub(super) async fn fetch(&self, path: &str) -> Result<Response<Bytes>> {
        let kept = self.idle.lock().await.pop();
        // The other end closes idle connections, so one that was kept may turn out to be dead.
        let (sender, response) = if let Some(mut kept) = kept
            && kept.ready().await.is_ok()
            && let Ok(response) = kept.send_request(request(path)?).await
        {
            (kept, response)
        } else {
            let mut sender = self.peer.connect().await?;
            let response = sender.send_request(request(path)?).await.context("the port-forward was closed")?;
            (sender, response)
        };
        let response = whole(response).await?;
        let mut idle = self.idle.lock().await;
        idle.retain(|kept| !kept.is_closed());
        if idle.len() < MOST_IDLE {
            idle.push(sender);
        }
        Ok(response)
    }
}

impl Peer {
    async fn connect(&self) -> Result<Sender> {
        match self {
            Self::Pod(client, pod) => connect(client.clone(), pod).await,
            Self::Agent(cluster, pod) => {
                let error = match connect(cluster.client().await?, pod).await {
                    Ok(sender) => return Ok(sender),
                    Err(error) => error,
                };
                let Some(node) = node_of(pod) else { return Err(error) };
                let agent = cluster.component("agent", Some(node)).await?.into_iter().find(is_serving);
                let agent = agent.with_context(|| format!("no agent is ready on node {node}"))?;
                connect(cluster.client().await?, &agent).await
            }
            Self::Hub(cluster) => {
                let hub = cluster.component("hub", None).await?.into_iter().find(is_ready);
                connect(cluster.client().await?, &hub.context("it is not ready")?).await
            }
        }
    }
}

/// A GET as a loopback listener wants it.
pub(super) fn request(path: &str) -> Result<Request<Empty<Bytes>>> {
    Ok(Request::get(path).header(header::HOST, format!("127.0.0.1:{API_PORT}")).body(Empty::new())?)
}

async fn connect(client: Client, Pod { metadata, .. }: &Pod) -> Result<Sender> {
    let pods = Api::<Pod>::namespaced(client, metadata.namespace.as_deref().unwrap_or_default());
    let forwarder = pods.portforward(metadata.name.as_deref().unwrap_or_default(), &[API_PORT]).await;
    let mut forwarder =
        forwarder.context("no port-forward, which needs `get` and `create` on pods/portforward there")?;
    let stream = forwarder.take_stream(API_PORT).context("the port-forward has no stream")?;
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(async move {
        _ = connection.await;
        forwarder.abort();
    });
    Ok(sender)
}
