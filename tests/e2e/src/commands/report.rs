//! `report`, on a Job that dies and a Deployment that never gets a pod ready.

use anyhow::{Context, Result, ensure};
use podvitals_lab::http::items;
use podvitals_lab::progress::wait_for;
use serde_json::Value;

use super::namespace::{Namespace, TIMEOUT_SECONDS, expect};
use crate::fixture::Fixture;

/// Each has its harm, its cause and its team, and a later window has none of the death.
pub fn ranks_by_harm(fixture: &Fixture) -> Result<()> {
    let namespace = Namespace::create(fixture, "report")?;
    let of = |report: &Value, name: &str| items(&report["items"]).find(|it| it["workload"]["name"] == name).cloned();
    let (crasher, stuck) = wait_for("both workloads in the report", TIMEOUT_SECONDS, || {
        let report = namespace.ask("report --group-by team")?;
        let crasher = of(&report, "crasher").filter(|crasher| crasher["finding"]["code"] == "exited_with_error");
        let stuck = of(&report, "stuck").filter(|stuck| stuck["finding"]["code"] == "unschedulable");
        Ok(crasher.zip(stuck))
    })?;
    let none_ready = |item: &Value| item["harm"]["noneReadySeconds"].as_f64().unwrap_or_default();
    ensure!(crasher["group"] == "data" && crasher["harm"]["deaths"] == 1 && none_ready(&crasher) == 0.0, "{crasher}");
    ensure!(stuck["group"] == "web" && stuck["harm"]["deaths"] == 0 && none_ready(&stuck) > 0.0, "{stuck}");

    let deaths = |flags: &str| -> Result<u64> {
        namespace.ask(&format!("report {flags}"))?["total"]["deaths"].as_u64().context("the report has no total")
    };
    wait_for("the death to be before the window", 60, || Ok((deaths("--since 5s")? == 0).then_some(())))?;
    ensure!(deaths("--until 1s")? == 1, "the death is not in the week up to a second ago");
    let parts = ["| Job/crasher |", "`exited_with_error", "**Fix:**"];
    expect(&mut namespace.kubectl("vitals report -o markdown"), 0, &parts).map(drop)
}
