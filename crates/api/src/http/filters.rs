//! The parameters of a list of pods, of a report and of a recording.

use std::fmt::Display;
use std::str::FromStr;

use podvitals_model::{CauseCode, Code, Severity, Span, Time};
use podvitals_store::{LabelRule, Query, ServiceRule};

use super::fleet::Scope;
use super::problem::Problem;

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 500;
const MAX_LABEL_RULES: usize = 16;

/// A pod must match every parameter. An empty one counts as absent.
#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Filters {
    /// Pods in this namespace.
    namespace: String,
    /// Pods of exactly this name. There are several if the name was used again.
    name: String,
    /// Pods of this workload, as `name` or `Kind/name`, and its controllers that have a finding.
    workload: String,
    /// Pods that the Service of this name selects, or selected when they or it were last there. Needs the hub.
    service: String,
    /// Pods on this node.
    node: String,
    /// Pods, or controllers, with a finding of this code.
    finding: String,
    /// Pods, or controllers, with a finding that has this cause, such as `no_space`.
    cause: String,
    /// With `true`, pods that wait for something now, or have an active finding above `info`.
    waiting: String,
    /// Pods with a finding at least this severe: `info`, `warning` or `critical`.
    severity: String,
    /// Pods that wait, have an active finding, or to which something happened since then: a duration such as `90s`,
    /// `1h30m` or `7d`, or an RFC 3339 time. With it, `finding` and `severity` pass over what had ended before,
    /// and a finding's `count` leaves that out.
    since: String,
    /// Answer as of then, written as `since` is. A duration in `since` is counted back from it.
    until: String,
    /// Pods whose labels match, written as for `kubectl -l`.
    label_selector: String,
    /// Pods with this text in their `namespace/name`, workload, node, finding codes or cause codes, in any case.
    /// What kubectl shows is understood too, such as `OOMKilled`, `CrashLoopBackOff`, `Pending` or `SIGTERM`.
    search: String,
    /// With `true`, also the controllers that have a finding of their own, as items with no `pod.name`.
    controllers: String,
    /// The most pods on a page: 100 by default, and never over 500.
    limit: String,
    /// The `continue` of the page before.
    r#continue: String,
}

/// A Service must match every parameter, and one is needed.
#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServiceFilters {
    /// Services in this namespace.
    pub namespace: Option<String>,
    /// Services of exactly this name.
    pub name: Option<String>,
    /// The Service with this cluster IP.
    pub address: Option<std::net::IpAddr>,
}

/// Which workloads a report is of. An empty parameter counts as absent.
#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct ReportOptions {
    /// Those of this namespace. By default, those of all that the caller may see.
    namespace: String,
    /// Only this one, as `name` or `Kind/name`.
    workload: String,
    /// Count only pods whose labels match, written as for `kubectl -l`.
    label_selector: String,
    /// The window's start: a duration such as `7d`, counted back from its end, or an RFC 3339 time. By default all
    /// that is stored counts.
    since: String,
    /// Its end: a duration such as `2h`, or an RFC 3339 time. By default, now.
    until: String,
    /// Group by this label of each workload's newest pod, in place of the namespace.
    group_by: String,
    /// How many workloads to give: 100 by default, and never over 500. The sums are of all.
    limit: String,
}

impl ReportOptions {
    /// The report that is wanted, and the end of its window.
    pub(super) fn parse(self, now: Time) -> Result<(Scope, Time), Problem> {
        let Self { namespace, workload, label_selector, since, until, group_by, limit } = self;
        let until = optional("until", &until, |text| moment(text, now))?.map_or(now, |until| until.min(now));
        let (query, limit) =
            Filters { namespace, workload, label_selector, since, limit, ..Filters::default() }.parse(until)?;
        if let Some(since) = query.since.filter(|since| *since > until) {
            return Err(invalid("since", &since.to_string(), "it is after the window's end"));
        }
        let key =
            |text: &str| label_rule(text).filter(|rule| rule.key == text).ok_or("write a label's key, such as team");
        let group_by = optional("groupBy", &group_by, key)?.map(|rule| rule.key.into());
        Ok((Scope { query, group_by, limit }, until))
    }
}

/// What a recording holds.
#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RecordingOptions {
    /// With `true` it has the pod's last words, if the caller may get `pods/log` in its namespace.
    pub(super) last_words: bool,
}

impl Filters {
    /// What to find, and how many.
    pub(super) fn parse(&self, now: Time) -> Result<(Query, usize), Problem> {
        let text = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let (kind, workload) = self.workload.split_once('/').unwrap_or(("", &self.workload));
        if workload.is_empty() && !self.workload.is_empty() {
            return Err(invalid("workload", &self.workload, "write `name` or `Kind/name`"));
        }
        let query = Query {
            namespaces: text(&self.namespace).map(|namespace| vec![namespace]),
            name: text(&self.name),
            workload_kind: text(kind),
            workload: text(workload),
            service: text(&self.service).map(|name| ServiceRule { name, ..ServiceRule::default() }),
            node: text(&self.node),
            finding: optional("finding", &self.finding, |code| {
                Code::from_str(code).or(Err("no finding has that code"))
            })?,
            cause: optional("cause", &self.cause, |code| CauseCode::from_str(code).or(Err("no cause has that code")))?,
            waiting: optional("waiting", &self.waiting, str::parse::<bool>)?.unwrap_or_default(),
            severity: optional("severity", &self.severity, |word| {
                Severity::from_str(word).or(Err("write info, warning or critical"))
            })?,
            since: optional("since", &self.since, |text| moment(text, now))?,
            // By now the clock has been set back to it.
            until: optional("until", &self.until, |text| moment(text, now))?.map(|_| now),
            labels: optional("labelSelector", &self.label_selector, label_rules)?.unwrap_or_default(),
            search: text(&self.search),
            controllers: optional("controllers", &self.controllers, str::parse::<bool>)?.unwrap_or_default(),
            state: None,
            after: optional("continue", &self.r#continue, str::parse)?,
        };
        let count = |text: &str| text.parse::<std::num::NonZeroUsize>().or(Err("write a whole number above 0"));
        Ok((query, optional("limit", &self.limit, count)?.map_or(DEFAULT_LIMIT, |limit| limit.get().min(MAX_LIMIT))))
    }
}

fn invalid(name: &str, text: &str, why: impl Display) -> Problem {
    Problem::bad_request(format!("{name}={text:?} is not valid: {why}"))
}

pub(super) fn optional<T, E: Display>(
    name: &str,
    text: &str,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<Option<T>, Problem> {
    (!text.is_empty()).then(|| parse(text).map_err(|why| invalid(name, text, why))).transpose()
}

pub(super) fn moment(text: &str, now: Time) -> Result<Time, &'static str> {
    // The + of an offset arrives as a space unless it was escaped.
    let time = text.parse().or_else(|_| text.replace(' ', "+").parse()).ok();
    let ago = || text.parse::<Span>().ok().filter(|ago| *ago >= Span::ZERO).map(|ago| now - ago);
    time.or_else(ago).ok_or("write a duration such as 15m or 7d, or an RFC 3339 time")
}

fn label_rules(selector: &str) -> Result<Vec<LabelRule>, &'static str> {
    let mut in_set = false;
    let parts = selector.split(|c| {
        in_set = c == '(' || (in_set && c != ')');
        c == ',' && !in_set
    });
    let rules: Option<Vec<_>> = parts.map(|part| label_rule(part.trim())).collect();
    let rules = rules.ok_or("write key, !key, key=value, key!=value, key in (a,b) or key notin (a,b), with commas")?;
    if rules.len() > MAX_LABEL_RULES { Err("it has over 16 requirements") } else { Ok(rules) }
}

fn label_rule(text: &str) -> Option<LabelRule> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    let (absent, text) = text.strip_prefix('!').map_or((false, text), |rest| (true, rest.trim_start()));
    let (key, rest) = text.split_at(text.find(|c| !is_plain(c)).unwrap_or(text.len()));
    let rest = rest.trim_start();
    let set = |operator| rest.strip_prefix(operator)?.trim_start().strip_prefix('(')?.strip_suffix(')');
    let (negated, values) = match rest {
        "" => (absent, None),
        _ if absent => return None,
        _ if let Some(value) = rest.strip_prefix("!=") => (true, Some(value)),
        _ if let Some(value) = rest.strip_prefix("==").or(rest.strip_prefix('=')) => (false, Some(value)),
        _ if let Some(values) = set("in") => (false, Some(values)),
        _ => (true, Some(set("notin")?)),
    };
    let values: Vec<_> = values.into_iter().flat_map(|list| list.split(',')).map(|v| v.trim().to_owned()).collect();
    let is_valid = !key.is_empty() && values.iter().all(|value| value.chars().all(is_plain));
    is_valid.then(|| LabelRule { key: key.to_owned(), values, negated })
}
