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

use super::cluster::{Cluster, is_ready};
use super::transfer::whole;

pub(super) const API_PORT: u16 = 9441;

type Sender = SendRequest<Empty<Bytes>>;

pub(super) enum Peer {
    Pod(Client, Box<Pod>),
    /// Whichever pod is the hub when a connection is made.
    Hub(Cluster),
}

pub(super) struct Forward {
    peer: Peer,
    open: Mutex<Option<Sender>>,
}

impl Forward {
    pub(super) fn new(peer: Peer) -> Self {
        Self { peer, open: Mutex::default() }
    }

    pub(super) async fn fetch(&self, path: &str) -> Result<Response<Bytes>> {
        let mut open = self.open.lock().await;
        // The other end closes idle connections, so one that was kept may turn out to be dead.
        if let Some(mut kept) = open.take()
            && kept.ready().await.is_ok()
            && let Ok(response) = kept.send_request(request(path)?).await
        {
            *open = Some(kept);
            return whole(response).await;
        }
        let sender = match &self.peer {
            Peer::Pod(client, pod) => connect(client.clone(), pod).await?,
            Peer::Hub(cluster) => {
                let hub = cluster.component("hub", None).await?.into_iter().find(is_ready);
                connect(cluster.client().await?, &hub.context("it is not ready")?).await?
            }
        };
        whole(open.insert(sender).send_request(request(path)?).await?).await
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
        forwarder.context("no port-forward, which takes `get` and `create` on pods/portforward there")?;
    let stream = forwarder.take_stream(API_PORT).context("the port-forward has no stream")?;
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(async move {
        _ = connection.await;
        forwarder.abort();
    });
    Ok(sender)
}
