//! The real binary as a hub, on loopback, with a stand-in for the API server.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rcgen::{CertificateParams, KeyPair};
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use podvitals_hub::testing::ApiServer;

pub(crate) struct Hub {
    pub(crate) tls: SocketAddr,
    loopback: SocketAddr,
    certificate: CertificateDer<'static>,
    process: Process,
    _files: TempDir,
}

struct Process(Child);

impl Hub {
    /// Returns once it is ready. It dies if it allocates more than the cap.
    pub(crate) async fn start(api: &ApiServer, cap_mebibytes: u64) -> Self {
        Self::start_on(Path::new("."), api, cap_mebibytes).await
    }

    /// The same with its store in `state`. `PODVITALS_BINARY` names another build than the one that is being tested.
    pub(crate) async fn start_on(state: &Path, api: &ApiServer, cap_mebibytes: u64) -> Self {
        let files = TempDir::new().unwrap();
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let issued = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().self_signed(&key).unwrap();
        let kubeconfig = json!({
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test"}}],
            "clusters": [{"name": "test", "cluster": {"server": format!("http://{}", api.address)}}],
        });
        let (certificate, key) = (issued.pem(), key.serialize_pem());
        for (name, text) in [("kubeconfig", kubeconfig.to_string()), ("tls.crt", certificate), ("tls.key", key)] {
            fs::write(files.path().join(name), text).unwrap();
        }
        let (log, mut command) = (files.path().join("log"), Command::new("/bin/sh"));
        command.args(["-c", &format!("ulimit -d {} && exec \"$0\" \"$@\"", cap_mebibytes << 10)]);
        command.arg(std::env::var("PODVITALS_BINARY").unwrap_or(env!("CARGO_BIN_EXE_podvitals").into()));
        command.args(["hub", "--tls-cert=tls.crt", "--tls-key=tls.key", "--state-dir"]).arg(state);
        command.args(["tls", "metrics", "api"].map(|listener| format!("--{listener}-address=127.0.0.1:0")));
        command.current_dir(&files).env_clear().env("KUBECONFIG", "kubeconfig").stdout(File::create(&log).unwrap());
        let process = Process(command.spawn().unwrap());

        let address = |listener: &str| {
            let text = fs::read_to_string(&log).unwrap();
            text.lines().find_map(|line| serde_json::from_str::<Value>(line).ok()?[listener].as_str()?.parse().ok())
        };
        let (tls, loopback) = until("its addresses", || address("tls").zip(address("api"))).await;
        let hub = Self { tls, loopback, certificate: issued.der().clone(), process, _files: files };
        until("it is ready", || (hub.get("/readyz").0 == 200).then_some(())).await;
        hub
    }

    /// Asks its loopback listener, and blocks meanwhile.
    pub(crate) fn get(&self, path: &str) -> (u16, String) {
        let (mut stream, mut reply) = (std::net::TcpStream::connect(self.loopback).unwrap(), String::new());
        stream
            .write_all(format!("GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").as_bytes())
            .unwrap();
        stream.read_to_string(&mut reply).unwrap();
        status_and_body(&reply)
    }

    /// The sum of the series that begin so.
    pub(crate) fn metric(&self, start: &str) -> f64 {
        let (_, text) = self.get("/metrics");
        let series = text.lines().filter(|line| line.starts_with(start));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    pub(crate) fn peak_mebibytes(&self) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.0.id())).unwrap();
        status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
    }

    /// A client of the TLS port, which keeps its own session tickets as an agent does.
    pub(crate) fn client(&self) -> Client {
        let mut roots = RootCertStore::empty();
        roots.add(self.certificate.clone()).unwrap();
        let config = ClientConfig::builder_with_provider(podvitals_api::crypto::provider())
            .with_safe_default_protocol_versions();
        let config = config.unwrap().with_root_certificates(roots).with_no_client_auth();
        Client { address: self.tls, tls: Arc::new(config).into() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

pub(crate) struct Client {
    address: SocketAddr,
    tls: TlsConnector,
}

impl Client {
    /// Connects and sends the bytes.
    pub(crate) async fn begin(&self, request: &str) -> io::Result<TlsStream<TcpStream>> {
        let stream = TcpStream::connect(self.address).await?;
        stream.set_nodelay(true)?;
        let mut stream = self.tls.connect(self.address.ip().into(), stream).await?;
        stream.write_all(request.as_bytes()).await?;
        stream.flush().await?;
        Ok(stream)
    }

    /// The status is 0 if the hub just hung up.
    pub(crate) async fn send(&self, request: &str) -> (u16, String) {
        let Ok(stream) = self.begin(request).await else { return (0, String::new()) };
        answer(stream).await
    }

    /// Ships the lines as those that follow `after` in the node's store.
    pub(crate) async fn ship(&self, node: &str, after: usize, lines: &str) -> (u16, String) {
        let head = batch_head(node, after, after + lines.lines().count());
        self.send(&format!("{head}Content-Length: {}\r\n\r\n{lines}", lines.len())).await
    }
}

/// All of a batch's head but how long its body is.
pub(crate) fn batch_head(node: &str, after: usize, through: usize) -> String {
    format!(
        "POST /agent/v1/observations?epoch=1&after={after}&through={through}&clockOffset=0 HTTP/1.1\r\n\
         Host: hub\r\nConnection: close\r\nAuthorization: Bearer agent.{node}\r\n"
    )
}

pub(crate) async fn answer(mut stream: impl AsyncRead + Unpin) -> (u16, String) {
    let mut reply = Vec::new();
    // A server that refuses early may reset the connection.
    stream.read_to_end(&mut reply).await.ok();
    status_and_body(&String::from_utf8_lossy(&reply))
}

fn status_and_body(reply: &str) -> (u16, String) {
    reply.split_once("\r\n\r\n").map(|(head, body)| (head[9..12].parse().unwrap(), body.into())).unwrap_or_default()
}

pub(crate) async fn until<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(began.elapsed() < Duration::from_secs(300), "waited in vain: {what}");
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
