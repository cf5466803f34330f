//! `advise`: settings for a workload's template, from its runs or from its manifest.

mod advised;
mod documents;
mod files;
mod headroom;
mod services;
mod template;
#[cfg(test)]
mod tests;
mod yaml;

use std::path::PathBuf;

use anyhow::Result;
use podvitals_analysis::advice;
use podvitals_model::advice::{Advice, Basis, Change, Verdict};
use podvitals_model::observation::Workload;
use podvitals_model::workload::WorkloadReport;
use serde::Serialize;
use serde_json::{Value, json};
pub(super) use template::strategy;

use self::advised::Advised;
use super::exit::{Exit, describe, usage};
use super::lookup::Lookup;
use super::options::{Format, Output, Selection};
use super::screen::{self, BOLD, CYAN, DIM, GREEN, Line, PLAIN, Screen, YELLOW, words};
use super::source::Source;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) selection: Selection,
    /// Check manifests offline: a file, a directory, or `-` for standard input (repeatable)
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["target", "selector", "since", "until"])]
    pub(super) filename: Vec<PathBuf>,
    /// `wide` explains what fits too, and `patch` is for `kubectl patch -p`
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
}

pub(super) fn run_offline(args: &Args) -> Result<Exit> {
    if args.output == Format::Patch {
        return Err(usage("a patch takes measurements: name a workload in place of -f"));
    }
    print(&files::advise(&args.filename)?, args.output)
}

pub(super) async fn run(source: &Source, args: &Args) -> Result<Exit> {
    let WorkloadReport { namespace, workload, revision, mut advice, pods, .. } =
        Lookup { source, selection: &args.selection }.report().await?;
    let mut object = None;
    if let Some(cluster) = source.cluster() {
        match cluster.workload(&namespace, &workload).await {
            Ok(found) => object = Some(found),
            Err(error) => screen::note(format!("its template goes unchecked: {}", describe(&error))),
        }
        let node = pods.iter().find_map(|summary| summary.pod.node.as_ref());
        if let Some(node) = node.filter(|_| args.output != Format::Patch) {
            // Few may see whole nodes, and the advice stands without it.
            _ = headroom::add(cluster, node, &mut advice).await;
        }
        if let Some(object) = &object {
            let services = cluster.get(&format!("/api/v1/namespaces/{namespace}/services")).await.unwrap_or_default();
            let services = services::Services::new(services["items"].as_array().into_iter().flatten());
            if let Ok(Some(template)) = template::read(object, &services) {
                advice.retain(|advice| advice.basis != Basis::Spec);
                advice.extend(advice::review(&template));
                advice.sort_by_key(|advice| advice.verdict);
            }
        }
    }
    if args.output == Format::Patch {
        return print_patch(&workload, &advice, object.as_ref());
    }
    print(&[Advised { file: None, namespace: Some(namespace), workload, revision, advice }], args.output)
}

fn print_patch(workload: &Workload, advice: &[Advice], object: Option<&Value>) -> Result<Exit> {
    let patch = advice::patch(advice, object.map(|object| &template::json(object)["spec"]));
    let reason = if object.is_some() {
        "the template does not have what it changes"
    } else {
        "it takes the template, from the cluster"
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
    if !can_be_patched(workload) {
        let anew = if matches!(workload.kind.as_str(), "Pod" | "Job") { ", and create it anew" } else { "" };
        screen::note(format!(
            "a {} cannot be patched in place: make these changes in its manifest{anew}",
            workload.kind
        ));
    }
    let whole = template::place(&workload.kind).iter().rfold(json!({"spec": spec}), |inner, key| json!({*key: inner}));
    screen::print_json(&whole).map(|()| Exit::Answered)
}

/// A Pod and a Job cannot change, and a custom resource refuses a strategic merge patch.
fn can_be_patched(workload: &Workload) -> bool {
    let kinds = ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "CronJob"];
    kinds.contains(&workload.kind.as_str())
}

fn print(items: &[Advised], format: Format) -> Result<Exit> {
    #[derive(Serialize)]
    struct List<'a> {
        items: &'a [Advised],
    }
    let output = format.output();
    output.print(&List { items }, |screen| items.iter().for_each(|advised| draw(screen, advised, output)))?;
    Ok(Exit::Answered)
}

fn draw(screen: &mut Screen, advised: &Advised, output: Output) {
    let Advised { file, namespace, workload, revision, advice } = advised;
    let revision = revision.as_ref().map(|revision| format!("revision {revision}"));
    let about = [namespace.as_deref(), revision.as_deref(), file.as_deref()].into_iter().flatten();
    screen.gap();
    screen.indented(
        0,
        about.fold(Line::of(BOLD, words::workload(workload)), |line, part| line.text(format!("  {part}"))),
    );
    if advice.is_empty() {
        screen.hanging(Line::of(GREEN.bold(), "✓ "), Line::plain("The spec shows nothing to change"));
    }
    for advice in advice {
        let (style, mark, prefix) = match advice.verdict {
            Verdict::Change => (CYAN, "→ ", ""),
            Verdict::Review => (YELLOW, "! ", ""),
            Verdict::NotEnoughData => (DIM, "? ", "Not enough data: "),
            Verdict::Keep => (GREEN, "✓ ", ""),
        };
        let is_pressing = advice.verdict <= Verdict::Review;
        let samples = words::count(advice.samples as usize, "sample");
        let basis = match advice.basis {
            Basis::LowerBound => format!(", lower bound from {samples}"),
            Basis::Measured if advice.verdict != Verdict::NotEnoughData => format!(", {samples}"),
            _ => String::new(),
        };
        let summary = Line::of(DIM, prefix).add(if is_pressing { BOLD } else { PLAIN }, &advice.summary);
        let in_full = is_pressing || output == Output::Wide;
        if in_full && file.is_none() {
            screen.gap();
        }
        screen.hanging(Line::of(style.bold(), mark), summary.add(DIM, format!("   {}{basis}", advice.topic)));
        if in_full {
            advice.evidence.iter().for_each(|line| screen.indented(4, Line::plain(line)));
            advice.changes.iter().for_each(|change| draw_change(screen, change));
            if file.is_none() {
                screen.gap();
            }
        }
    }
    if can_be_patched(workload) && advice.iter().any(|advice| !advice.changes.is_empty()) {
        screen.gap();
        screen.line(Line::of(DIM, "To apply each →:"));
        screen.line(Line::plain(format!("  {}", patch_command(namespace.as_deref().unwrap_or_default(), workload))));
    }
}

/// A recording's names can be anything, and this line is for pasting into a shell.
fn patch_command(namespace: &str, workload: &Workload) -> String {
    let name = format!("{}/{}", workload.kind.to_lowercase(), workload.name);
    let target = shlex::Quoter::new().allow_nul(true).join(["-n", namespace, &name]).unwrap_or_default();
    format!("kubectl patch {target} -p \"$(kubectl vitals advise {target} -o patch)\"")
}

fn draw_change(screen: &mut Screen, change: &Change) {
    let value = change.value.to_string().replace('"', "").replace(':', ": ").replace(',', ", ");
    let handler = change.handler_from.map(|kind| format!(" with the {kind} probe's handler")).unwrap_or_default();
    screen.hanging(
        Line::of(GREEN.bold(), "  Set: "),
        Line::plain(format!("{}: {value}", change.field)).add(DIM, handler),
    );
}
