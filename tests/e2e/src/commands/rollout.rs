//! A rolling update behind a Service under steady requests, without a preStop delay and with the advised one.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use podvitals_lab::http::items;
use podvitals_lab::progress::wait_for;
use podvitals_lab::shell::Run;
use serde_json::Value;

use super::namespace::{Namespace, TIMEOUT_SECONDS, expect, required_text};
use super::requests::{self, Counts};
use crate::fixture::Fixture;

const REPLICAS: usize = 2;

/// Requests must fail without the delay, and none with it.
pub fn loses_no_request_as_advised(fixture: &Fixture) -> Result<()> {
    let namespace = Namespace::create(fixture, "rollout")?;
    let address = service_address(&namespace)?;
    rolls_out(&namespace, &[])?;
    wait_for("the Service to answer", TIMEOUT_SECONDS, || {
        Ok((requests::during(namespace.lab, address, || Ok(()))?.failed() == 0).then_some(()))
    })?;
    let measure = |how: &str| -> Result<Counts> {
        let old = namespace.pods("web")?;
        let restart =
            || namespace.kubectl("rollout restart deploy/web").read().and_then(|_| rolls_out(&namespace, &old));
        let counts = requests::during(namespace.lab, address, restart)?;
        println!("{how}: {counts}");
        Ok(counts)
    };

    let without = measure("without a preStop delay")?;
    let (old, patch) = (namespace.pods("web")?, namespace.follow_advice("web")?);
    ensure!(patch["containers"][0]["lifecycle"]["preStop"].is_object(), "the patch has no preStop: {patch}");
    println!("advised: {patch}");
    // The pods that this rollout stops still have no delay, so it is the next one that counts.
    rolls_out(&namespace, &old)?;
    let with = measure("as advised")?;
    breakdown(&namespace)?;
    ensure!(without.failed() > 0, "no request failed without a delay, so this shows nothing");
    ensure!(with.failed() == 0, "requests still fail with the advised delay");
    Ok(())
}

fn service_address(namespace: &Namespace) -> Result<SocketAddr> {
    let nodes = namespace.lab.api("GET", "/api/v1/nodes", None)?.json()?;
    let mut addresses = items(&nodes["items"][0]["status"]["addresses"]);
    let own = addresses.find(|address| address["type"] == "InternalIP").context("the node has no address")?;
    Ok(format!(
        "{}:{}",
        required_text(&own["address"])?,
        namespace.get("/services/web")?["spec"]["ports"][0]["nodePort"]
    )
    .parse()?)
}

/// Waits until the `old` pods are gone and the new ones ready.
fn rolls_out(namespace: &Namespace, old: &[Value]) -> Result<()> {
    let is_new_and_ready = |pod: &Value| {
        old.iter().all(|old| old["metadata"]["uid"] != pod["metadata"]["uid"])
            && pod["status"]["containerStatuses"][0]["ready"] == true
    };
    wait_for("the rollout", TIMEOUT_SECONDS, || {
        let pods = namespace.pods("web")?;
        Ok((pods.len() == REPLICAS && pods.iter().all(is_new_and_ready)).then_some(()))
    })
}

/// The controller kept within the strategy's bounds, so `rollout` must say that it did.
fn breakdown(namespace: &Namespace) -> Result<()> {
    let answer = wait_for("`rollout` to see its end", 60, || {
        Ok(Some(namespace.ask("rollout deploy/web")?).filter(|answer| answer["rollout"]["state"] == "complete"))
    })?;
    let parts = ["Fewest available: 2", "wants 2 of 2", "Most pods: 3", "allows 3", "pre_stop", "CHANGE"];
    println!("{}", expect(&mut namespace.kubectl("vitals rollout deploy/web --revision 2"), 0, &parts)?);
    let sides: Vec<_> = items(&answer["rollout"]["pods"]).filter_map(|pod| pod["side"].as_str()).collect();
    ensure!(sides == [["old"; REPLICAS], ["new"; REPLICAS]].concat(), "the rollout's pods are {sides:?}");
    let old = required_text(&answer["rollout"]["pods"][0]["name"])?;
    expect(&mut namespace.kubectl(&format!("vitals why {old}")), 0, &["Deleted by the rollout"]).map(drop)
}
