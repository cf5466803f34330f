//! `list`: what is wrong now and then what is over, a pod to a row.

use std::collections::BTreeSet;

use anyhow::Result;
use podvitals_model::timeline::{Finding, PodPage, PodSummary};
use podvitals_model::{Severity, Span, Time};

use super::exit::{self, Exit};
use super::lookup::{Lookup, Subject};
use super::options::{self, Output, Selection};
use super::recency::{self, Standing};
use super::screen::{self, DIM, Line, Screen, words};
use super::source::{Filter, MOST_PODS, Source};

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
    items.retain(|summary| args.all || recency::standing(summary).0 > Standing::Well || worst(summary) >= Some(least));
    let has_failed = args.fail_on.is_some() && items.iter().any(|summary| worst(summary) >= args.fail_on);
    let page = PodPage { items, next: None, as_of: source.now() };
    let printed = args.output.print(&page, |screen| draw(screen, &page.items, &lookup, args.output));
    if exit::of_gate(has_failed, args.fail_on.and(lookup.doubt(is_whole)), printed)? == Exit::Unhealthy {
        return Ok(Exit::Unhealthy);
    }
    if page.items.is_empty() && source.is_behind() {
        screen::note(format!("no trouble is seen so far {}", lookup.place()));
    } else if page.items.is_empty() {
        let is_unknown = source.list(&lookup.filter(&subject), 1).await?.is_empty();
        // A mistyped namespace or selector must not pass for a healthy one.
        if is_unknown && args.fail_on.is_some() {
            return Err(lookup.no_pods());
        }
        let period = start(&lookup).map(|since| format!(", {}", period(&lookup, since, "or"))).unwrap_or_default();
        screen::note(match (is_unknown, &args.selection.target) {
            (true, _) => format!("no pod is known {}", lookup.place()),
            (false, Some(target)) => format!("nothing is wrong with {target}{period}"),
            (false, None) => format!("nothing is wrong {}{period}", lookup.place()),
        });
    } else {
        args.output.print_time(page.as_of)?;
    }
    Ok(Exit::Answered)
}

/// How far back a list looks.
pub(super) fn start(lookup: &Lookup) -> Option<Time> {
    lookup.since_or(RECENT)
}

/// `now and in the last 60m`, with that `conjunction`.
pub(super) fn period(lookup: &Lookup, since: Time, conjunction: &str) -> String {
    let now = if lookup.source.until().is_none() { format!("now {conjunction} ") } else { String::new() };
    now + &lookup.period(since)
}

fn worst(summary: &PodSummary) -> Option<Severity> {
    summary.findings.iter().map(|finding| finding.severity).max()
}

/// The pods that have a finding, wait, or were not fully seen, the worst first.
pub(super) async fn troubled(lookup: &Lookup<'_>, subject: &Subject) -> Result<Vec<PodSummary>> {
    let (mut pods, _) = recent(lookup, subject, false).await?;
    pods.retain(|summary| recency::standing(summary).0 > Standing::Well || !summary.findings.is_empty());
    Ok(pods)
}

/// The pods of the period with the findings of the period, the worst first, and whether no finding was left unread.
async fn recent(lookup: &Lookup<'_>, subject: &Subject, healthy_too: bool) -> Result<(Vec<PodSummary>, bool)> {
    let source = lookup.source;
    let since = start(lookup);
    // The server's `since` matches what is still so as well, however long ago it began.
    let filter = Filter { since: since.filter(|_| !healthy_too), ..lookup.filter(subject) };
    let mut pods = source.list(&filter, MOST_PODS).await?;
    let mut is_whole = pods.len() < MOST_PODS;
    if !is_whole {
        screen::note(format!(
            "this covers only the {MOST_PODS} most recently changed pods, and up to {MOST_PODS} with a finding"
        ));
        let found = source.list(&Filter { severity: Some(Severity::Info), ..filter }, MOST_PODS).await?;
        is_whole = found.len() < MOST_PODS;
        let known: BTreeSet<_> = found.iter().map(|summary| summary.pod.uid.clone()).collect();
        pods.retain(|summary| !known.contains(&summary.pod.uid));
        pods.extend(found);
    }
    pods.retain(|summary| recency::was_there(summary, since));
    pods.iter_mut().for_each(|summary| recency::narrow(summary, since));
    pods.sort_by_cached_key(recency::order_of_pods);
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
        let (pod, (_, first)) = (&summary.pod, recency::standing(summary));
        let cells = [
            Line::plain(&pod.namespace),
            Line::plain(if pod.name.is_empty() { words::workload(&pod.workload) } else { pod.name.to_string() }),
            Line::plain(words::workload(&pod.workload)),
            Line::plain(pod.node.as_deref().unwrap_or("-")),
            words::state(pod),
            Line::plain(summary.restarts),
            Line::plain(when(summary, first, now)),
            first.map_or(Line::of(DIM, "-"), |first| Line::of(words::severity_style(first.severity), first.severity)),
            why(summary, now)
                .add(DIM, first.filter(|_| is_wide).map(|f| format!("  {}", f.summary)).unwrap_or_default()),
        ];
        cells.into_iter().zip(columns).filter(|(_, (_, is_shown))| *is_shown).map(|(cell, _)| cell).collect()
    };
    let heads: Vec<_> = columns.iter().filter(|(_, is_shown)| *is_shown).map(|(head, _)| *head).collect();
    if !pods.is_empty() {
        screen.table(&heads, pods.iter().map(row).collect());
    }
}

fn when(summary: &PodSummary, first: Option<&Finding>, now: Time) -> String {
    match (first, &summary.waiting) {
        (Some(first), _) => words::when(first, now),
        (None, Some(wait)) => format!("now, for {}", words::age(wait.seconds)),
        (None, None) if summary.assessment.gaps.iter().any(|gap| gap.end.is_none()) => "now".to_owned(),
        (None, None) => words::ago(summary.assessment.unexplained_end.unwrap_or(summary.updated), now),
    }
}

/// What is so now or how it ended, then what is over, then what may have gone unseen.
fn why(summary: &PodSummary, now: Time) -> Line {
    let (mut current, mut over) = (Vec::new(), Vec::new());
    for finding in &summary.findings {
        let code = words::codes(finding);
        if !current.contains(&code) && !over.contains(&code) {
            (if summary.is_current(finding) { &mut current } else { &mut over }).push(code);
        }
    }
    let wait = summary.waiting.as_ref().filter(|_| recency::standing(summary).0 == Standing::Waiting);
    let parts = [
        wait.map(|wait| format!("waiting for {}", wait.on)),
        (!current.is_empty()).then(|| current.join(",")),
        (!over.is_empty()).then(|| format!("over: {}", over.join(","))),
        summary.assessment.unexplained_end.map(|_| "a run ended, and the evidence does not say why".to_owned()),
    ];
    let gaps = summary.assessment.gaps.iter().map(|gap| format!("not seen: {}", words::gap(gap, now)));
    let parts: Vec<_> = parts.into_iter().flatten().chain(gaps).collect();
    if parts.is_empty() { Line::of(DIM, "-") } else { Line::plain(parts.join("; ")) }
}
