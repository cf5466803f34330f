//! `podvitals import`: adds recordings to the store of a hub, to carry history over from one that had no volume.

use std::io::{self, Read};

use anyhow::{Context, Result, ensure};
use podvitals_cluster::now;
use podvitals_model::observation::Gap;
use podvitals_model::policy::Producer;
use podvitals_model::{Fact, Observation, PodHistory, Time, recording};
use podvitals_store::{Limits, Store};

use crate::flags::Directories;

/// It shares the hub's memory limit.
const MAX_BYTES: u64 = 128 << 20;

/// The flags of `podvitals import`.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Args {
    #[command(flatten)]
    directories: Directories,
}

/// Reads standard input. The hub may be running.
pub fn run(args: &Args) -> Result<()> {
    let directory = args.directories.chosen();
    ensure!(directory.join("podvitals.db").exists(), "{} has no store: run this in the hub's pod", directory.display());
    let mut text = String::new();
    io::stdin().take(MAX_BYTES + 1).read_to_string(&mut text).context("cannot read standard input")?;
    ensure!(text.len() as u64 <= MAX_BYTES, "this is over {} MiB: import one namespace at a time", MAX_BYTES >> 20);
    let recording = recording::read(&text)?;
    ensure!(recording.missing == 0, "the recording is cut off: {} observations are missing", recording.missing);
    ensure!(recording.unknown == 0, "the recording is from a newer release: upgrade the hub first");

    // The hub keeps to its own --store-size at its next write.
    let store = Store::open(directory, Limits { bytes: 1 << 40, readers: 0, ..Limits::HUB })?;
    let added = recording.pods.iter().map(|history| add(&store, history, now())).sum::<Result<usize>>()?;
    ensure!(store.health().durable, "cannot write the store in {}", directory.display());
    println!("pods: {}, new observations: {added}", recording.pods.len());
    Ok(())
}

/// Returns how many observations were new.
pub(crate) fn add(store: &Store, history: &PodHistory, now: Time) -> Result<usize> {
    let is_from_agent = |seen: &Observation| seen.fact.policy().producer == Producer::Agent;
    let was_shipped = history.observations().iter().any(is_from_agent);
    let node = history.spec().and_then(|spec| spec.node.as_deref()).filter(|_| was_shipped);
    Ok(store.transaction(|writes| {
        let (pod, mut added) = (writes.entry(history.uid(), now)?, 0);
        writes.keep_whole(&pod)?;
        for seen in history.observations() {
            // An open gap was the other hub's view of that moment, and nothing would ever close it.
            let is_passing = matches!(seen.fact, Fact::Gap(Gap { end: None, .. }));
            // An export leaves arguments out, so beside the agent's own these would count twice.
            let is_known = pod.owner.is_some() && is_from_agent(seen) && matches!(seen.fact, Fact::Exec(_));
            added += usize::from(!is_passing && !is_known && writes.append(seen)?);
        }
        if let Some(node) = node.filter(|_| pod.owner.is_none()) {
            writes.set_owner(&pod, node)?;
        }
        writes.schedule(&pod, now)?;
        Ok(added)
    })?)
}
