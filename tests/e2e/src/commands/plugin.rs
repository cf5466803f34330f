//! Each command finds the hub through the kubeconfig, and forwards a port by itself.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use podvitals_lab::http::{self, items};
use podvitals_lab::progress::wait_for;
use podvitals_lab::shell::{Run, command};

use super::namespace::{Namespace, TIMEOUT_SECONDS, expect};
use crate::fixture::Fixture;

const UNHEALTHY: i32 = 3;
const NOT_FOUND: i32 = 4;

/// `doctor`, `why`, `list`, `advise`, `export`, `watch` and `ui`, on a Job that crashes and a healthy Deployment.
pub fn answers_through_the_kubeconfig(fixture: &Fixture) -> Result<()> {
    let namespace = Namespace::create(fixture, "plugin")?;
    // The pods start meanwhile.
    doctor(&namespace)?;

    let crash = ["exited_with_error", "Last words:", "│ FATAL: no database"];
    let why = wait_for("the crash and its last words", TIMEOUT_SECONDS, || {
        expect(&mut namespace.kubectl("vitals why job/crasher"), 0, &crash).map(Some)
    })?;
    ensure!(!why.contains('\u{1b}'), "an escape reached the pipe:\n{why:?}");
    expect(&mut namespace.kubectl("vitals why job/crahser"), NOT_FOUND, &["Did you mean", "Job/crasher"])?;
    expect(&mut namespace.kubectl("vitals list --fail-on warning"), UNHEALTHY, &["crasher-", "exited_with_error"])?;
    wait_for("the healthy pod", TIMEOUT_SECONDS, || {
        expect(&mut namespace.kubectl("vitals list -l app=well --fail-on warning"), 0, &["nothing is wrong"]).map(Some)
    })?;
    expect(&mut namespace.kubectl("vitals advise deploy/well"), 0, &["Not enough data", "no_requests"])?;

    let recording = namespace.kubectl("vitals export job/crasher").read()?;
    ensure!(!recording.contains("hunter2"), "the recording holds a password");
    let replayed = command(&fixture.binary).args(["replay", "-"]).feed(recording.as_bytes())?;
    ensure!(replayed.contains("exited_with_error"), "the replay says:\n{replayed}");
    ensure!(!recording.contains("no database"), "the recording holds last words that nobody asked for");
    let recording = namespace.kubectl("vitals export job/crasher --last-words").read()?;
    let replayed = command(&fixture.binary).args(["replay", "-"]).feed(recording.as_bytes())?;
    ensure!(replayed.contains("no database"), "with last words, the replay says:\n{replayed}");

    while_running(&mut namespace.kubectl("vitals watch job/crasher --since 1h"), |line| {
        ensure!(line.contains("exited_with_error"), "watch begins with {line}");
        Ok(())
    })?;
    while_running(&mut namespace.kubectl("vitals ui --no-open"), |address| {
        let (root, _) = address.split_once("/#").with_context(|| format!("ui begins with {address}"))?;
        let page = http::get(&format!("{root}/api/v1/pods?namespace={}", namespace.name))?.json()?;
        ensure!(items(&page["items"]).count() == 2, "through ui, the API lists {page}");
        Ok(())
    })
}

fn doctor(namespace: &Namespace) -> Result<()> {
    let passed = ["✓ your RBAC", "✓ agent's RBAC", "✓ hub", "✓ answers", "✓ agents", "✓ hooks", "✓ BTF"];
    // The lab has no StorageClass.
    let passed = [&passed[..], &["✓ metrics", "✓ shipping", "! storage"]].concat();
    wait_for("doctor to pass", 90, || expect(&mut namespace.anywhere("vitals doctor"), 0, &passed).map(Some))?;
    let elsewhere = format!("vitals doctor --podvitals-namespace {}", namespace.name);
    expect(&mut namespace.anywhere(&elsewhere), UNHEALTHY, &["✗ install", "✗ agents", "none on "]).map(drop)
}

/// Checks the first line of a command that runs until it is ended. kubectl has become the plugin by then.
pub(super) fn while_running(command: &mut Command, check: impl FnOnce(&str) -> Result<()>) -> Result<()> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (stdout, (sender, lines)) = (child.stdout.take().context("it has no output")?, mpsc::channel());
    thread::spawn(move || BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let first = lines.recv_timeout(Duration::from_secs(TIMEOUT_SECONDS));
    let result = first.with_context(|| format!("{command:?} printed nothing")).and_then(|line| check(&line));
    child.kill()?;
    child.wait()?;
    result
}
