//! `list`: what is wrong now, a pod to a row.

use std::cmp::Reverse;

use anyhow::{Result, ensure};
use podvitals_model::timeline::{PodPage, PodSummary};
use podvitals_model::{Severity, Span, Time};

use super::exit::Exit;
use super::lookup::{Lookup, Subject};
use super::options::{self, Output, Selection};
use super::screen::{self, DIM, Line, Screen, words};
use super::source::{Filter, Source};

pub(super) const MOST_PODS: usize = 20_000;
/// How long trouble that is over still counts as now, without `--since`.
const RECENT: Span = Span::secs(3600);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) selection: Selection,
    /// List healthy pods too
    #[arg(long)]
    all: bool,
    /// Exit with 3 if a listed pod has a finding this severe or worse
    #[arg(long, value_name = "SEVERITY", value_parser = options::severity())]
    fail_on: Option<Severity>,
    /// `wide` adds the workload, the node and the finding's sentence
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Output,
}

pub(super) async fn run(source: &Source, args: &Args) -> Result<Exit> {
    let lookup = Lookup { source, selection: &args.selection };
    let subject = lookup.subject().await?;
    let (mut items, is_whole) = recent(&lookup, &subject, args.all).await?;
    let least = args.fail_on.unwrap_or(Severity::Warning).min(Severity::Warning);
    items.retain(|summary| args.all || summary.waiting.is_some() || worst(summary) >= Some(least));
    let has_failed = args.fail_on.is_some() && items.iter().any(|summary| worst(summary) >= args.fail_on);
    let page = PodPage { items, next: None };
    let printed = args.output.print(&page, |screen| draw(screen, &page.items, &lookup, args.output));
    // A closed pipe must not open the gate.
    if has_failed {
        return Ok(Exit::Unhealthy);
    }
    printed?;
    ensure!(is_whole || args.fail_on.is_none(), "too many pods to vouch for: narrow it with -n or -l");
    if page.items.is_empty() {
        let is_unknown = source.list(&lookup.filter(&subject), 1).await?.is_empty();
        // A mistyped namespace or selector must not pass for a healthy one.
        if is_unknown && args.fail_on.is_some() {
            return Err(lookup.no_pods());
        }
        let period =
            period(&lookup).map(|span| format!(", now or in the last {}", words::age(span))).unwrap_or_default();
        screen::note(match (is_unknown, &args.selection.target) {
            (true, _) => format!("no pod is known {}", lookup.place()),
            (false, Some(target)) => format!("nothing is wrong with {target}{period}"),
            (false, None) => format!("nothing is wrong {}{period}", lookup.place()),
        });
    }
    Ok(Exit::Answered)
}

/// How far back a list looks. A recording is looked at whole.
pub(super) fn period(lookup: &Lookup) -> Option<Span> {
    lookup.selection.since.or((!lookup.source.is_recording()).then_some(RECENT))
}

pub(super) fn worst(summary: &PodSummary) -> Option<Severity> {
    summary.findings.iter().map(|finding| finding.severity).max()
}

/// The pods that have a finding or wait, the worst first.
pub(super) async fn troubled(lookup: &Lookup<'_>, subject: &Subject) -> Result<Vec<PodSummary>> {
    let (mut pods, _) = recent(lookup, subject, false).await?;
    pods.retain(|summary| summary.waiting.is_some() || !summary.findings.is_empty());
    Ok(pods)
}

/// The pods of the period with the findings of the period, the worst first, and whether that is all of them.
async fn recent(lookup: &Lookup<'_>, subject: &Subject, healthy_too: bool) -> Result<(Vec<PodSummary>, bool)> {
    let (source, filter) = (lookup.source, lookup.filter(subject));
    let since: Option<Time> = period(lookup).map(|span| source.now() - span);
    // A pod can be stuck for days without any change, so the server's own `since` would hide it.
    let mut pods = source
        .list(&Filter { severity: (!healthy_too).then_some(Severity::Info), ..filter.clone() }, MOST_PODS)
        .await?;
    let is_whole = pods.len() < MOST_PODS;
    if !is_whole {
        screen::note(format!("these are of the {MOST_PODS} most recently changed pods only"));
    }
    if !healthy_too {
        // A wait has no finding at first.
        let changing = source.list(&Filter { since: Some(source.now() - Span::secs(120)), ..filter }, 2000).await?;
        pods.extend(changing.into_iter().filter(|summary| summary.findings.is_empty()));
    }
    for summary in &mut pods {
        summary.findings.retain(|finding| finding.active || Some(finding.time) >= since);
    }
    pods.retain(|summary| {
        summary.pod.stage.is_some() || Some(summary.updated) >= since || !summary.findings.is_empty()
    });
    pods.sort_by_key(|summary| Reverse((worst(summary), summary.pod.stage.is_some(), summary.updated)));
    Ok((pods, is_whole))
}

fn draw(screen: &mut Screen, pods: &[PodSummary], lookup: &Lookup, output: Output) {
    let (now, is_wide) = (lookup.source.now(), output == Output::Wide);
    let columns = [
        ("NAMESPACE", lookup.namespace().is_none()),
        ("NAME", true),
        ("WORKLOAD", is_wide),
        ("NODE", is_wide),
        ("STAGE", true),
        ("RESTARTS", true),
        ("WHEN", true),
        ("SEVERITY", true),
        ("WHY", true),
    ];
    let row = |summary: &PodSummary| {
        let (pod, first) = (&summary.pod, summary.findings.first());
        let when = first.map(|finding| finding.time).or(summary.waiting.as_ref().map(|wait| wait.since));
        let cells = [
            Line::plain(&pod.namespace),
            Line::plain(if pod.name.is_empty() { words::workload(&pod.workload) } else { pod.name.to_string() }),
            Line::plain(words::workload(&pod.workload)),
            Line::plain(pod.node.as_deref().unwrap_or("-")),
            words::state(pod),
            Line::plain(summary.restarts),
            Line::plain(words::age(now - when.unwrap_or(summary.updated))),
            worst(summary).map_or(Line::of(DIM, "-"), |severity| Line::of(words::severity_style(severity), severity)),
            why(summary, is_wide),
        ];
        cells.into_iter().zip(columns).filter(|(_, (_, is_shown))| *is_shown).map(|(cell, _)| cell).collect()
    };
    let heads: Vec<_> = columns.iter().filter(|(_, is_shown)| *is_shown).map(|(head, _)| *head).collect();
    if !pods.is_empty() {
        screen.table(&heads, pods.iter().map(row).collect());
    }
}

fn why(summary: &PodSummary, is_wide: bool) -> Line {
    let codes: Vec<&str> = summary.findings.iter().map(|finding| finding.code.into()).collect();
    match (summary.findings.first(), &summary.waiting) {
        (Some(first), _) if is_wide => Line::plain(codes.join(",")).add(DIM, format!("  {}", first.summary)),
        (Some(_), _) => Line::plain(codes.join(",")),
        (None, Some(wait)) => Line::plain(format!("waiting for {}", wait.on)),
        (None, None) => Line::of(DIM, "-"),
    }
}
