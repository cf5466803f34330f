//! An incident as each kind of receiver wants it.

use podvitals_model::{Severity, Span, Time};
use serde_json::{Value, json};

use super::incidents::{Incident, Scope};
use crate::notice::line;

/// Alertmanager resolves an alert that is not sent again within this time. It outlasts a restart of the hub.
const ALERT_LIFETIME: Span = Span::secs(15 * 60);
/// Slack refuses a text of over 3,000 characters.
const SLACK_TEXT: usize = 3000;

/// What a webhook expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    /// One JSON object for each incident
    Json,
    /// A message for Slack's incoming webhooks
    Slack,
    /// Alerts for Alertmanager's API, which are repeated while they last
    Alertmanager,
}

pub(super) fn json(id: i64, incident: &Incident, cluster: Option<&str>) -> Value {
    let (namespace, workload, node) = match &incident.scope {
        Scope::Workload { namespace, workload } => (Some(namespace), Some(workload), None),
        Scope::Node(node) => (None, None, Some(node)),
    };
    let lead = &incident.lead;
    json!({
        "id": format!("{id:x}"),
        "cluster": cluster,
        "namespace": namespace,
        "workload": workload,
        "node": node,
        "severity": incident.severity,
        "time": incident.began,
        "code": lead.code,
        "cause": lead.cause,
        "container": lead.container,
        "summary": lead.summary,
        "fix": lead.fix,
        "codes": incident.codes,
        "workloads": incident.workloads,
        "pods": incident.pods,
        "morePods": incident.has_more_pods,
        "command": command(incident),
    })
}

/// Every block is plain text, in which nothing is markup, a link or a mention.
pub(super) fn slack(incident: &Incident, cluster: Option<&str>) -> Value {
    let escape = |text: &str| line(&text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"), SLACK_TEXT);
    let plain = |text: &str| json!({"type": "plain_text", "text": escape(text), "emoji": false});
    let section = |text: &str| json!({"type": "section", "text": plain(text)});
    let mark = if incident.severity == Severity::Critical { "🔴 Critical" } else { "🟡 Warning" };
    let place = cluster.map(|cluster| format!(" in {cluster}")).unwrap_or_default();
    let title = format!("{mark}: {}{place}", subject(incident));
    let (summary, fix) = (summary(incident), &incident.lead.fix);
    let mut blocks = vec![section(&title), section(&summary)];
    blocks.extend((!fix.is_empty()).then(|| section(&format!("Fix: {fix}"))));
    let codes = incident.codes.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let details = [Some(codes), affected(incident), Some(command(incident))];
    let details: Vec<_> = details.iter().flatten().map(|text| plain(text)).collect();
    blocks.push(json!({"type": "context", "elements": details}));
    json!({
        // For notifications, and for receivers that know no blocks.
        "text": escape(&format!("{title}: {summary}")),
        "mrkdwn": false,
        "unfurl_links": false,
        "unfurl_media": false,
        "blocks": blocks,
    })
}

/// Its labels identify it, so they hold only what does not change once it is sent.
pub(super) fn alert(incident: &Incident, cluster: Option<&str>, now: Time) -> Value {
    let lead = &incident.lead;
    let mut labels = match &incident.scope {
        Scope::Workload { namespace, workload } => {
            json!({"namespace": namespace, "workload_kind": workload.kind, "workload": workload.name})
        }
        Scope::Node(node) => json!({"node": node}),
    };
    labels["alertname"] = "PodvitalsIncident".into();
    labels["severity"] = json!(incident.severity);
    labels["code"] = json!(lead.code);
    if let Some(cluster) = cluster {
        labels["cluster"] = cluster.into();
    }
    let end = incident.ended.unwrap_or(now + ALERT_LIFETIME);
    json!({
        "labels": labels,
        "annotations": {
            "summary": format!("{}: {}", subject(incident), summary(incident)),
            "description": format!("{}\n{}", lead.fix, command(incident)),
            "cause": lead.cause.map(|cause| cause.to_string()).unwrap_or_default(),
            "affected": affected(incident).unwrap_or_default(),
        },
        "startsAt": incident.began.min(now).min(end),
        "endsAt": end,
    })
}

fn subject(incident: &Incident) -> String {
    match &incident.scope {
        Scope::Workload { namespace, workload } => format!("{} {namespace}/{}", workload.kind, workload.name),
        Scope::Node(node) => format!("Node {node}"),
    }
}

/// It names its pod where that may be of another workload than the subject.
fn summary(Incident { scope, lead, .. }: &Incident) -> String {
    match scope {
        Scope::Workload { workload, .. } if *workload == lead.workload => lead.summary.clone(),
        _ => format!("Pod {}/{}: {}", lead.namespace, lead.pod, lead.summary),
    }
}

fn affected(Incident { pods, workloads, has_more_pods, .. }: &Incident) -> Option<String> {
    let (what, names) = if workloads.len() > 1 { ("Workloads", workloads) } else { ("Pods", pods) };
    let more = if *has_more_pods && names.len() >= super::incidents::NAMED { ", …" } else { "" };
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    (!names.is_empty()).then(|| format!("{what}: {}{more}", names.join(", ")))
}

/// The command that tells the rest.
fn command(Incident { lead, .. }: &Incident) -> String {
    let workload = || format!("{}/{}", lead.workload.kind.to_lowercase(), lead.workload.name);
    let target = if lead.pod.is_empty() { workload() } else { lead.pod.to_string() };
    let word = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
    format!("kubectl vitals why -n {} {}", word(&lead.namespace), word(&target))
}
