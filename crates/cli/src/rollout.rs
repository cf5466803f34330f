//! `rollout`: where a rolling update's time went, and what holds a stuck one.

use anyhow::Result;
use podvitals_analysis::rollout::{Strategy, predecessor};
use podvitals_model::rollout::{PodMeasures, Rollout, RolloutPod, RolloutState, Side};
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{Span, Stage};
use serde::Serialize;

use super::advise::strategy;
use super::exit::{self, Exit, ExitError};
use super::lookup::Lookup;
use super::options::{Output, Selection};
use super::screen::chart::Axis;
use super::screen::{BOLD, DIM, GREEN, Line, RED, Screen, YELLOW, words};
use super::source::Source;
use super::{changes, comparison, gate};

/// How many pods of each side are drawn.
const PODS: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) selection: Selection,
    /// Compare with this earlier one: a template's hash, a number from `kubectl rollout history`, or `previous`
    #[arg(long)]
    revision: Option<String>,
    #[command(flatten)]
    pub(super) gate: gate::Options,
    /// `wide` shows every pod
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub(super) output: Output,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer<'a> {
    rollout: &'a Rollout,
    compared: Option<&'a Rollout>,
    /// The usual pod of that one, or else of the revision that this one replaced.
    compared_per_pod: Option<&'a PodMeasures>,
    /// What the workload's strategy allows now, if the cluster told.
    least_available_allowed: Option<u32>,
    most_pods_allowed: Option<u32>,
}

pub(super) async fn run(source: &Source, args: &Args) -> Result<Exit> {
    let mut report = Lookup { source, selection: &args.selection }.report().await?;
    // A pod that the selection leaves out was serving all the same.
    if args.selection.since.is_some() || args.selection.selector.is_some() {
        report = source.whole_report(&report.namespace, &report.workload).await?;
    }
    changes::complete(source, &mut report).await;
    let exit = args.gate.judge_recorded(&report)?;
    let name = words::workload(&report.workload);
    let Some((rollout, earlier)) = report.rollouts.split_first() else {
        return Err(ExitError(Exit::NotFound, format!("{name} has no pods with a revision, and so no rollout")).into());
    };
    let compared = match &args.revision {
        Some(revision) => Some(find(rollout, earlier, revision)?),
        None => None,
    };
    let bounds = match source.cluster() {
        Some(cluster) => cluster.workload(&report.namespace, &report.workload).await.ok().as_ref().and_then(strategy),
        None => None,
    };
    let (least_available_allowed, most_pods_allowed) =
        bounds.map(|bounds| (bounds.least_available(), bounds.most_pods())).unzip();
    let before = compared.or_else(|| predecessor(rollout, earlier));
    let compared_per_pod = before.map(|before| &before.per_pod);
    let answer = Answer { rollout, compared, compared_per_pod, least_available_allowed, most_pods_allowed };
    let printed = args.output.print(&answer, |screen| {
        let from = rollout.previous.as_ref().map(|previous| format!("{previous} → ")).unwrap_or_default();
        screen.indented(
            0,
            Line::of(BOLD, &name).text(format!("  {}  revision {from}{}", report.namespace, rollout.revision)),
        );
        screen.gap();
        verdict(screen, &report, rollout, bounds);
        match report.regression.as_ref().and_then(|regression| regression.revision.as_ref()) {
            Some(failing) if failing.hash == rollout.revision => changes::draw_regression(screen, &report, args.output),
            _ => changes::draw_rollout(screen, rollout, args.output),
        }
        screen.gap();
        waits(screen, rollout, compared);
        if let Some(before) = before {
            comparison::draw(screen, rollout, before);
        }
        screen.gap();
        chart(screen, &report.workload.name, rollout, args.output);
        if report.partial {
            screen.indented(
                0,
                Line::of(YELLOW, "It has more pods than one answer holds, so how many were available is not known."),
            );
        }
    });
    exit::of_gate(exit == Exit::Unhealthy, None, printed.and_then(|()| args.output.print_time(report.as_of)))
}

fn find<'a>(rollout: &Rollout, earlier: &'a [Rollout], wanted: &str) -> Result<&'a Rollout> {
    let is_it = |rollout: &&Rollout| match wanted.parse::<u16>() {
        Ok(number) => rollout.number == Some(number.into()),
        Err(_) => rollout.revision.ends_with(wanted) || rollout.revision.starts_with(wanted),
    };
    let found = if wanted == "previous" { predecessor(rollout, earlier) } else { earlier.iter().find(is_it) };
    found.ok_or_else(|| {
        let known =
            if earlier.is_empty() { "none".to_owned() } else { words::some(earlier.iter().map(|r| &r.revision), 10) };
        ExitError(Exit::NotFound, format!("no earlier rollout of revision {wanted} was seen; those that were: {known}"))
            .into()
    })
}

fn verdict(screen: &mut Screen, report: &WorkloadReport, rollout: &Rollout, bounds: Option<Strategy>) {
    let (took, when) = (rollout.seconds, words::ago(rollout.end.unwrap_or(rollout.start), report.as_of));
    let holders: Vec<_> = rollout.pods.iter().filter(|pod| pod.waiting.is_some() || pod.finding.is_some()).collect();
    let (mark, text) = match rollout.state {
        RolloutState::Complete if rollout.killed_pods > 0 => {
            (Line::of(YELLOW.bold(), "! "), format!("Took {took}, and finished {when}"))
        }
        RolloutState::Complete => (Line::of(GREEN.bold(), "✓ "), format!("Took {took}, and finished {when}")),
        RolloutState::Abandoned => (Line::of(RED.bold(), "✗ "), format!("Given up after {took}, {when}")),
        RolloutState::InProgress => (Line::of(YELLOW.bold(), "… "), format!("Under way for {took}")),
    };
    screen.hanging(mark, Line::of(BOLD, text));
    if rollout.killed_pods > 0 {
        let old = words::count(rollout.pods.iter().filter(|pod| pod.side == Side::Old).count(), "old pod");
        screen.indented(4, Line::of(RED, format!("Stopped by SIGKILL: {} of {old}", rollout.killed_pods)));
    }
    if let Some(available) = rollout.lowest_available.filter(|_| rollout.previous.is_some() && !report.partial) {
        let at = (rollout.lowest_at - rollout.start).max(Span::ZERO);
        let mut lowest = Line::plain(format!("Fewest available: {available}, at +{at}"));
        let mut most = Line::plain(format!("Most pods: {}", rollout.most_pods));
        if let Some(bounds) = bounds {
            let (least, replicas) = (bounds.least_available(), bounds.replicas);
            let style = if available < least { RED } else { DIM };
            lowest =
                lowest.add(style, format!(" (maxUnavailable {} wants {least} of {replicas})", bounds.max_unavailable));
            most = most.add(DIM, format!(" (maxSurge {} allows {})", bounds.max_surge, bounds.most_pods()));
        }
        screen.indented(4, lowest);
        screen.indented(4, most);
    }
    let refusals = report.findings.iter().filter(|finding| finding.active);
    let finding =
        holders.iter().filter_map(|pod| pod.finding.as_ref()).chain(refusals).max_by_key(|finding| finding.severity);
    screen.gap();
    for pod in holders.iter().take(3) {
        let wait = pod.waiting.as_ref().map(words::wait).unwrap_or_default();
        screen.hanging(Line::of(BOLD, "Held by "), Line::plain(format!("{}  ", pod.name)).join(wait));
    }
    if holders.len() > 3 {
        screen.line(Line::of(DIM, format!("and {} more", holders.len() - 3)));
    }
    if finding.is_none() && holders.is_empty() && rollout.state == RolloutState::InProgress {
        screen
            .indented(0, Line::plain("No pod holds it up. It may be paused, partitioned, or within minReadySeconds."));
    }
    let of_kills = rollout.kill_finding.as_ref().filter(|kill| finding.is_none_or(|other| other.code != kill.code));
    for finding in finding.into_iter().chain(of_kills) {
        screen.hanging(words::mark(finding.severity), words::verdict(finding));
        words::remark(screen, "Fix", &finding.fix);
    }
}

/// The time by stage, beside that of the rollout that it is compared with.
fn waits(screen: &mut Screen, rollout: &Rollout, compared: Option<&Rollout>) {
    let spent = |rollout: &Rollout, stage| {
        rollout.waits.iter().filter(|wait| wait.stage == stage).map(|wait| wait.seconds).sum::<Span>()
    };
    let mut stages = Vec::new();
    for wait in rollout.waits.iter().chain(compared.iter().flat_map(|compared| &compared.waits)) {
        if wait.seconds >= Span::millis(50) && !stages.contains(&wait.stage) {
            stages.push(wait.stage);
        }
    }
    let name = |stage: Option<Stage>| {
        stage.map_or(Line::of(DIM, "the controller"), |stage| Line::of(words::stage_style(stage), stage))
    };
    let Some(compared) = compared else {
        let row = |stage: &Option<Stage>| {
            let (seconds, share) = (spent(rollout, *stage), spent(rollout, *stage).share_of(rollout.seconds));
            vec![name(*stage), Line::plain(seconds), Line::plain(format!("{:.0}%", share * 100.0))]
        };
        return screen.table(&["WAITED ON", "FOR", "SHARE"], stages.iter().map(row).collect());
    };
    let row = |name: Line, now: Span, then: Span| {
        let change = format!("{}{}", if now >= then { "+" } else { "" }, now - then);
        vec![name, Line::plain(now), Line::plain(then), Line::plain(change)]
    };
    let mut rows: Vec<_> =
        stages.iter().map(|stage| row(name(*stage), spent(rollout, *stage), spent(compared, *stage))).collect();
    rows.push(row(Line::of(BOLD, "in all"), rollout.seconds, compared.seconds));
    // The first rollout had no pods to keep available.
    if let Some((now, then)) = rollout.lowest_available.zip(compared.lowest_available)
        && compared.previous.is_some()
    {
        rows.push(vec![Line::of(BOLD, "fewest available"), Line::plain(now), Line::plain(then)]);
    }
    screen.table(&["WAITED ON", &rollout.revision, &compared.revision, "CHANGE"], rows);
}

/// How a stage is drawn, so that the chart reads without colour.
fn fill(stage: Stage) -> (char, &'static str) {
    match stage {
        Stage::Scheduling | Stage::Sandbox | Stage::ImagePull | Stage::Init => ('░', "pending"),
        Stage::PostStart | Stage::Starting => ('▒', "starting"),
        Stage::Ready => ('█', "ready"),
        Stage::NotReady | Stage::BackOff => ('×', "failing"),
        Stage::Terminating | Stage::PreStop | Stage::Stopping => ('━', "stopping"),
    }
}

fn chart(screen: &mut Screen, workload: &str, rollout: &Rollout, output: Output) {
    let side = |side| rollout.pods.iter().filter(move |pod| pod.side == side).take(output.most(PODS));
    let pods: Vec<&RolloutPod> = side(Side::Old).chain(side(Side::New)).collect();
    let names = pods.iter().map(|pod| pod.name.len().saturating_sub(workload.len())).max().unwrap_or(0)
        + "old …".chars().count();
    let label = |pod: &RolloutPod| {
        let took = pod.took_seconds.map(|took| took.to_string()).unwrap_or_default();
        // The end of the name is what tells siblings apart.
        let name = pod.name.strip_prefix(workload).map_or(pod.name.to_string(), |end| format!("…{end}"));
        Line::of(DIM, format!("{} ", pod.side)).text(name).pad(names).text(format!("{took:>8}  "))
    };
    let width = pods.iter().map(|pod| label(pod).width()).max().unwrap_or(0);
    let edges = pods.iter().flat_map(|pod| &pod.steps).flat_map(|step| [step.start, step.end]);
    let axis = Axis::new(
        edges.chain([rollout.start, rollout.start + rollout.seconds]),
        screen.chart_width().saturating_sub(width),
    );
    screen.line(Line::of(DIM, words::clock(rollout.start)).pad(width).join(axis.ruler()));
    let mut stages = Vec::new();
    for pod in &pods {
        let mut row = axis.row();
        for step in &pod.steps {
            row.bar(step.start, step.end, words::stage_style(step.stage), fill(step.stage).0);
            stages.push(step.stage);
        }
        screen.line(label(pod).pad(width).join(row.finish()));
    }
    stages.sort_by_key(|stage| (fill(*stage).1 == "stopping", *stage));
    stages.dedup_by_key(|stage| fill(*stage));
    let key = |line: Line, stage: &Stage| {
        line.add(words::stage_style(*stage), fill(*stage).0).add(DIM, format!(" {}   ", fill(*stage).1))
    };
    screen.indented(
        width,
        stages.iter().fold(Line::default(), key).add(DIM, if axis.has_cuts() { "┊ not to scale" } else { "" }),
    );
    if rollout.pods.len() > pods.len() {
        screen.line(Line::of(DIM, format!("-o wide shows all {} pods.", rollout.pods.len())));
    }
}
