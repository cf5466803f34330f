//! The tables of metrics.

use podvitals_telemetry::metrics::{Definition, Kind, Metric};

use crate::page::check_tables;

fn row(metric: Definition) -> String {
    let (kind, buckets) = match metric.kind {
        Kind::Counter => ("counter", String::new()),
        Kind::Gauge => ("gauge", String::new()),
        Kind::Histogram(bounds) => {
            let bounds: Vec<_> = bounds.iter().map(f64::to_string).collect();
            ("histogram", format!(" Buckets: {}.", bounds.join(", ")))
        }
    };
    let labels: Vec<_> = metric.labels.iter().map(|label| format!("`{label}`")).collect();
    format!("`{}` | {kind} | {} | {}{buckets}", metric.name, labels.join(", "), metric.help)
}

fn rows(of_pods: bool) -> Vec<String> {
    Metric::ALL.iter().map(|metric| metric.definition()).filter(|metric| metric.of_pods == of_pods).map(row).collect()
}

#[test]
fn every_metric_is_listed() {
    let tables = [
        ("Metric about pods | Type | Labels | Meaning", rows(true)),
        ("Metric about podvitals | Type | Labels | Meaning", rows(false)),
    ];
    check_tables("docs/reference.md", &tables);
}
