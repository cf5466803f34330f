//! `why`: the answer first, on one screen.

mod group;
mod logs;
mod patch;
mod peers;
mod pod;

use std::collections::BTreeSet;

use anyhow::Result;
use group::Group;
use logs::Logs;
use peers::Peers;
use podvitals_analysis::incident;
use podvitals_model::Span;
use podvitals_model::incident::{Cause, Incident, PodName};
use podvitals_model::timeline::{Finding, Pod, PodSummary};
use podvitals_model::workload::WorkloadReport;

use super::exit::Exit;
use super::lookup::{Lookup, Subject};
use super::options::{Format, Output, Selection};
use super::screen::{BOLD, Line};
use super::source::Source;
use super::target::Target;
use super::{changes, list, recency};

/// How long a pod's siblings get to add to the answer.
const CONTEXT_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(5);

pub(super) const TAIL: u16 = 5;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) selection: Selection,
    /// `wide` shows every finding in full, and `patch` is for `kubectl patch -p`
    #[arg(id = "output", short = 'o', long = "output", value_enum, default_value_t, value_name = "FORMAT")]
    pub(super) format: Format,
    /// How many of a crashed container's last log lines to show
    #[arg(long, value_name = "LINES", default_value_t = TAIL)]
    pub(super) tail: u16,
}

impl Args {
    fn output(&self) -> Output {
        self.format.output()
    }

    /// How many lines of last words to show.
    fn lines(&self) -> usize {
        if self.tail == 0 { 0 } else { self.output().most(self.tail.into()) }
    }
}

pub(super) async fn run(source: &Source, args: &Args) -> Result<Exit> {
    let lookup = Lookup { source, selection: &args.selection };
    if args.format == Format::Patch {
        return patch::print(&lookup).await;
    }
    match lookup.subject().await? {
        Subject::Pod { pod, earlier } => of_pod(&lookup, args, &pod, earlier).await?,
        Subject::Workload { namespace, workload } => {
            of_workload(&lookup, args, lookup.report_on(namespace, workload).await?).await?;
        }
        Subject::Group => of_group(&lookup, args).await?,
    }
    args.output().print_time(source.now())?;
    Ok(Exit::Answered)
}

/// Adds the last words of the causes that are shown in full, which only the answer about each one's pod has.
async fn logs_of(source: &Source, causes: &mut [Cause], args: &Args) -> Logs {
    let mut logs = Logs::new(args.lines());
    if !args.output().is_text() || args.tail == 0 {
        return logs;
    }
    for cause in group::in_full(causes, args.output()) {
        // The answer stands without them.
        if let Ok(Some(whole)) = whole_finding(source, cause).await {
            cause.finding.last_words = whole.last_words;
        }
    }
    if let Some((pod, finding)) = causes.first().and_then(|first| Some((first.pods.first()?, &first.finding))) {
        logs.fetch_unless_kept(source, pod, finding, args.tail).await;
    }
    logs
}

async fn of_workload(lookup: &Lookup<'_>, args: &Args, mut report: WorkloadReport) -> Result<()> {
    let since = lookup.since();
    report.pods.iter_mut().for_each(|summary| recency::narrow(summary, since));
    report.findings.retain(|finding| recency::lasted(finding, since));
    report.incidents.retain(|incident| Some(incident.end) >= since);
    // A cause shows its gravest finding, and a lesser one may be all that the window has of it.
    let recent = incident::causes(findings(&report.pods));
    for mut cause in std::mem::take(&mut report.causes) {
        let is_same = |other: &&Cause| {
            other.finding.kind() == cause.finding.kind()
                && other.pods.first().is_some_and(|pod| cause.pods.contains(pod))
        };
        let Some(within) = recent.iter().find(is_same) else { continue };
        if !recency::lasted(&cause.finding, since) {
            cause = within.clone();
            add_evidence(lookup.source, &mut cause).await?;
        }
        if since.is_some() {
            let in_window: BTreeSet<_> = within.pods.iter().map(|pod| &pod.uid).collect();
            cause.pods.retain(|pod| in_window.contains(&pod.uid));
            cause.count = within.count;
        }
        report.causes.push(cause);
    }
    group::sort(&mut report.causes, &report.pods);
    if report.regression.is_some() {
        changes::complete(lookup.source, &mut report).await;
    }
    add_nearest(lookup.source, &mut report.causes).await;
    let logs = logs_of(lookup.source, &mut report.causes, args).await;
    let peers = Peers::of(lookup.source, report.causes.iter().map(|cause| (&cause.namespace, &cause.finding))).await;
    args.output().print(&report, |screen| {
        group::draw_workload(screen, &report, &logs, args.output());
        peers.draw(screen);
    })
}

async fn of_pod(lookup: &Lookup<'_>, args: &Args, pod: &Pod, earlier: Vec<Pod>) -> Result<()> {
    let mut timeline = lookup.timeline(pod).await?;
    lookup.since().into_iter().for_each(|since| timeline.count_since(since));
    changes::add_nearest(lookup.source, timeline.findings.iter_mut().map(|it| (pod.namespace.as_str(), it))).await;
    let mut context = pod::Context { earlier, logs: Logs::new(args.lines()), ..pod::Context::default() };
    if args.output().is_text() {
        let name = PodName { namespace: pod.namespace.clone(), name: pod.name.clone(), uid: pod.uid.clone() };
        let (current, over) = recency::split(&timeline, lookup.since());
        if let Some(finding) = current.into_iter().chain(over).find(|finding| finding.code.traits().wants_logs) {
            context.logs.fetch_unless_kept(lookup.source, &name, finding, args.tail).await;
        }
        context.workload = changes::of_pod(lookup.source, &timeline).await;
        context.peers =
            Peers::of(lookup.source, timeline.findings.iter().map(|finding| (&pod.namespace, finding))).await;
        if pod.deleted.is_some() || timeline.runs.iter().any(|run| run.end.is_some()) {
            // The answer stands without these, so a failure to get them is not one of the command.
            _ = tokio::time::timeout(CONTEXT_TIMEOUT, add_siblings(lookup.source, pod, &mut context)).await;
        }
        if timeline.findings.iter().any(|finding| finding.peer.is_some() && timeline.is_current(finding)) {
            _ = tokio::time::timeout(CONTEXT_TIMEOUT, add_clients(lookup.source, pod, &mut context)).await;
        }
    } else {
        let kept = timeline.findings.iter().filter(|f| timeline.is_current(f) || recency::lasted(f, lookup.since()));
        timeline.findings = kept.cloned().collect();
    }
    args.output().print(&timeline, |screen| pod::draw(screen, &timeline, &context, lookup.since(), args.output()))
}

/// Adds what only other pods can tell: why this one was deleted, and whether it died alone.
async fn add_siblings(source: &Source, pod: &Pod, context: &mut pod::Context) -> Result<()> {
    let has_pod = |incident: &Incident| incident.pods.iter().any(|member| member.uid == pod.uid);
    let report = source.report(&pod.namespace, &pod.workload).await?;
    context.deletion = report.deletions.into_iter().find(|deletion| deletion.pod == pod.uid);
    context.incident = report.incidents.into_iter().find(has_pod);
    if let Some(node) = &pod.node {
        let filter = super::source::Filter {
            node: Some(node.to_string()),
            severity: Some(podvitals_model::Severity::Warning),
            since: Some(pod.created - Span::secs(60)),
            ..Default::default()
        };
        let neighbours = source.list(&filter, 500).await?;
        let of_node = incident::find(findings(&neighbours)).into_iter().filter(|incident| incident.workload.is_none());
        context.incident = of_node.filter(has_pod).chain(context.incident.take()).next();
    }
    Ok(())
}

/// Adds the incident of a client whose dependency failed.
async fn add_clients(source: &Source, pod: &Pod, context: &mut pod::Context) -> Result<()> {
    let filter = super::source::Filter {
        namespace: Some(pod.namespace.to_string()),
        severity: Some(podvitals_model::Severity::Info),
        controllers: true,
        since: Some(pod.created - Span::secs(60)),
        ..Default::default()
    };
    let incidents = incident::find(findings(&source.list(&filter, 500).await?));
    context.incident = incidents.into_iter().find(|incident| incident.pods.iter().any(|member| member.uid == pod.uid));
    Ok(())
}

fn findings(pods: &[PodSummary]) -> impl Iterator<Item = (&Pod, &Finding)> {
    pods.iter().flat_map(|summary| summary.findings.iter().map(|finding| (&summary.pod, finding)))
}

async fn of_group(lookup: &Lookup<'_>, args: &Args) -> Result<()> {
    let mut pods = list::troubled(lookup, &Subject::Group).await?;
    // A mistyped namespace or selector must not pass for a healthy one.
    if pods.is_empty() && lookup.source.list(&lookup.filter(&Subject::Group), 1).await?.is_empty() {
        return Err(lookup.no_pods());
    }
    let peers = Peers::of(lookup.source, findings(&pods).map(|(pod, finding)| (&pod.namespace, finding))).await;
    peers.add_origins(&mut pods);
    let mut causes = incident::causes(findings(&pods));
    group::sort(&mut causes, &pods);
    for cause in group::in_full(&mut causes, args.output()) {
        add_evidence(lookup.source, cause).await?;
    }
    add_nearest(lookup.source, &mut causes).await;
    let logs = logs_of(lookup.source, &mut causes, args).await;
    let group = Group { causes, incidents: incident::find(findings(&pods)), pods };
    let title = match &args.selection.target {
        Some(target @ (Target::Node(_) | Target::Service(_))) => target.to_string(),
        _ => format!("Pods {}", lookup.place()),
    };
    let period = list::start(lookup).map(|since| format!("  {}", list::period(lookup, since, "and")));
    let heading = Line::of(BOLD, title).text(period.unwrap_or_default());
    args.output().print(&group, |screen| {
        screen.indented(0, heading);
        screen.gap();
        group::draw_group(screen, &group, &logs, lookup.source.now(), args.output());
        peers.draw(screen);
    })
}

async fn add_nearest(source: &Source, causes: &mut [Cause]) {
    changes::add_nearest(source, causes.iter_mut().map(|cause| (cause.namespace.as_str(), &mut cause.finding))).await;
}

/// A list of pods has their findings without it.
async fn add_evidence(source: &Source, cause: &mut Cause) -> Result<()> {
    if let Some(whole) = whole_finding(source, cause).await? {
        cause.finding.evidence = whole.evidence;
    }
    Ok(())
}

async fn whole_finding(source: &Source, cause: &Cause) -> Result<Option<Finding>> {
    let Some(pod) = cause.pods.first() else { return Ok(None) };
    let mut findings = source.timeline(&pod.uid).await?.into_iter().flat_map(|timeline| timeline.findings);
    Ok(findings.find(|finding| finding.id == cause.finding.id))
}
