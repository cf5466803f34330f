//! POSTs to a server outside the cluster's API: an OTLP collector or a webhook.

use std::fmt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{Request, StatusCode, Uri};
use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::time::{sleep, timeout};

const FIRST_RETRY: Duration = Duration::from_secs(2);
const SLOWEST_RETRY: Duration = Duration::from_secs(60);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// Where to post, and how. The URL may be a credential, so this has no `Debug` and no error quotes it.
pub(crate) struct Destination {
    url: Uri,
    pub(crate) timeout: Duration,
    pub(crate) headers: Vec<(HeaderName, HeaderValue)>,
    /// Trusted in place of the public roots.
    pub(crate) roots: Option<Vec<Vec<u8>>>,
    /// The paths of two PEM files, for mutual TLS.
    pub(crate) client_certificate: Option<String>,
    pub(crate) client_key: Option<String>,
}

impl Destination {
    /// `None` unless it is an `http` or `https` URL.
    pub(crate) fn parse(url: &str) -> Option<Self> {
        let url = url.trim().parse::<Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")))?;
        let timeout = Duration::from_secs(10);
        Some(Self { url, timeout, headers: Vec::new(), roots: None, client_certificate: None, client_key: None })
    }
}

/// The certificates in a PEM file.
pub(crate) fn read_roots(path: &Path) -> Result<Vec<Vec<u8>>> {
    let roots = CertificateDer::pem_file_iter(path).and_then(|roots| roots.map(|root| Ok(root?.to_vec())).collect());
    let roots: Vec<_> = roots?;
    ensure!(!roots.is_empty(), "it holds no PEM certificate");
    Ok(roots)
}

/// A client for one URL. kube's is hyper over rustls, with custom roots and client certificates: all that this needs.
pub(crate) struct Poster {
    client: kube::Client,
    path: String,
    timeout: Duration,
}

/// What a server answered. As an error, it makes [`retry`] wait for as long as the server asked.
#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    retry_after: Option<Duration>,
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "it answered {}", self.status)
    }
}

impl std::error::Error for Reply {}

impl Poster {
    /// It needs a runtime. A user and password in the URL are sent as basic authentication.
    pub(crate) fn new(to: Destination) -> Result<Self> {
        let authority = to.url.authority().map_or("", |authority| authority.as_str());
        let (login, host) = authority.rsplit_once('@').map_or((None, authority), |(login, host)| (Some(login), host));
        let scheme = to.url.scheme_str().unwrap_or_default();
        let mut config = kube::Config::new(format!("{scheme}://{host}/").parse()?);
        if let Some(login) = login {
            let (user, password) = login.split_once(':').unwrap_or((login, ""));
            let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            (config.auth_info.username, config.auth_info.password) =
                (Some(decode(user)), Some(decode(password).into()));
        }
        // The image has no roots of its own. Plain HTTP need not page them in.
        let public = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().filter(|_| scheme == "https");
        config.root_cert = Some(to.roots.unwrap_or_else(|| public.map(|root| root.to_vec()).collect()));
        (config.auth_info.client_certificate, config.auth_info.client_key) = (to.client_certificate, to.client_key);
        (config.headers, config.default_retry) = (to.headers, false);
        let path = to.url.path().to_owned() + &to.url.query().map(|query| format!("?{query}")).unwrap_or_default();
        Ok(Self { client: config.try_into()?, path, timeout: to.timeout })
    }

    /// An error means that there was no answer.
    pub(crate) async fn post(&self, content_type: &'static str, body: Vec<u8>) -> Result<Reply> {
        let request = Request::post(&self.path)
            .header(header::CONTENT_TYPE, content_type)
            .header(header::USER_AGENT, concat!("podvitals/", env!("CARGO_PKG_VERSION")))
            .body(body.into())?;
        let response = timeout(self.timeout, self.client.send(request)).await.context("no answer came in time")??;
        let asked = response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok());
        let retry_after = asked.and_then(|text| retry_after(text, SystemTime::now()));
        Ok(Reply { status: response.status(), retry_after })
    }
}

/// The header holds seconds or a date.
fn retry_after(text: &str, now: SystemTime) -> Option<Duration> {
    let until_date = || httpdate::parse_http_date(text).ok()?.duration_since(now).ok();
    Some(text.parse().ok().map(Duration::from_secs).or_else(until_date)?.min(LONGEST_RETRY_AFTER))
}

/// Tries up to so many times, with growing pauses. `what` follows "cannot" in the log.
pub(crate) async fn retry<F>(what: &str, tries: u32, attempt: impl Fn() -> F) -> Result<()>
where
    F: Future<Output = Result<()>>,
{
    let pauses = ExponentialBuilder::new().with_min_delay(FIRST_RETRY).with_max_delay(SLOWEST_RETRY);
    for (usual, _) in pauses.without_max_times().build().zip(1..tries) {
        let Err(error) = attempt().await else { return Ok(()) };
        let pause = pause_after(&error, usual);
        tracing::warn!("cannot {what}, and will try again in {pause:?}: {error:#}");
        sleep(pause).await;
    }
    attempt().await
}

fn pause_after(error: &anyhow::Error, usual: Duration) -> Duration {
    error.downcast_ref::<Reply>().and_then(|reply| reply.retry_after).map_or(usual, |asked| asked.max(usual))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rustls::pki_types::PrivatePkcs8KeyDer;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;
    use crate::testing::Receiver;

    fn poster(url: &str, roots: Option<Vec<Vec<u8>>>) -> Poster {
        Poster::new(Destination { roots, ..Destination::parse(url).unwrap() }).unwrap()
    }

    #[test]
    fn retry_after_is_seconds_or_a_date_and_is_bounded() {
        let now = httpdate::parse_http_date("Sun, 06 Nov 1994 08:49:37 GMT").unwrap();
        for (text, seconds) in [
            ("120", Some(120)),
            ("Sun, 06 Nov 1994 08:50:07 GMT", Some(30)),
            ("Sun, 06 Nov 1994 08:00:00 GMT", None),
            ("18446744073709551615", Some(3600)),
            ("-1", None),
            ("soon", None),
        ] {
            assert_eq!(retry_after(text, now), seconds.map(Duration::from_secs), "{text}");
        }
    }

    #[tokio::test]
    async fn the_next_try_waits_for_as_long_as_the_server_asks() {
        let receiver = Receiver::start(&[429]).await;
        let poster = poster(&receiver.url, None);
        let busy = poster.post("text/plain", Vec::new()).await.unwrap().into();
        assert_eq!(pause_after(&busy, FIRST_RETRY), Receiver::RETRY_AFTER);
        assert_eq!(pause_after(&anyhow::anyhow!("refused"), FIRST_RETRY), FIRST_RETRY);
    }

    #[tokio::test]
    async fn a_login_in_the_url_becomes_a_header() {
        let receiver = Receiver::start(&[]).await;
        let url = receiver.url.replace("//", "//me:p%40ss@") + "?key=1";
        poster(&url, None).post("text/plain", Vec::new()).await.unwrap();
        let (uri, headers, _) = &receiver.requests()[0];
        assert_eq!(uri, "/?key=1");
        assert_eq!(headers["authorization"], "Basic bWU6cEBzcw==");
        assert_eq!(headers["host"], receiver.url.trim_start_matches("http://"));
    }

    #[tokio::test]
    async fn https_starts_with_the_public_roots_and_a_private_ca_must_be_given() {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(issued.signing_key.serialize_der());
        #[expect(deprecated, reason = "ring is the provider that the binary has")]
        let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = config.with_single_cert(vec![issued.cert.der().clone()], key.into()).unwrap();
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("https://{}/hunter2", listener.local_addr().unwrap());
        tokio::spawn(async move {
            loop {
                let Ok(mut stream) = acceptor.accept(listener.accept().await.unwrap().0).await else { continue };
                assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
                stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await.unwrap();
                stream.shutdown().await.unwrap();
            }
        });

        let error = format!("{:#}", poster(&url, None).post("text/plain", Vec::new()).await.unwrap_err());
        assert!(error.contains("UnknownIssuer") && !error.contains("hunter2"), "{error}");
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, issued.cert.pem()).unwrap();
        let trusting = poster(&url, Some(read_roots(file.path()).unwrap()));
        assert_eq!(trusting.post("text/plain", Vec::new()).await.unwrap().status, 204);
    }
}
