//! The chart, rendered with no cluster.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use podvitals_lab::checkout;
use podvitals_lab::helm::{chart, helm, helm_chart};
use podvitals_lab::http::items;
use podvitals_lab::shell::Run;
use serde_json::{Value, json};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Values that must be refused, and a word that the refusal must hold.
const REFUSED: &[(&str, &str)] = &[
    ("image=", "xtask image --push"),
    ("agent.retension=1h", "retension"),
    ("hub.webhook.secret=https://hooks.example/token", "secret"),
    ("agent.storeSize=lots", "storeSize"),
    ("excludeNamespaces={Not_A_Name}", "excludeNamespaces"),
    ("hub.tls.certificate=PEM,hub.tls.key=PEM", "needs `ca`"),
    ("hub.tls.ca=PEM", "needs `existingSecret`"),
    ("hub.tls.existingSecret=mine,hub.tls.issuerRef.name=internal", "no other certificate"),
    ("prometheusRule.enabled=true,metrics.platform=azure", "rule group"),
    ("prometheusRule.enabled=true,prometheusRule.disabled={Typo}", "no alert Typo"),
];

/// It passes the linter, refuses wrong values, and heeds every option.
pub fn check() -> Result<()> {
    helm()?.args(["lint", "--strict", "--set=image=x"]).arg(chart()).read()?;
    let about: Value = serde_saphyr::from_str(&std::fs::read_to_string(chart().join("Chart.yaml"))?)?;
    let is_current = about["version"] == VERSION && about["appVersion"] == VERSION;
    ensure!(is_current, "Chart.yaml has another version than Cargo.toml");

    for (values, word) in REFUSED {
        let output = template(values)?.output()?;
        let error = String::from_utf8_lossy(&output.stderr);
        ensure!(!output.status.success() && error.contains(word), "{values} was not refused with {word:?}: {error}");
    }

    check_repeatable()?;
    check_storage_and_certificates()?;
    check_platforms()?;
    check_as_dependency()?;
    let alone = objects(&mut template("hub.enabled=false")?)?;
    ensure!(!json!(alone).to_string().contains("hub"), "hub.enabled=false leaves some of the hub behind");
    check_every_option(&objects(&mut every_option()?)?)
}

/// `helm template` with every value away from its default.
pub(super) fn every_option() -> Result<Command> {
    let mut helm = helm_chart("template")?;
    helm.arg("--values").arg(checkout::root().join("tests/deploy/every-option.yaml"));
    Ok(helm)
}

/// Argo CD and Flux render it again and again, with no cluster to look into.
fn check_repeatable() -> Result<()> {
    let render = || template("createNamespace=true")?.read();
    let text = render()?;
    ensure!(text == render()?, "two renders differ");
    ensure!(!text.contains("PRIVATE KEY") && !text.contains("kind: Secret"), "the render holds a secret");
    for file in std::fs::read_dir(chart().join("templates"))? {
        let path = file?.path();
        ensure!(!std::fs::read_to_string(&path)?.contains("lookup \""), "{} looks into the cluster", path.display());
    }
    let objects: Vec<Value> = serde_saphyr::from_multiple(&text)?;
    for rule in objects.iter().flat_map(|object| items(&object["rules"])) {
        let names = |words: &[&str]| items(&rule["resources"]).any(|name| words.iter().any(|word| name == word));
        let is_own_ca = rule["resourceNames"] == json!(["podvitals-hub"]) && rule["verbs"] == json!(["patch"]);
        ensure!(!names(&["*", "secrets"]) && (!names(&["configmaps"]) || is_own_ca), "an account may {rule}");
    }
    Ok(())
}

/// Values, what their render must hold, and what it must not.
fn check_texts(cases: &[(&str, &[&str], &[&str])]) -> Result<()> {
    for (values, present, absent) in cases {
        let text = json!(objects(&mut template(values)?)?).to_string();
        let wrong = present.iter().find(|it| !text.contains(**it)).or(absent.iter().find(|it| text.contains(**it)));
        ensure!(wrong.is_none(), "with {values}, the render is wrong about {wrong:?}");
    }
    Ok(())
}

fn check_storage_and_certificates() -> Result<()> {
    let (claim, publishes) = (r#""kind":"PersistentVolumeClaim""#, "--ca-config-map");
    check_texts(&[
        ("hub.storage.type=auto", &[claim, "placeholder", "Delete=false", publishes], &["--ephemeral", "--tls-cert"]),
        ("hub.storage.type=claim", &[claim, "helm.sh/resource-policy"], &["placeholder"]),
        ("hub.storage.existingClaim=mine", &[r#""claimName":"mine""#], &[claim, "placeholder"]),
        ("hub.storage.type=emptyDir", &["--ephemeral-store"], &[claim, "claimName", "placeholder"]),
        ("hub.tls.existingSecret=mine", &[r#""secretName":"mine""#, "--tls-ca", publishes], &["--tls-name"]),
        ("hub.tls.issuerRef.name=internal", &["cert-manager.io/v1", "--tls-ca", publishes], &["stringData"]),
        ("hub.tls.ca=A,hub.tls.certificate=B,hub.tls.key=C", &[r#""ca.crt":"A""#, r#""tls.key":"C""#], &[publishes]),
    ])
}

fn check_platforms() -> Result<()> {
    let openshift = "metrics.platform=openshift,prometheusRule.enabled=true,dashboards.enabled=true";
    check_texts(&[
        (
            openshift,
            &["$labels.exported_namespace", "label_values"],
            &["$labels.namespace", "{namespace=", "(namespace,"],
        ),
        ("metrics.platform=azure,podMonitor.enabled=true", &["azmonitoring.coreos.com/v1"], &[]),
        (
            "metrics.platform=google,podMonitor.enabled=true,prometheusRule.enabled=true",
            &["ClusterPodMonitoring", "ClusterRules"],
            &["coreos"],
        ),
    ])?;
    let objects = objects(&mut template(openshift)?)?;
    let rules = objects.iter().find(|object| object["kind"] == "PrometheusRule").context("there are no rules")?;
    super::monitoring::promtool()?.args(["check", "rules"]).feed(rules["spec"].to_string().as_bytes()).map(drop)
}

/// A parent chart switches it with `enabled`.
fn check_as_dependency() -> Result<()> {
    let parent = tempfile::tempdir()?;
    let dependency = json!({"name": "podvitals", "version": VERSION, "condition": "podvitals.enabled"});
    let about = json!({"apiVersion": "v2", "name": "platform", "version": "1.0.0", "dependencies": [dependency]});
    std::fs::write(parent.path().join("Chart.yaml"), about.to_string())?;
    helm()?.arg("package").arg(chart()).arg("--destination").arg(parent.path().join("charts")).read()?;
    for is_enabled in [true, false] {
        let values = format!("--set=podvitals.image=x,podvitals.enabled={is_enabled}");
        let text = helm()?.args(["template", "platform", &values]).arg(parent.path()).read()?;
        ensure!(text.contains("DaemonSet") == is_enabled, "a parent chart with {values} gives\n{text}");
    }
    Ok(())
}

fn check_every_option(objects: &[Value]) -> Result<()> {
    let one = |kind: &str| objects.iter().find(|object| object["kind"] == kind).context(format!("there is no {kind}"));
    for (kind, path, expected) in [
        ("DaemonSet", "/spec/template/spec/nodeSelector", json!({"canary": "yes", "kubernetes.io/os": "linux"})),
        ("DaemonSet", "/spec/template/spec/containers/0/env/4/value", json!("/etc/podvitals-otlp/ca.crt")),
        ("DaemonSet", "/spec/template/spec/containers/0/env/5/name", json!("OTEL_SERVICE_NAME")),
        ("Deployment", "/spec/template/spec/volumes/0/persistentVolumeClaim/claimName", json!("podvitals-hub")),
        ("Deployment", "/spec/template/spec/volumes/2/secret/secretName", json!("mine")),
        ("PersistentVolumeClaim", "/spec/storageClassName", json!("fast")),
        ("DaemonSet", "/spec/template/spec/securityContext/seccompProfile/type", json!("Unconfined")),
        ("NetworkPolicy", "/spec/policyTypes", json!(["Ingress", "Egress"])),
        ("PodMonitor", "/spec/podMetricsEndpoints/0/honorLabels", json!(true)),
        ("PrometheusRule", "/spec/groups/0/rules/0/annotations/runbook_url", json!("/runbook#podvitalsforcedstop")),
    ] {
        let found = one(kind)?.pointer(path);
        ensure!(found == Some(&expected), "the {kind} has {found:?} at {path}, not {expected}");
    }
    ensure!(one("Secret").is_err(), "the chart made a Secret although it was given one");
    let rules = one("PrometheusRule")?["spec"].to_string();
    super::monitoring::promtool()?.args(["check", "rules"]).feed(rules.as_bytes())?;

    for dashboard in podvitals_dashboards::documents() {
        let file = format!("{}.json", dashboard["uid"].as_str().unwrap_or_default());
        let text = objects.iter().find_map(|object| object["data"][&file].as_str()).context(format!("no {file}"))?;
        ensure!(serde_json::from_str::<Value>(text)? == dashboard, "the ConfigMap of {file} differs from its source");
    }
    Ok(())
}

fn template(values: &str) -> Result<Command> {
    let mut helm = helm_chart("template")?;
    helm.args(["--set=image=x", "--set", values]);
    Ok(helm)
}

pub(super) fn objects(template: &mut Command) -> Result<Vec<Value>> {
    Ok(serde_saphyr::from_multiple(&template.read()?)?)
}
