use std::fs;
use std::os::unix::fs::PermissionsExt;

use axum::routing::patch;
use axum::{Json, Router};
use clap::Parser;
use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};
use serde_json::Value;
use tempfile::TempDir;

use super::authority::{AUTHORITY_RENEWED_AFTER, CERTIFICATE_RENEWED_AFTER};
use super::*;

const HOST: &str = "podvitals-hub.podvitals.svc";

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    options: Options,
}

/// For the tests that publish nothing.
fn load(directory: &Path, files: &[(&str, &str)], now: Time) -> Result<Arc<Certificate>> {
    load_with("127.0.0.1:0", directory, files, now)
}

fn load_with(api_server: &str, directory: &Path, files: &[(&str, &str)], now: Time) -> Result<Arc<Certificate>> {
    let client = kube::Config::new(format!("http://{api_server}").parse()?).try_into()?;
    let files = files.iter().map(|(flag, name)| format!("--{flag}={}", directory.join(name).display()));
    let flags = Flags::try_parse_from(["hub", "--ca-config-map=trust"].map(String::from).into_iter().chain(files))?;
    Certificate::load(&flags.options, client, directory, now)
}

/// Whether an agent that has mounted `bundle` takes what is served at `now`.
fn is_trusted(certificate: &Certificate, bundle: &str, now: Time) -> bool {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(bundle.as_bytes()).flatten());
    let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), crypto::provider()).build().unwrap();
    let now = UnixTime::since_unix_epoch(Duration::from_nanos(now.as_nanos().try_into().unwrap()));
    let key = certificate.state().serving.key.clone();
    verifier.verify_server_cert(&key.cert[0], &[], &HOST.try_into().unwrap(), &[], now).is_ok()
}

/// The source has a new authority. At each step, the oldest bundle that an agent may still have must do.
fn check_overlap(certificate: &Certificate, start: Time) {
    let old = certificate.bundle();
    certificate.reload(start);
    certificate.note_published(&old, start);
    let (both, published) = (certificate.bundle(), start + OVERLAP + OVERLAP);
    certificate.reload(published);
    assert!(is_trusted(certificate, &old, published), "it changed over although nothing was published");

    certificate.note_published(&both, published);
    certificate.reload(published + OVERLAP - Span::secs(1));
    assert!(is_trusted(certificate, &old, published) && is_trusted(certificate, &both, published));
    certificate.reload(published + OVERLAP);
    assert!(is_trusted(certificate, &both, published) && !is_trusted(certificate, &old, published));
    assert_eq!(old + &certificate.bundle(), both);
}

#[tokio::test]
async fn its_own_certificate_is_renewed_under_one_authority_that_outlives_a_restart() {
    let (directory, mut now) = (TempDir::new().unwrap(), now());
    let certificate = load(directory.path(), &[], now).unwrap();
    let bundle = certificate.bundle();
    assert!(!is_trusted(&certificate, &bundle, now + CERTIFICATE_RENEWED_AFTER * 4.0));
    for _ in 0..12 {
        now = now + CERTIFICATE_RENEWED_AFTER;
        assert!(is_trusted(&certificate, &bundle, now));
        certificate.reload(now);
    }
    let restarted = load(directory.path(), &[], now).unwrap();
    assert!(restarted.bundle() == bundle && is_trusted(&restarted, &bundle, now));
    assert_eq!(fs::metadata(directory.path().join("authority.json")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn an_old_authority_gives_way_with_no_break() {
    let (directory, start) = (TempDir::new().unwrap(), now());
    let (certificate, due) = (load(directory.path(), &[], start).unwrap(), start + AUTHORITY_RENEWED_AFTER);
    certificate.reload(due);
    check_overlap(&certificate, due + Span::secs(1));
}

#[tokio::test]
async fn a_hub_whose_key_is_damaged_or_cannot_be_kept_starts_with_another() {
    let directory = TempDir::new().unwrap();
    let old = load(directory.path(), &[], now()).unwrap().bundle();
    fs::write(directory.path().join("authority.json"), "{").unwrap();
    for directory in [directory.path(), &directory.path().join("absent")] {
        let certificate = load(directory, &[], now()).unwrap();
        assert!(is_trusted(&certificate, &certificate.bundle(), now()) && !is_trusted(&certificate, &old, now()));
    }
}

const FILES: [(&str, &str); 3] = [("tls-cert", "tls.crt"), ("tls-key", "tls.key"), ("tls-ca", "ca.crt")];

/// As cert-manager's self-signed issuer does, whose every renewal is a new authority.
fn issue(directory: &Path) {
    let issued = rcgen::generate_simple_self_signed([HOST.to_owned()]).unwrap();
    for ((_, name), pem) in FILES.iter().zip([issued.cert.pem(), issued.signing_key.serialize_pem(), issued.cert.pem()])
    {
        fs::write(directory.join(name), pem).unwrap();
    }
}

#[tokio::test]
async fn a_secret_with_a_new_authority_is_taken_up_with_no_break() {
    let directory = TempDir::new().unwrap();
    issue(directory.path());
    let certificate = load(directory.path(), &FILES, now()).unwrap();
    issue(directory.path());
    check_overlap(&certificate, now());
}

#[tokio::test]
async fn files_that_do_not_fit_are_refused_by_name() {
    let directory = TempDir::new().unwrap();
    let refusal = || format!("{:#}", load(directory.path(), &FILES, now()).unwrap_err());
    let other_key = rcgen::KeyPair::generate().unwrap().serialize_pem();
    issue(directory.path());
    let ca = directory.path().join("ca.crt");
    fs::write(&ca, fs::read_to_string(&ca).unwrap() + &other_key).unwrap();
    assert!(refusal().contains("ca.crt holds a private key"), "{}", refusal());
    fs::remove_file(ca).unwrap();
    assert!(refusal().contains("give the Secret a ca.crt"), "{}", refusal());
    fs::write(directory.path().join("tls.key"), other_key).unwrap();
    assert!(refusal().contains("is not the key of"), "{}", refusal());
}

#[tokio::test]
async fn the_authority_is_published_and_a_new_one_beside_it() {
    let (sender, mut patches) = tokio::sync::mpsc::unbounded_channel();
    let take = move |Json(body): Json<Value>| std::future::ready(Json(sender.send(body).is_ok()));
    let routes = Router::new().route("/api/v1/namespaces/default/configmaps/trust", patch(take));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(axum::serve(listener, routes).into_future());

    let directory = TempDir::new().unwrap();
    issue(directory.path());
    let certificate = load_with(&address, directory.path(), &FILES, now()).unwrap();
    let publisher = certificate.clone();
    tokio::spawn(async move { publisher.publish().await });
    let ca = || fs::read_to_string(directory.path().join("ca.crt")).unwrap();
    let old = ca();
    assert_eq!(patches.recv().await.unwrap(), json!({"data": {"ca.crt": old}}));
    issue(directory.path());
    certificate.reload(now());
    assert_eq!(patches.recv().await.unwrap()["data"]["ca.crt"], old + &ca());
}
