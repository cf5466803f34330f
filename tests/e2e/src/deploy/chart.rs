//! The chart, rendered with no cluster.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use podvitals_lab::checkout;
use podvitals_lab::helm::{chart, helm, helm_chart};
use podvitals_lab::shell::Run;
use serde_json::{Value, json};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Values that must be refused, and a word that the refusal must hold.
const REFUSED: [(&str, &str); 7] = [
    ("image=", "xtask image --push"),
    ("agent.retension=1h", "retension"),
    ("hub.webhook.secret=https://hooks.example/token", "secret"),
    ("agent.storeSize=lots", "storeSize"),
    ("excludeNamespaces={Not_A_Name}", "excludeNamespaces"),
    ("hub.tls.existingSecret=mine", "needs `ca`"),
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

fn check_every_option(objects: &[Value]) -> Result<()> {
    let one = |kind: &str| objects.iter().find(|object| object["kind"] == kind).context(format!("there is no {kind}"));
    for (kind, path, expected) in [
        ("DaemonSet", "/spec/template/spec/nodeSelector", json!({"canary": "yes", "kubernetes.io/os": "linux"})),
        ("DaemonSet", "/spec/template/spec/containers/0/env/4/value", json!("/etc/podvitals-otlp/ca.crt")),
        ("DaemonSet", "/spec/template/spec/containers/0/env/5/name", json!("OTEL_SERVICE_NAME")),
        ("Deployment", "/spec/template/spec/volumes/0/persistentVolumeClaim/claimName", json!("podvitals-hub")),
        ("Deployment", "/spec/template/spec/volumes/1/secret/secretName", json!("mine")),
        ("PersistentVolumeClaim", "/spec/storageClassName", json!("fast")),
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
