//! `rollout --wait` as a pipeline runs it, right after each change, and what `why` then says changed.

use anyhow::{Result, ensure};
use podvitals_lab::progress::wait_for;
use podvitals_lab::shell::Run;

use super::namespace::{Namespace, TIMEOUT_SECONDS, expect};
use crate::fixture::Fixture;

const CRASH: &str = "exited_with_error";

fn gate(namespace: &Namespace, target: &str, status: i32, parts: &[&str]) -> Result<String> {
    let words =
        format!("vitals rollout {target} --wait --fail-on warning --stable-for 3s --timeout {TIMEOUT_SECONDS}s");
    expect(&mut namespace.kubectl(&words), status, parts)
}

fn set_mode(namespace: &Namespace, target: &str, mode: &str) -> Result<()> {
    namespace.kubectl(&format!("set env {target} MODE={mode}")).read().map(drop)
}

/// The first revision crashes, the second is sound, and the third crashes again.
pub fn judges_only_the_new_revision(fixture: &Fixture) -> Result<()> {
    let namespace = Namespace::create(fixture, "release")?;
    gate(&namespace, "deploy/web", 3, &["revision 1 (", CRASH])?;
    set_mode(&namespace, "deploy/web", "sound")?;
    gate(&namespace, "deploy/web", 0, &["revision 2 (", "Passed"])?;
    set_mode(&namespace, "deploy/web", "broken-hunter2")?;
    let parts = ["revision 3 (", CRASH, "app: variable MODE changed", "should help", "--to-revision=2"];
    let printed = gate(&namespace, "deploy/web", 3, &parts)?;
    println!("{printed}");

    // A recording has only what the hub has looked up by itself.
    let file = tempfile::NamedTempFile::new()?;
    let recording = wait_for("the hub to compare the revisions", 60, || {
        let recording = namespace.kubectl("vitals export deploy/web").read()?;
        std::fs::write(&file, format!("{recording}\n"))?;
        let replayed = namespace.anywhere(&format!("vitals replay {}", file.path().display())).read()?;
        Ok(replayed.contains("app: variable MODE changed").then_some(recording))
    })?;
    ensure!(!(printed + &recording).contains("hunter2"), "a variable's value was shown or stored");
    Ok(())
}

/// A pod that is never ready, and then a restart after the ConfigMap broke.
pub fn times_out_and_blames_a_config_map(fixture: &Fixture) -> Result<()> {
    let namespace = Namespace::create(fixture, "release")?;
    set_mode(&namespace, "deploy/web", "deaf")?;
    let hurried = "vitals rollout deploy/web --wait --fail-on warning --timeout 45s";
    expect(&mut namespace.kubectl(hurried), 3, &["Timed out after 45s", "waits for"])?;
    set_mode(&namespace, "deploy/web", "sound")?;
    gate(&namespace, "deploy/web", 0, &["Passed"])?;

    namespace.kubectl(r#"patch configmap/settings -p {"data":{"STORE":"broken"}}"#).read()?;
    namespace.kubectl("rollout restart deploy/web").read()?;
    let parts = [CRASH, "ConfigMap settings changed", "A rollback will not help"];
    gate(&namespace, "deploy/web", 3, &parts)?;
    let why = || expect(&mut namespace.kubectl("vitals why deploy/web"), 0, &parts).map(Some);
    println!("{}", wait_for("`why` to blame the ConfigMap", 60, why)?);
    Ok(())
}

/// A StatefulSet with a partition, a DaemonSet, and Jobs.
pub fn follows_the_other_kinds(fixture: &Fixture) -> Result<()> {
    let namespace = Namespace::create(fixture, "release-kinds")?;
    gate(&namespace, "job/sound", 0, &["the Job is complete"])?;
    gate(&namespace, "job/broken", 3, &[CRASH])?;
    gate(&namespace, "ds/logs", 0, &["1 new pod stayed healthy"])?;
    gate(&namespace, "sts/db", 0, &["2 new pods stayed healthy"])?;

    namespace.kubectl(r#"patch sts/db -p {"spec":{"updateStrategy":{"rollingUpdate":{"partition":1}}}}"#).read()?;
    set_mode(&namespace, "sts/db", "canary")?;
    gate(&namespace, "sts/db", 0, &["1 new pod stayed healthy for 6s", "app: variable MODE added", "MEDIAN POD"])?;
    for target in ["sts/db", "ds/logs"] {
        set_mode(&namespace, target, "broken")?;
        gate(&namespace, target, 3, &[CRASH, "app: variable MODE", "should help"])?;
    }
    Ok(())
}
