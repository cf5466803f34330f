//! Checks of the deployed agent's basics.

use anyhow::{Context, Result, ensure};
use podvitals_lab::progress::wait_for;
use podvitals_lab::shell::{Run, command};
use podvitals_lab::{debian, http};
use serde_json::Value;

use crate::fixture::Fixture;

const CAP_PERFMON: u64 = 1 << 38;
const CAP_BPF: u64 = 1 << 39;
const CAP_SYS_RESOURCE: u64 = 1 << 24;

/// promtool finds no fault in them.
pub fn metrics_are_clean(fixture: &Fixture) -> Result<()> {
    let promtool = debian::prometheus()?.join("promtool");
    for url in [fixture.lab.agent_url(), fixture.lab.url()?] {
        let metrics = http::get(&format!("{url}/metrics"))?.text()?;
        ensure!(metrics.contains("podvitals_build_info{"), "{url} serves no build_info");
        command(&promtool).args(["check", "metrics"]).feed(metrics.as_bytes())?;
    }
    Ok(())
}

/// Prometheus finds agent and hub by their annotations.
pub fn prometheus_scrapes(fixture: &Fixture) -> Result<()> {
    let namespace = fixture.outcome("pid1-no-handler")?.namespace;
    let forced_stop =
        format!(r#"podvitals_container_ends_total{{namespace="{namespace}",ending="grace_expired"}} == 1"#);
    for query in [r#"up{component="agent"} == 1"#, r#"up{component="hub"} == 1"#, &forced_stop] {
        wait_for(query, 60, || Ok(fixture.lab.query(query)?.pop()))?;
    }
    Ok(())
}

/// Asks the kernel, not the manifest.
pub fn agent_is_unprivileged(fixture: &Fixture) -> Result<()> {
    let ask = |script| fixture.lab.node(&format!("cd /proc/$(pgrep -nf '^/podvitals agent') && {script}"));
    let status = ask("cat status")?;
    let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim).context(name);

    let capabilities = u64::from_str_radix(field("CapBnd:")?, 16)?;
    ensure!(capabilities & !CAP_SYS_RESOURCE == CAP_BPF | CAP_PERFMON, "its capabilities are {capabilities:#x}");
    ensure!(field("NoNewPrivs:")? == "1", "it may gain privileges");
    ensure!(field("Seccomp:")? == "2", "it has no seccomp filter");
    ensure!(ask("findmnt --tab-file mountinfo -no VFS-OPTIONS /")?.starts_with("ro"), "its root is writable");
    ask("for it in net pid ipc; do [ ! ns/$it -ef /proc/1/ns/$it ] || exit; done").context("it shares a namespace")?;
    let sockets = ask("find root/ '(' -path root/proc -o -path root/sys ')' -prune -o -type s -print")?;
    ensure!(sockets.is_empty(), "it can reach {sockets}");
    Ok(())
}

/// A finding is one line of JSON, and no line holds a secret.
pub fn findings_are_logged(fixture: &Fixture) -> Result<()> {
    let uid = &fixture.outcome("pid1-no-handler")?.pod["metadata"]["uid"];
    let with_secret = fixture.outcome("secret-in-probe")?.pod;
    let secret = http::text(&with_secret["spec"]["containers"][0]["env"][0]["value"]);
    ensure!(!secret.is_empty(), "the pod of secret-in-probe has no password");
    let logs = ["logs", "--namespace=podvitals", "--selector=app.kubernetes.io/component", "--tail=-1"];
    let parse = |line: &str| serde_json::from_str(line).with_context(|| format!("a line is not JSON: {line}"));
    // Until its finding is logged, nothing could have leaked.
    let (log, lines) = wait_for("the findings of both pods to be logged", 120, || {
        let log = fixture.lab.kubectl().args(logs).read()?;
        let lines = log.lines().map(parse).collect::<Result<Vec<Value>>>()?;
        let is_logged = |uid: &Value| lines.iter().any(|line| line["uid"] == *uid && line["code"].is_string());
        Ok((is_logged(uid) && is_logged(&with_secret["metadata"]["uid"])).then_some((log, lines)))
    })?;
    let found: Vec<_> =
        lines.iter().filter(|line| line["uid"] == *uid && line["code"] == "stop_signal_ignored").collect();
    ensure!(found.len() == 1, "{} lines tell of the one finding", found.len());
    ensure!(found[0]["fix"].is_string() && found[0]["evidence"].is_array(), "the line lacks fields: {}", found[0]);
    ensure!(!log.contains(secret), "the log holds the password of secret-in-probe");
    Ok(())
}

/// The hub and the recording of a deleted pod give the same answers.
pub fn commands_agree(fixture: &Fixture) -> Result<()> {
    let outcome = fixture.outcome("pid1-no-handler")?;
    let recording = outcome.recording.context("no recording")?;
    let url = fixture.lab.url()?;
    let ask = |question: &[&str]| -> Result<[String; 2]> {
        let pod = [&outcome.name, "--namespace", &outcome.namespace];
        let live = command(&fixture.binary).args(question).args(pod).args(["--server", &url]).read()?;
        Ok([live, command(&fixture.binary).args(["replay", "-"]).args(question).args(pod).feed(recording.as_bytes())?])
    };
    for answer in ask(&["why"])? {
        ensure!(answer.contains("stop_signal_ignored") && answer.contains("SIGKILL"), "why says:\n{answer}");
    }
    let [live, replayed] = ask(&["timeline", "--output=json"])?.map(|text| serde_json::from_str::<Value>(&text));
    let (live, replayed) = (live?, replayed?);
    for key in ["runs", "findings"] {
        ensure!(live[key].is_array() && live[key] == replayed[key], "{key} differ:\n{}\n{}", live[key], replayed[key]);
    }
    Ok(())
}
