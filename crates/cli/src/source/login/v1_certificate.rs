//! A client for a certificate of X.509 version 1, as MicroK8s and older OpenSSL make. rustls cannot parse one, but
//! only the API server needs to.

use std::fs;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt, RustlsTlsError};
use kube::{Client, Config};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use secrecy::ExposeSecret;
use tower::{BoxError, ServiceBuilder};

/// kube's own client, unless rustls refuses the certificate.
pub(super) fn client(config: Config) -> Result<Client> {
    match Client::try_from(config.clone()) {
        Err(kube::Error::RustlsTls(RustlsTlsError::InvalidPrivateKey(rustls::Error::InvalidCertificate(_)))) => {
            unparsed(config).context("cannot use the client certificate, which is not of X.509 version 3")
        }
        client => Ok(client?),
    }
}

fn unparsed(mut config: Config) -> Result<Client> {
    ensure!(config.proxy_url.is_none(), "it cannot be used through a proxy");
    let user = &mut config.auth_info;
    let chain = pem(user.client_certificate_data.take().as_deref(), user.client_certificate.take())?;
    let key = pem(user.client_key_data.take().as_ref().map(ExposeSecret::expose_secret), user.client_key.take())?;
    let chain = CertificateDer::pem_slice_iter(&chain).collect::<Result<_, _>>()?;
    let key = rustls::crypto::ring::sign::any_supported_type(&PrivateKeyDer::from_pem_slice(&key)?)?;
    let mut tls = config.rustls_client_config()?;
    tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(CertifiedKey::new(chain, key)));

    let mut https = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        https = https.with_server_name_resolver(FixedServerNameResolver::new(name.try_into()?));
    }
    let mut http = HttpConnector::new();
    http.enforce_http(false);
    let mut connector = TimeoutConnector::new(https.enable_http1().wrap_connector(http));
    connector.set_connect_timeout(config.connect_timeout);
    connector.set_read_timeout(config.read_timeout);
    connector.set_reset_reader_on_write(config.reset_reader_on_write);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(legacy::Builder::new(TokioExecutor::new()).pool_timer(TokioTimer::new()).build::<_, Body>(connector));
    Ok(Client::new(service, config.default_namespace))
}

fn pem(data: Option<&str>, file: Option<String>) -> Result<Vec<u8>> {
    match data {
        Some(data) => Ok(BASE64_STANDARD.decode(data.split_whitespace().collect::<String>())?),
        None => Ok(fs::read(file.context("it must be in the kubeconfig, or in a file that this names")?)?),
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use rustls::client::danger::HandshakeSignatureValid;
    use rustls::pki_types::UnixTime;
    use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
    use rustls::{DigitallySignedStruct, DistinguishedName, Error, ServerConfig, ServerConnection, SignatureScheme};

    use super::*;

    /// Takes any certificate, unparsed.
    #[derive(Debug)]
    struct Lenient;

    type Signed = Result<HandshakeSignatureValid, Error>;

    impl ClientCertVerifier for Lenient {
        fn root_hint_subjects(&self) -> &[DistinguishedName] {
            &[]
        }

        fn verify_client_cert(
            &self,
            _: &CertificateDer,
            _: &[CertificateDer],
            _: UnixTime,
        ) -> Result<ClientCertVerified, Error> {
            Ok(ClientCertVerified::assertion())
        }

        fn verify_tls12_signature(&self, _: &[u8], _: &CertificateDer, _: &DigitallySignedStruct) -> Signed {
            Ok(HandshakeSignatureValid::assertion())
        }

        fn verify_tls13_signature(&self, _: &[u8], _: &CertificateDer, _: &DigitallySignedStruct) -> Signed {
            Ok(HandshakeSignatureValid::assertion())
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![SignatureScheme::ECDSA_NISTP384_SHA384, SignatureScheme::ECDSA_NISTP256_SHA256]
        }
    }

    #[tokio::test]
    async fn a_certificate_of_version_1_is_presented() {
        let [server, user] =
            ["127.0.0.1", "dev"].map(|name| rcgen::generate_simple_self_signed([name.into()]).unwrap());
        let mut old = user.cert.der().to_vec();
        let version = old.windows(5).position(|bytes| bytes == [0xa0, 3, 2, 1, 2]).unwrap();
        old[version + 4] = 0;

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut config = Config::new(format!("https://{}", listener.local_addr().unwrap()).parse().unwrap());
        config.root_cert = Some(vec![server.cert.der().to_vec()]);
        let pem = format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", BASE64_STANDARD.encode(&old));
        config.auth_info.client_certificate_data = Some(BASE64_STANDARD.encode(pem));
        config.auth_info.client_key_data = Some(BASE64_STANDARD.encode(user.signing_key.serialize_pem()).into());

        let presented = std::thread::spawn(move || {
            let key = PrivateKeyDer::try_from(server.signing_key.serialize_der()).unwrap();
            let tls = ServerConfig::builder_with_provider(podvitals_api::crypto::provider());
            let tls = tls.with_safe_default_protocol_versions().unwrap().with_client_cert_verifier(Arc::new(Lenient));
            let tls = tls.with_single_cert(vec![server.cert.der().clone()], key).unwrap();
            let mut stream =
                rustls::StreamOwned::new(ServerConnection::new(tls.into()).unwrap(), listener.accept().unwrap().0);
            BufReader::new(&mut stream).lines().map(Result::unwrap).find(String::is_empty);
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok").unwrap();
            stream.conn.peer_certificates().unwrap()[0].to_vec()
        });
        let answer = client(config).unwrap().request_text(hyper::Request::get("/").body(Vec::new()).unwrap()).await;
        assert_eq!((answer.unwrap(), presented.join().unwrap()), ("ok".to_owned(), old));
    }
}
