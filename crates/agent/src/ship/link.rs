//! One TLS connection to the hub for each burst of batches, so that 5,000 agents do not hold 5,000 open.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::http::{Request, Uri, header};
use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio_rustls::TlsConnector;

use podvitals_api::protocol::{Acknowledgement, Header, PATH};

const MAX_ANSWER_BYTES: usize = 16 << 10;
const CA_POLL: Duration = Duration::from_secs(1);

/// How to reach the hub. Both files are read for each connection, since kubelet replaces them.
pub(super) struct Link {
    url: Uri,
    ca_file: PathBuf,
    token_file: PathBuf,
    /// Kept while the file is the same, because it holds the tickets that make the next handshake cheap.
    tls: Option<(Vec<u8>, TlsConnector)>,
    /// Kept while it works: with a pod's search path, each lookup is six queries to the cluster's DNS.
    address: Option<SocketAddr>,
}

pub(super) struct Connection {
    sender: SendRequest<Full<Bytes>>,
    host: String,
    authorization: String,
    /// Closes the connection when it is dropped.
    _driver: JoinSet<hyper::Result<()>>,
}

impl Link {
    pub(super) fn new(url: Uri, ca_file: PathBuf, token_file: PathBuf) -> Self {
        Self { url, ca_file, token_file, tls: None, address: None }
    }

    pub(super) async fn connect(&mut self) -> Result<Connection> {
        let token = fs::read_to_string(&self.token_file)
            .with_context(|| format!("cannot read the token in {}", self.token_file.display()))?;
        let tls = self.tls().with_context(|| format!("cannot use the CA in {}", self.ca_file.display()))?;
        let authority = self.url.authority().context("the hub's URL has no host")?;
        let host = authority.host().trim_matches(['[', ']']);
        let stream = match self.address.take() {
            Some(address) => TcpStream::connect(address).await?,
            None => TcpStream::connect((host, authority.port_u16().unwrap_or(443))).await?,
        };
        stream.set_nodelay(true)?;
        let stream = tls.connect(ServerName::try_from(host.to_owned())?, stream).await?;
        self.address = stream.get_ref().0.peer_addr().ok();
        let (sender, driver) = http1::handshake(TokioIo::new(stream)).await?;
        let authorization = format!("Bearer {}", token.trim());
        Ok(Connection { sender, host: authority.to_string(), authorization, _driver: JoinSet::from_iter([driver]) })
    }

    /// Returns when the CA's file changes, as it does soon after a hub has made a new key.
    pub(super) async fn ca_changed(&self) {
        let before = fs::read(&self.ca_file).ok();
        while fs::read(&self.ca_file).ok() == before {
            tokio::time::sleep(CA_POLL).await;
        }
    }

    fn tls(&mut self) -> Result<TlsConnector> {
        let pem = fs::read(&self.ca_file)
            .context("kubelet updates this ConfigMap up to two minutes after a new hub starts")?;
        if let Some((_, tls)) = self.tls.as_ref().filter(|(known, _)| *known == pem) {
            return Ok(tls.clone());
        }
        let mut roots = RootCertStore::empty();
        for certificate in podvitals_api::crypto::certificates(&pem)? {
            roots.add(certificate)?;
        }
        let config = ClientConfig::builder_with_provider(podvitals_api::crypto::provider())
            .with_safe_default_protocol_versions()?;
        let config = config.with_root_certificates(roots).with_no_client_auth();
        Ok(self.tls.insert((pem, Arc::new(config).into())).1.clone())
    }
}

impl Connection {
    pub(super) async fn send(&mut self, header: Header, lines: String) -> Result<Acknowledgement> {
        let request = Request::post(format!("{PATH}?{}", serde_urlencoded::to_string(header)?))
            .header(header::HOST, &self.host)
            .header(header::AUTHORIZATION, &self.authorization)
            .body(Full::from(lines))?;
        self.sender.ready().await?;
        let (head, body) = self.sender.send_request(request).await?.into_parts();
        let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await.map_err(anyhow::Error::from_boxed)?.to_bytes();
        if !head.status.is_success() {
            bail!("it answered {}: {}", head.status, String::from_utf8_lossy(&body));
        }
        Ok(serde_json::from_slice(&body)?)
    }
}
