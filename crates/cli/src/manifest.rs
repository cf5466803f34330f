//! `manifest`: the plain manifest, with the caller's image and a new certificate for the hub.

use anyhow::{Context, Result};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};
use ring::digest::{SHA256, digest};

use super::exit::Exit;
use super::screen;

/// The chart, as `cargo xtask manifest` renders it.
const TEMPLATE: &str = include_str!("../../../deploy/podvitals.yaml");
const TEMPLATE_IMAGE: &str = "localhost/podvitals:dev";
const TEMPLATE_CA: &str = "PLACEHOLDER_CA";
const HUB_NAMES: [&str; 2] = ["podvitals-hub.podvitals.svc", "localhost"];

#[derive(clap::Args)]
pub struct Args {
    /// The image to run, with its tag or digest
    #[arg(long, value_name = "REF", value_parser = image_reference)]
    image: String,
    /// Also give the agent CAP_SYS_RESOURCE, which nodes older than Linux 5.11 need
    #[arg(long)]
    sys_resource: bool,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let tls = Tls::generate().context("cannot make the hub's certificate")?;
    screen::print(&render(args, &tls)).map(|()| Exit::Answered)
}

fn image_reference(text: &str) -> Result<String, String> {
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || "._-:/@".contains(character);
    if text.is_empty() || text.contains("://") || !text.chars().all(is_allowed) {
        return Err("expected REGISTRY/NAME:TAG or REGISTRY/NAME@DIGEST".to_owned());
    }
    Ok(text.to_owned())
}

fn render(args: &Args, tls: &Tls) -> String {
    let objects = TEMPLATE.find("---").map_or(TEMPLATE, |start| &TEMPLATE[start..]);
    let quoted = |pem: &str| pem.replace('\r', "").replace('\n', "\\n");
    objects
        .replace("PERFMON]", if args.sys_resource { "PERFMON, SYS_RESOURCE]" } else { "PERFMON]" })
        // Pods carry this checksum, so that they all restart with the new certificate.
        .replace(&checksum(TEMPLATE_CA), &checksum(&tls.ca))
        .replace("PLACEHOLDER_CERTIFICATE", &quoted(&tls.certificate))
        .replace("PLACEHOLDER_KEY", &quoted(&tls.key))
        .replace(TEMPLATE_CA, &quoted(&tls.ca))
        .replace(TEMPLATE_IMAGE, &args.image)
}

fn checksum(text: &str) -> String {
    digest(&SHA256, text.as_bytes()).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// PEM texts. The authority's key is thrown away, so it vouches for this one certificate.
struct Tls {
    ca: String,
    certificate: String,
    key: String,
}

impl Tls {
    fn generate() -> Result<Self, rcgen::Error> {
        // After a restart the hub signs for every agent, which takes seconds with the default, P-384.
        let new_key = || KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256);
        let mut ca = CertificateParams::default();
        ca.distinguished_name.push(DnType::CommonName, "podvitals");
        ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        ca.key_usages = vec![rcgen::KeyUsagePurpose::KeyCertSign];
        let ca = CertifiedIssuer::self_signed(ca, new_key()?)?;

        let mut hub = CertificateParams::new(HUB_NAMES.map(String::from))?;
        hub.distinguished_name.push(DnType::CommonName, "podvitals-hub");
        hub.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        hub.use_authority_key_identifier_extension = true;
        let key = new_key()?;
        Ok(Self { ca: ca.pem(), certificate: hub.signed_by(&key, &ca)?.pem(), key: key.serialize_pem() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn objects(sys_resource: bool) -> Vec<Value> {
        let args = Args { image: "registry.test/podvitals:1".into(), sys_resource };
        let text = render(&args, &Tls::generate().unwrap());
        assert!(!text.contains("PLACEHOLDER") && !text.contains(TEMPLATE_IMAGE), "{text}");
        serde_saphyr::from_multiple(&text).unwrap()
    }

    fn one<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
        objects.iter().find(|object| object["kind"] == kind).unwrap()
    }

    #[test]
    fn the_agent_gets_the_image_and_only_the_capabilities_asked_for() {
        for (sys_resource, expected) in [(false, r#"["BPF","PERFMON"]"#), (true, r#"["BPF","PERFMON","SYS_RESOURCE"]"#)]
        {
            let objects = objects(sys_resource);
            let agent = &one(&objects, "DaemonSet")["spec"]["template"]["spec"]["containers"][0];
            assert_eq!(agent["image"], "registry.test/podvitals:1");
            assert_eq!(agent["securityContext"]["capabilities"]["add"].to_string(), expected);
        }
    }

    #[test]
    fn text_that_is_no_image_reference_is_refused() {
        for text in ["", "a b", "a\"\nb: c", "https://registry.test/podvitals"] {
            assert!(image_reference(text).is_err(), "{text:?}");
        }
        assert!(image_reference("registry.test:5000/team/podvitals@sha256:0a1b").is_ok());
    }
}
