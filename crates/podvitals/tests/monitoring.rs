//! A misspelt name in an alert or a dashboard is valid PromQL that never matches. These tests notice.

use std::str::FromStr;

use podvitals_model::{Alert, Code, Ending, Severity, Stage, Trigger};
use strum::IntoEnumIterator;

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
    let reference = include_str!("../../../docs/reference.md");
    let words =
        QUERIES.iter().flat_map(|text| text.split(|letter: char| !letter.is_ascii_lowercase() && letter != '_'));
    for name in words.filter(|word| word.starts_with("podvitals_") || word.starts_with("process_")) {
        assert!(
            reference.contains(&format!("| `{}` |", name.trim_end_matches("_bucket"))),
            "there is no metric {name}"
        );
    }
}

#[test]
fn every_aggregation_of_an_alert_keeps_the_cluster() {
    // What a summary looks up is in quotes, and has the cluster as a matcher.
    for line in QUERIES[0].lines().filter(|line| !line.contains("{cluster=%q,") && !line.trim().starts_with('#')) {
        let mut groups = [" by (", " on ("].into_iter().flat_map(|word| line.split(word).skip(1));
        let is_bare = ["sum(", "max(", "count("].iter().any(|word| line.contains(word));
        assert!(!is_bare && groups.all(|labels| labels.starts_with("cluster")), "{line}");
    }
}

/// The codes of the findings that an alert is about.
fn codes_of(alert: Alert) -> String {
    let selects = |code: &Code| match alert {
        // These are the deaths that a loop is named by.
        Alert::CrashLoop => code.traits().ends_run,
        _ => code.traits().alert == Some(alert),
    };
    Code::iter().filter(selects).map(<&str>::from).collect::<Vec<_>>().join("|")
}

#[test]
fn the_alerts_select_the_codes_that_name_them() {
    const RULE: &str = "- alert: Podvitals";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/chart/files/alerts.yaml");
    let published = std::fs::read_to_string(path).unwrap();
    let mut rules: Vec<_> = published.split(RULE).map(String::from).collect();
    for alert in Alert::iter() {
        let rule = rules.iter_mut().find(|rule| rule.starts_with(&format!("{alert}\n"))).expect("each has a rule");
        // One that goes by another metric has its codes in the summary's query, within single quotes.
        let quote = if matches!(alert, Alert::OomKill | Alert::ForcedStop | Alert::ProbeKill) { '\'' } else { '"' };
        assert_eq!(rule.matches("code=~").count(), 1, "lists of codes in {alert}");
        let (head, rest) = rule.split_once(&format!("code=~{quote}")).unwrap();
        *rule = format!("{head}code=~{quote}{}{quote}{}", codes_of(alert), rest.split_once(quote).unwrap().1);
    }
    let current = rules.join(RULE);
    if std::env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
        std::fs::write(path, &current).unwrap();
    } else {
        assert!(published == current, "alerts.yaml is stale: run `INSTA_UPDATE=always cargo test --test monitoring`");
    }
}
