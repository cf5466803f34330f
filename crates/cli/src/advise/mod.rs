//! `advise`: settings for workloads' templates, from their runs or from their manifests.

mod advised;
mod documents;
mod draw;
mod files;
mod headroom;
mod live;
mod quantities;
mod services;
mod template;
#[cfg(test)]
mod tests;
mod yaml;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use podvitals_analysis::advice;
use podvitals_model::advice::Advice;
use podvitals_model::observation::Workload;
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{Name, Severity};
use serde::Serialize;
use serde_json::{Value, json};
pub(super) use template::{json as template_of, strategy};

use self::advised::Advised;
use self::live::Adviser;
use super::exit::{self, Exit, usage};
use super::lookup::{Lookup, Subject};
use super::options::{self, Format, Selection};
use super::screen::{self, Screen};
use super::source::Source;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) selection: Selection,
    /// Check manifests offline: a file, a directory, or `-` for standard input (repeatable)
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["target", "selector", "since", "until"])]
    pub(super) filename: Vec<PathBuf>,
    /// Exit with 3 if any advice is this severe or worse
    #[arg(long, value_name = "SEVERITY", value_parser = options::severity())]
    fail_on: Option<Severity>,
    /// `wide` explains what fits too, and `patch` is for `kubectl patch -p`
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
}

#[derive(Serialize)]
struct List<'a> {
    items: &'a [Advised],
}

pub(super) fn run_offline(args: &Args) -> Result<Exit> {
    if args.output == Format::Patch {
        return Err(usage("a patch needs measurements: name a workload instead of using -f"));
    }
    let (items, output) = (files::advise(&args.filename)?, args.output.output());
    print(&items, args, None, |screen| items.iter().for_each(|advised| draw::draw(screen, advised, output)))
}

pub(super) async fn run(source: &Source, args: &Args) -> Result<Exit> {
    let lookup = Lookup { source, selection: &args.selection };
    if args.output == Format::Patch || !matches!(lookup.subject().await?, Subject::Group) {
        return of_one(&lookup, lookup.report().await?, args).await;
    }
    let (mut workloads, is_whole) = live::workloads(&lookup).await?;
    // Labels are one way to name a workload.
    if workloads.len() == 1
        && args.selection.selector.is_some()
        && let Some((namespace, workload)) = workloads.pop_first()
    {
        return of_one(&lookup, lookup.report_on(namespace, workload).await?, args).await;
    }
    of_many(&lookup, workloads, is_whole, args).await
}

async fn of_one(lookup: &Lookup<'_>, mut report: WorkloadReport, args: &Args) -> Result<Exit> {
    let (source, doubt) = (lookup.source, lookup.doubt(true));
    let node = report.pods.iter().find_map(|summary| summary.pod.node.as_ref());
    if let Some((cluster, node)) = source.cluster().zip(node).filter(|_| args.output != Format::Patch) {
        // Few users may list a node's pods, and the advice is complete without that.
        _ = headroom::add(cluster, node, &mut report.advice).await;
    }
    let mut adviser = Adviser::new(source);
    let (advised, object) = adviser.advise(report).await;
    adviser.note_unchecked();
    let items = std::slice::from_ref(&advised);
    if args.output == Format::Patch {
        return gate(items, args, doubt, print_patch(&advised.workload, &advised.advice, object.as_ref()).map(drop));
    }
    print(items, args, doubt, |screen| draw::draw(screen, &advised, args.output.output()))
}

async fn of_many(
    lookup: &Lookup<'_>,
    workloads: BTreeSet<(Name, Workload)>,
    is_whole: bool,
    args: &Args,
) -> Result<Exit> {
    let (mut adviser, mut items) = (Adviser::new(lookup.source), Vec::new());
    for (namespace, workload) in workloads {
        // A workload is judged by its pods on every node.
        let selection = Selection { target: None, ..lookup.selection.clone() };
        let report = Lookup { source: lookup.source, selection: &selection }.report_on(namespace, workload).await?;
        items.push(adviser.advise(report).await.0);
    }
    adviser.note_unchecked();
    items.sort_by_key(|advised| Reverse(advised.severity()));
    let doubt = lookup.doubt(is_whole);
    print(&items, args, doubt, |screen| draw::draw_many(screen, &lookup.place(), &items, args.output.output()))
}

fn print(items: &[Advised], args: &Args, doubt: Option<&str>, draw: impl FnOnce(&mut Screen)) -> Result<Exit> {
    gate(items, args, doubt, args.output.output().print(&List { items }, draw))
}

fn gate(items: &[Advised], args: &Args, doubt: Option<&str>, printed: Result<()>) -> Result<Exit> {
    let has_failed = args.fail_on.is_some() && items.iter().any(|advised| advised.severity() >= args.fail_on);
    exit::of_gate(has_failed, args.fail_on.and(doubt), printed)
}

fn print_patch(workload: &Workload, advice: &[Advice], object: Option<&Value>) -> Result<Exit> {
    let patch = advice::patch(advice, object.map(|object| &template::json(object)["spec"]));
    let reason = if object.is_some() {
        "the template does not have what it changes"
    } else {
        "it needs the template from the cluster"
    };
    for advice in &patch.left_out {
        screen::note(format!("left out, because {reason}: {}", advice.summary));
    }
    if patch.spec.is_empty() {
        screen::note("there is nothing to change");
        return screen::print("{}\n").map(|()| Exit::Answered);
    }
    print_spec_patch(workload, &patch.spec.into())
}

/// Prints a patch of a pod's `spec` as one of the workload.
pub(super) fn print_spec_patch(workload: &Workload, spec: &Value) -> Result<Exit> {
    if !template::can_be_patched(workload) {
        let anew = if matches!(workload.kind.as_str(), "Pod" | "Job") { ", and recreate it" } else { "" };
        screen::note(format!(
            "a {} cannot be patched in place: make these changes in its manifest{anew}",
            workload.kind
        ));
    }
    let whole = template::place(&workload.kind).iter().rfold(json!({"spec": spec}), |inner, key| json!({*key: inner}));
    screen::print_json(&whole).map(|()| Exit::Answered)
}
