//! The webhook against Debian's Alertmanager.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Result, ensure};
use podvitals_lab::checkout::cargo;
use podvitals_lab::progress::wait_for;
use podvitals_lab::shell::{Run, as_root};
use podvitals_lab::{debian, http, install};
use serde_json::json;

const CONFIGURATION: &str = "{route: {receiver: nobody}, receivers: [{name: nobody}]}";
/// Debian's build reads templates from `/usr/share`, and to install the package would start a service. So it gets its
/// own `/usr/share`, and runs until its input closes.
const LAUNCH: &str =
    r#"mount --bind "$0/usr/share" /usr/share; "$0/usr/bin/prometheus-alertmanager" "$@" & cat; kill $!; wait"#;

/// Unpacks it, and returns its package's root.
pub fn download() -> Result<PathBuf> {
    debian::unpack("alertmanager", debian::STABLE, "amd64", &["prometheus-alertmanager"])
}

/// Runs the webhook's ignored unit test against it. Of that test's two incidents, one lasts and one is over.
pub fn fires_and_resolves() -> Result<()> {
    let (root, files) = (download()?, tempfile::tempdir()?);
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    fs::write(files.path().join("alertmanager.yml"), CONFIGURATION)?;
    install::become_root()?;
    let mut alertmanager = as_root("unshare")
        .args(["--mount", "sh", "-ec", LAUNCH])
        .arg(root)
        .current_dir(&files)
        .args(["--config.file=alertmanager.yml", "--storage.path=.", "--cluster.listen-address="])
        .args(["--log.level=error", &format!("--web.listen-address={address}")])
        .stdin(Stdio::piped())
        .spawn()?;
    let outcome = check(&format!("http://{address}"));
    // This closes its input.
    alertmanager.wait()?;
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
