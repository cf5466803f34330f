//! Answers about a past window, a workload's timeline, and text for a ticket.

use insta::assert_snapshot;
use podvitals_model::{Span, Time};

use crate::run::*;

/// Well for a month, but for two deaths on its second day. It has been unready for its last 20 minutes.
fn old_pod() -> String {
    file("tests/old-pods/old-deaths-hide-unready.jsonl")
}

#[test]
fn until_answers_as_of_then() {
    for question in ["why", "why deploy/web", "why node/node1", "timeline", "timeline deploy/web", "list", "report"] {
        let then = replay(old_pod(), &format!("{question} --until 2026-11-15T00:00:00Z"));
        then.says(0, "as of 2026-11-15 00:00:00Z");
        assert!(
            then.stdout.contains("exited_with_error") || then.stdout.contains("oom_limit"),
            "{question}: {then:#?}"
        );
        assert!(!then.stdout.contains("not_ready"), "{question}: {then:#?}");
    }
    assert_eq!(replay(old_pod(), "list --until 1h --since 2h --fail-on warning").status, 0);
    assert_eq!(replay(old_pod(), "list --until 5m --since 2h --fail-on warning").status, 3);
    replay(old_pod(), "why web-1 --until 2026-10-01T00:00:00Z").says(4, "nothing is known");
    replay(old_pod(), "why --since 1h --until 2h").says(2, "not before --until");
    feed(&mut podvitals("watch --until 1h"), "").says(2, "takes no --until");
}

#[test]
fn a_clock_time_is_in_the_users_zone() {
    for (zone, until, expected) in [
        ("UTC0", "14:05", "2026-11-30T14:05:00Z"),
        ("JST-9", "14:05", "2026-11-30T05:05:00Z"),
        ("EST5EDT,M3.2.0,M11.1.0", "2026-11-20T15:00", "2026-11-20T20:00:00Z"),
        ("JST-9", "2026-11-20T15:00:00Z", "2026-11-20T15:00:00Z"),
    ] {
        let answer = feed(podvitals(&format!("replay - why -o json --until {until}")).env("TZ", zone), old_pod());
        assert_eq!(answer.json()["asOf"], expected, "{zone} {until}");
    }
}

#[test]
fn counts_keep_to_the_window() {
    let pod = recordings(&["crash-loop"]);
    let timeline = replay(&pod, "-o json").json();
    let first: Time = timeline["runs"][0]["end"].as_str().unwrap().parse().unwrap();
    let since = first + Span::millis(100);
    for question in ["why crash-loop", "why node/node1", "report"] {
        in_order(&replay(&pod, question).answer(), &["exited_with_error", "When: 3 times"]);
        in_order(
            &replay(&pod, &format!("{question} --since {since}")).answer(),
            &["exited_with_error", "When: 2 times"],
        );
    }
    let of_deployment = pod.replace(r#""kind":"Pod""#, r#""kind":"Deployment""#);
    let answer = replay(of_deployment, &format!("why deploy/crash-loop --since {since}")).answer();
    in_order(&answer, &["exited_with_error", "When: 2 times"]);
}

#[test]
fn timeline_draws_a_whole_workload() {
    let drawn =
        |recording: String| feed(podvitals("replay - timeline deploy/web").env("COLUMNS", "100"), recording).answer();
    assert_snapshot!("timeline-workload-old", drawn(old_pod()));
    assert_snapshot!(
        "timeline-workload",
        feed(podvitals("replay - timeline").env("COLUMNS", "100"), rollout()).answer()
    );
    let counts = replay(rollout(), "timeline -o json").json()["ready"].take();
    let counts: Vec<_> = counts.as_array().unwrap().iter().map(|count| count["ready"].as_u64().unwrap()).collect();
    assert_eq!((counts.first(), counts.last()), (Some(&0), Some(&2)), "{counts:?}");
}

#[test]
fn every_answer_has_a_form_for_a_ticket() {
    for command in ["why", "timeline", "rollout", "list", "advise"] {
        assert_snapshot!(format!("markdown-{command}"), replay(rollout(), &format!("{command} -o markdown")).answer());
    }
}

#[test]
fn text_from_a_pod_is_never_markup() {
    let rename = |pod: String, key| {
        pod.replace(&format!("\"{key}\":\"app\""), &format!("\"{key}\":\"<img/src=x>[a](http://a.test)@all|\""))
    };
    let pod = ["name", "named", "container"].into_iter().fold(recordings(&["crash-loop"]), rename);
    for command in ["why", "timeline", "list", "advise", "report"] {
        let answer = replay(&pod, &format!("{command} -o markdown")).answer();
        let outside_blocks = answer.split("```").step_by(2);
        let prose: String = outside_blocks.flat_map(|text| text.split('`').step_by(2)).collect();
        assert!(!prose.contains(['<', '[', '@']) && !prose.contains("http"), "{answer}");
        assert!(command.starts_with("list") || answer.contains("<img/src=x>"), "{answer}");
    }
}
