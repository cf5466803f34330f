//! A misspelt name in an alert or a dashboard is valid PromQL that never matches. These tests notice.

use std::str::FromStr;

use podvitals_model::{Code, Ending, Severity, Stage, Trigger};

const QUERIES: [&str; 4] = [
    include_str!("../../../deploy/chart/files/alerts.yaml"),
    include_str!("../../../dashboards/cluster.json"),
    include_str!("../../../dashboards/health.json"),
    include_str!("../../../dashboards/workload.json"),
];

fn check_values<Word: FromStr>(label: &str) {
    let text = QUERIES.concat().replace("\\\"", "\"");
    let matchers = ["=", "!=", "=~"].map(|operator| format!("{label}{operator}\""));
    let lists =
        matchers.iter().flat_map(|matcher| text.split(matcher).skip(1)).filter_map(|rest| rest.split('"').next());
    let words: Vec<_> = lists.flat_map(|list| list.split('|')).collect();
    assert!(!words.is_empty(), "nothing matches on {label}");
    for word in words {
        assert!(word.parse::<Word>().is_ok(), "no {label} is named {word}");
    }
}

#[test]
fn label_values_are_words_of_the_vocabulary() {
    check_values::<Code>("code");
    check_values::<Ending>("ending");
    check_values::<Severity>("severity");
    check_values::<Stage>("stage");
    check_values::<Trigger>("trigger");
}

#[test]
fn metrics_are_those_of_the_reference_page() {
    let reference = include_str!("../../../docs/metrics.md");
    let words =
        QUERIES.iter().flat_map(|text| text.split(|letter: char| !letter.is_ascii_lowercase() && letter != '_'));
    for name in words.filter(|word| word.starts_with("podvitals_") || word.starts_with("process_")) {
        assert!(
            reference.contains(&format!("| `{}` |", name.trim_end_matches("_bucket"))),
            "there is no metric {name}"
        );
    }
}
