//! PromQL that the dashboards share.

/// The labels that name a workload.
pub(crate) const WORKLOAD: &str = "namespace, workload_kind, workload";
/// Matches a series of every workload, even of one whose pods never lived to be scraped.
pub(crate) const ANY_WORKLOAD: &str = r#"__name__=~"podvitals_pods|podvitals_stages_total|podvitals_findings_total""#;

/// How much a counter rose in the time range, for each `labels` under which it rose at all.
pub(crate) fn total(labels: &str, counter: &str) -> String {
    format!("round(sum by ({labels}) (increase({counter}[$__range]))) > 0")
}

/// Adds the label `why`: the command that explains the series' workload.
pub(crate) fn with_why(query: &str) -> String {
    let joined = format!(r#"label_join({query}, "why", "/", "namespace", "workload_kind", "workload")"#);
    format!(r#"label_replace({joined}, "why", "kubectl vitals why -n $1 $2", "why", "([^/]*)/(.*)")"#)
}
