//! `why` of a workload whose trouble is in no container: it gets no pod, its Job does not end, or a drain hangs on it.

use anyhow::{Result, ensure};
use podvitals_lab::http::items;
use podvitals_lab::progress::wait_for;
use podvitals_lab::shell::Run;

use super::namespace::{Namespace, TIMEOUT_SECONDS, expect};
use crate::fixture::Fixture;

/// A Deployment without its ServiceAccount, and a StatefulSet whose claim is too large.
pub fn refusals_are_named_and_end(fixture: &Fixture) -> Result<()> {
    let namespace = Namespace::create(fixture, "refusals")?;
    let account = ["create_refused", "ServiceAccount links-reader does not exist, but link-reader does"];
    answers(&namespace, "why deployment/portal", &account, &["quota_exceeded", "Nothing is wrong"])?;
    answers(&namespace, "why statefulset/db", &["PersistentVolumeClaim data-db-0", "small-disks", "1Gi", "2Gi"], &[])?;
    answers(&namespace, "list", &["Deployment/portal", "service_account_missing", "StatefulSet/db"], &[])?;
    let portal = format!("Deployment/portal in {}", namespace.name);
    expect(&mut namespace.anywhere("vitals why -A -o wide"), 0, &[&portal])?;

    namespace.kubectl("set serviceaccount deployment/portal link-reader").read()?;
    wait_for("the refusal to be over", TIMEOUT_SECONDS, || {
        let report = namespace.ask("why deployment/portal")?;
        let is_over = items(&report["findings"]).all(|finding| finding["active"] == false);
        Ok((is_over && report["findings"][0].is_object() && report["pods"][0].is_object()).then_some(()))
    })
}

/// A Job that a proxy keeps running, one with two workers, and one that gives up.
pub fn jobs_are_told_apart(fixture: &Fixture) -> Result<()> {
    let namespace = Namespace::create(fixture, "jobs")?;
    let held = ["sidecar_holds_job", "migrate exited 0", "sql-proxy", "initContainers", "restartPolicy: Always"];
    answers(&namespace, "why job/migrate", &held, &["not_ready", "Nothing is wrong"])?;
    answers(&namespace, "why job/import", &["job_failed", "backoffLimit of 0", "app exited 3"], &[])?;
    wait_for("the quick worker to have ended long ago", TIMEOUT_SECONDS, || {
        let pods = namespace.get("/pods?labelSelector=job-name=shards")?;
        let mut statuses = items(&pods["items"][0]["status"]["containerStatuses"]);
        let Some(end) = statuses.find_map(|status| status["state"]["terminated"]["finishedAt"].as_str()) else {
            return Ok(None);
        };
        Ok((jiff::Timestamp::now().duration_since(end.parse()?).as_secs() > 25).then_some(()))
    })?;
    answers(&namespace, "why job/shards", &["Job/shards"], &["sidecar_holds_job"])
}

/// It cordons the only node, so nothing else may run meanwhile.
pub fn a_blocked_drain_names_its_budget(fixture: &Fixture) -> Result<()> {
    let namespace = Namespace::create(fixture, "drain")?;
    namespace.kubectl("wait deployment/solo deployment/spare --for=condition=Available --timeout=240s").read()?;
    let drained = || {
        expect(
            &mut namespace.anywhere("drain node1 --pod-selector=app=solo --timeout=30s"),
            1,
            &["disruption budget"],
        )?;
        let blocked = ["drain_blocked", "PodDisruptionBudget keep-one wants 1 of 1"];
        answers(&namespace, "why deployment/solo", &blocked, &["evicted", "stop_", "Nothing is wrong"])?;
        // A finding that ends before it has settled is dropped, so wait for that.
        until_drain_finding(&namespace, "settled", true)?;
        answers(&namespace, "why deployment/spare", &["Deployment/spare"], &["drain_blocked"])
    };
    let result = drained();
    namespace.anywhere("uncordon node1").read()?;
    result?;
    until_drain_finding(&namespace, "active", false)
}

fn until_drain_finding(namespace: &Namespace, field: &str, value: bool) -> Result<()> {
    wait_for(&format!("the finding's `{field}` to be {value}"), TIMEOUT_SECONDS, || {
        let report = namespace.ask("why deployment/solo")?;
        let mut findings = items(&report["causes"]).map(|cause| &cause["finding"]);
        Ok(findings.any(|finding| finding["code"] == "drain_blocked" && finding[field] == value).then_some(()))
    })
}

/// Waits for an answer that has all of `parts` and none of `wrong`, wherever its lines are broken.
fn answers(namespace: &Namespace, question: &str, parts: &[&str], wrong: &[&str]) -> Result<()> {
    wait_for(&format!("`{question}` to be right"), TIMEOUT_SECONDS, || {
        let printed = expect(&mut namespace.kubectl(&format!("vitals {question}")), 0, &[])?;
        let words = printed.split_whitespace().collect::<Vec<_>>().join(" ");
        let is_right = parts.iter().all(|it| words.contains(it)) && !wrong.iter().any(|it| words.contains(it));
        ensure!(is_right, "it should have {parts:?} and none of {wrong:?}:\n{printed}");
        Ok(Some(()))
    })
}
