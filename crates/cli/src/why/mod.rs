//! `why`: the answer first, on one screen.

mod group;
mod logs;
mod pod;

use anyhow::Result;
use podvitals_analysis::incident;
use podvitals_model::incident::{Cause, Incident, PodName};
use podvitals_model::timeline::{Finding, Pod, PodSummary};
use podvitals_model::{Span, Time};
use serde::Serialize;

use super::exit::Exit;
use super::list;
use super::lookup::{Lookup, Subject};
use super::options::{Output, Selection};
use super::screen::{BOLD, Line, words};
use super::source::Source;
use super::target::Target;

/// How long a pod's siblings get to add to the answer.
const PATIENCE_FOR_CONTEXT: std::time::Duration = std::time::Duration::from_secs(5);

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

/// The answer about a node, a namespace or a selector.
#[derive(Serialize)]
struct Group {
    pods: Vec<PodSummary>,
    causes: Vec<Cause>,
    incidents: Vec<Incident>,
}

pub(super) async fn run(source: &Source, args: &Args) -> Result<Exit> {
    let lookup = Lookup { source, selection: &args.selection };
    match lookup.subject().await? {
        Subject::Pod { pod, earlier } => of_pod(&lookup, args, &pod, earlier).await?,
        Subject::Workload { namespace, workload } => {
            let mut report = lookup.report_on(namespace, workload).await?;
            let since = lookup.since();
            report.findings.retain(|finding| is_recent(finding, since));
            report.causes.retain(|cause| is_recent(&cause.finding, since));
            report.incidents.retain(|incident| Some(incident.end) >= since);
            let logs = logs_of_first(source, &report.causes, args).await;
            args.output.print(&report, |screen| group::draw_workload(screen, &report, logs.as_ref(), args.output))?;
        }
        Subject::Group => of_group(&lookup, args).await?,
    }
    Ok(Exit::Answered)
}

async fn logs_of_first(source: &Source, causes: &[Cause], args: &Args) -> Option<logs::Logs> {
    let first = causes.first().filter(|_| args.output.is_text())?;
    logs::fetch(source, first.pods.first()?, &first.finding, args.tail).await
}

fn is_recent(finding: &Finding, since: Option<Time>) -> bool {
    finding.active || Some(finding.time) >= since
}

async fn of_pod(lookup: &Lookup<'_>, args: &Args, pod: &Pod, earlier: Vec<Pod>) -> Result<()> {
    let mut timeline = lookup.timeline(pod).await?;
    timeline.findings.retain(|finding| is_recent(finding, lookup.since()));
    let mut context = pod::Context { earlier, ..pod::Context::default() };
    if args.output.is_text() {
        let name = PodName { namespace: pod.namespace.clone(), name: pod.name.clone(), uid: pod.uid.clone() };
        if let Some(finding) = timeline.findings.iter().find(|finding| logs::would_help(finding)) {
            context.logs = logs::fetch(lookup.source, &name, finding, args.tail).await;
        }
        if pod.deleted.is_some() || timeline.runs.iter().any(|run| run.end.is_some()) {
            // The answer stands without these, so a failure to get them is not one of the command.
            _ = tokio::time::timeout(PATIENCE_FOR_CONTEXT, add_siblings(lookup.source, pod, &mut context)).await;
        }
    }
    args.output.print(&timeline, |screen| pod::draw(screen, &timeline, &context, args.output))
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
    for cause in causes.iter_mut().take(args.output.most(group::IN_FULL)) {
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
        cause.finding = whole;
    }
    Ok(())
}
