//! `why`: the answer first, on one screen.

mod group;
mod logs;
mod pod;

use anyhow::Result;
use group::Group;
use podvitals_analysis::incident;
use podvitals_model::Span;
use podvitals_model::incident::{Cause, Incident, PodName};
use podvitals_model::timeline::{Finding, Pod, PodSummary};
use podvitals_model::workload::WorkloadReport;

use super::exit::Exit;
use super::lookup::{Lookup, Subject};
use super::options::{Output, Selection};
use super::screen::{BOLD, Line, words};
use super::source::Source;
use super::target::Target;
use super::{list, recency};

/// How long a pod's siblings get to add to the answer.
const CONTEXT_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) selection: Selection,
    /// `wide` shows every finding in full
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub(super) output: Output,
    /// How many of a crashed container's last log lines to show
    #[arg(long, value_name = "LINES", default_value_t = 5)]
    pub(super) tail: u16,
}

pub(super) async fn run(source: &Source, args: &Args) -> Result<Exit> {
    let lookup = Lookup { source, selection: &args.selection };
    match lookup.subject().await? {
        Subject::Pod { pod, earlier } => of_pod(&lookup, args, &pod, earlier).await?,
        Subject::Workload { namespace, workload } => {
            of_workload(&lookup, args, lookup.report_on(namespace, workload).await?).await?;
        }
        Subject::Group => of_group(&lookup, args).await?,
    }
    Ok(Exit::Answered)
}

async fn logs_of_first(source: &Source, causes: &[Cause], args: &Args) -> Option<logs::Logs> {
    let first = causes.first().filter(|_| args.output.is_text())?;
    logs::fetch(source, first.pods.first()?, &first.finding, args.tail).await
}

async fn of_workload(lookup: &Lookup<'_>, args: &Args, mut report: WorkloadReport) -> Result<()> {
    let since = lookup.since();
    report.pods.iter_mut().for_each(|summary| recency::narrow(summary, since));
    report.findings.retain(|finding| recency::lasted(finding, since));
    report.incidents.retain(|incident| Some(incident.end) >= since);
    // A cause shows its gravest finding, and a lesser one may be all that the window has of it.
    let recent = incident::causes(findings(&report.pods));
    for mut cause in std::mem::take(&mut report.causes) {
        let Some(within) = recent.iter().find(|other| group::is_of(other, &cause.finding)) else { continue };
        if !recency::lasted(&cause.finding, since) {
            cause = within.clone();
            add_evidence(lookup.source, &mut cause).await?;
        }
        report.causes.push(cause);
    }
    group::sort(&mut report.causes, &report.pods);
    let logs = logs_of_first(lookup.source, &report.causes, args).await;
    args.output.print(&report, |screen| group::draw_workload(screen, &report, logs.as_ref(), args.output))
}

async fn of_pod(lookup: &Lookup<'_>, args: &Args, pod: &Pod, earlier: Vec<Pod>) -> Result<()> {
    let mut timeline = lookup.timeline(pod).await?;
    let mut context = pod::Context { earlier, ..pod::Context::default() };
    if args.output.is_text() {
        let name = PodName { namespace: pod.namespace.clone(), name: pod.name.clone(), uid: pod.uid.clone() };
        let (current, over) = recency::split(&timeline, lookup.since());
        if let Some(finding) = current.into_iter().chain(over).find(|finding| finding.code.traits().wants_logs) {
            context.logs = logs::fetch(lookup.source, &name, finding, args.tail).await;
        }
        if pod.deleted.is_some() || timeline.runs.iter().any(|run| run.end.is_some()) {
            // The answer stands without these, so a failure to get them is not one of the command.
            _ = tokio::time::timeout(CONTEXT_TIMEOUT, add_siblings(lookup.source, pod, &mut context)).await;
        }
    } else {
        let kept = timeline.findings.iter().filter(|f| timeline.is_current(f) || recency::lasted(f, lookup.since()));
        timeline.findings = kept.cloned().collect();
    }
    args.output.print(&timeline, |screen| pod::draw(screen, &timeline, &context, lookup.since(), args.output))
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

fn findings(pods: &[PodSummary]) -> impl Iterator<Item = (&Pod, &Finding)> {
    pods.iter().flat_map(|summary| summary.findings.iter().map(|finding| (&summary.pod, finding)))
}

async fn of_group(lookup: &Lookup<'_>, args: &Args) -> Result<()> {
    let pods = list::troubled(lookup, &Subject::Group).await?;
    // A mistyped namespace or selector must not pass for a healthy one.
    if pods.is_empty() && lookup.source.list(&lookup.filter(&Subject::Group), 1).await?.is_empty() {
        return Err(lookup.no_pods());
    }
    let mut causes = incident::causes(findings(&pods));
    group::sort(&mut causes, &pods);
    let in_full = causes.iter_mut().filter(|cause| args.output == Output::Wide || recency::is_trouble(&cause.finding));
    for cause in in_full.take(args.output.most(group::IN_FULL)) {
        add_evidence(lookup.source, cause).await?;
    }
    let logs = logs_of_first(lookup.source, &causes, args).await;
    let group = Group { causes, incidents: incident::find(findings(&pods)), pods };
    let title = match &args.selection.target {
        Some(node @ Target::Node(_)) => node.to_string(),
        _ => format!("Pods {}", lookup.place()),
    };
    let period = list::period(lookup).map(|span| format!("  now and in the last {}", words::age(span)));
    let heading = Line::of(BOLD, title).text(period.unwrap_or_default());
    args.output.print(&group, |screen| {
        screen.indented(0, heading);
        screen.gap();
        group::draw_group(screen, &group, logs.as_ref(), lookup.source.now(), args.output);
    })
}

/// A list of pods has their findings without it.
async fn add_evidence(source: &Source, cause: &mut Cause) -> Result<()> {
    let Some(pod) = cause.pods.first() else { return Ok(()) };
    let mut findings = source.timeline(&pod.uid).await?.into_iter().flat_map(|timeline| timeline.findings);
    if let Some(whole) = findings.find(|finding| finding.id == cause.finding.id) {
        cause.finding.evidence = whole.evidence;
    }
    Ok(())
}
