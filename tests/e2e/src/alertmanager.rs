//! The webhook against Debian's Alertmanager.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Result, ensure};
use podvitals_lab::checkout::cargo;
use podvitals_lab::progress::wait_for;
use podvitals_lab::shell::{Run, command};
use podvitals_lab::{debian, http};
use serde_json::json;

const CONFIGURATION: &str = "{route: {receiver: nobody}, receivers: [{name: nobody}]}";

/// Unpacks it, and returns its package's root.
pub fn download() -> Result<PathBuf> {
    debian::unpack("alertmanager", debian::STABLE, "amd64", &["prometheus-alertmanager"])
}

/// Runs the webhook's ignored unit test against it. Of that test's two incidents, one lasts and one is over.
pub fn fires_and_resolves() -> Result<()> {
    let (root, files) = (download()?, tempfile::tempdir()?);
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    fs::write(files.path().join("alertmanager.yml"), CONFIGURATION)?;
    let mut alertmanager = command(root.join("usr/bin/prometheus-alertmanager"))
        .current_dir(&files)
        .args(["--config.file=alertmanager.yml", "--storage.path=data", "--cluster.listen-address="])
        .args(["--log.level=error", &format!("--web.listen-address={address}")])
        .stdout(Stdio::null())
        .spawn()?;
    let outcome = check(&format!("http://{address}"));
    alertmanager.kill().and_then(|()| alertmanager.wait())?;
    outcome
}

fn check(url: &str) -> Result<()> {
    wait_for("Alertmanager", 30, || http::get(&format!("{url}/-/ready"))?.text().map(Some))?;
    let test = ["test", "--quiet", "--workspace", "--lib", "webhook::", "--", "--ignored"];
    cargo().args(test).env("ALERTMANAGER_URL", url).read()?;

    let alerts = http::get(&format!("{url}/api/v2/alerts"))?.json()?;
    let labels = json!({
        "alertname": "PodvitalsIncident", "cluster": "west", "namespace": "shop", "workload_kind": "Deployment",
        "workload": "web", "severity": "critical", "code": "oom_limit",
    });
    let is_right = alerts[0]["labels"] == labels
        && alerts[0]["annotations"]["cause"] == "memory_leak"
        && alerts[0]["annotations"]["affected"] == "Pods: shop/web-1, shop/web-2";
    ensure!(is_right && alerts[1].is_null(), "one alert should fire, for web: {alerts:#}");

    let metrics = http::get(&format!("{url}/metrics"))?.text()?;
    for line in [
        r#"alertmanager_alerts_received_total{status="resolved",version="v2"} 1"#,
        r#"alertmanager_alerts_invalid_total{version="v2"} 0"#,
    ] {
        ensure!(metrics.lines().any(|shown| shown == line), "Alertmanager's metrics lack {line}");
    }
    Ok(())
}
