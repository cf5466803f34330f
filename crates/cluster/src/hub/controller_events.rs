//! From an Event about a controller to a refusal, or to a Job's failure.

use podvitals_model::observation::{
    Attempted, ControllerChange, ControllerEvent, JobFailure, JobLimit, ObjectName, Refusal,
};
use podvitals_model::{Fact, Name, Time, mask};

use crate::{convert, scrub};

/// The most of Pod Security's violations that are kept. Each is bounded as a message is.
const VIOLATIONS: usize = 8;

pub(super) fn observe(
    namespace: &Name,
    object: ObjectName,
    (reason, message): (&str, &str),
    (count, first): (u32, Time),
) -> Option<Fact> {
    let (namespace, workload) = (namespace.clone(), convert::owner_workload(&object.kind, &object.name));
    if reason == "FailedCreate" {
        let (attempted, message) = refusal(message)?;
        return Some(Fact::Refused(
            Refusal { namespace, workload, message, count, first: Some(first), controller: Some(object), attempted }
                .into(),
        ));
    }
    let limit = match reason {
        _ if object.kind != "Job" => return None,
        "BackoffLimitExceeded" => JobLimit::BackoffLimit,
        "FailedIndexes" => JobLimit::BackoffLimitPerIndex,
        "MaxFailedIndexesExceeded" => JobLimit::MaxFailedIndexes,
        "DeadlineExceeded" => JobLimit::ActiveDeadlineSeconds,
        "PodFailurePolicy" => JobLimit::PodFailurePolicy,
        _ => return None,
    };
    let change = ControllerChange::JobFailed(JobFailure { job: object.name, limit, message: scrub::message(message) });
    Some(Fact::Controller(ControllerEvent { namespace, workload, change }.into()))
}

/// What was refused, and the API server's answer without the pod's name, which is another at each try.
fn refusal(message: &str) -> Option<(Attempted, String)> {
    let (head, answer) = message.split_once(": ")?;
    let words: Vec<_> = head.split(' ').take(3).collect();
    let attempted = match words[..] {
        ["Error", "creating"] | ["create" | "Create", "Pod", _] => Attempted::Pod,
        ["Error", "creating", "job"] => Attempted::Job,
        ["create" | "Create", "Claim", claim] => Attempted::Claim(scrub::name(claim)),
        // Other controllers use this reason for other objects.
        _ if message.contains("pods \"") => return Some((Attempted::Pod, scrubbed(message.split_once("pods \"")?.1))),
        _ => return None,
    };
    // A refused claim has an Event of its own, and a race over a quota's count refuses nothing.
    let is_noise = answer.starts_with("failed to create PVC")
        || answer.starts_with("Operation cannot be fulfilled on resourcequotas")
        || answer.ends_with("because it is being terminated");
    (!is_noise).then(|| (attempted, scrubbed(answer)))
}

fn scrubbed(answer: &str) -> String {
    let after = |mark: &str| answer.split_once(mark).filter(|(object, _)| !object.contains(':')).map(|(_, why)| why);
    if let Some(why) = after("\" is invalid: ") {
        // The value of a field that is not kept of a pod is not kept here either.
        let first = why.trim_start_matches('[').split(": ").next().unwrap_or_default();
        let is_private =
            [".env", ".args", ".command", ".httpHeaders", ".annotations"].iter().any(|it| why.contains(it));
        return scrub::message(&format!("invalid: {}", if is_private { first } else { why }));
    }
    let why = after("\" is forbidden: ").unwrap_or(answer);
    if why.starts_with("violates PodSecurity") {
        return why.split_inclusive("), ").take(VIOLATIONS).map(scrub::message).collect::<Vec<_>>().join(" ");
    }
    // A policy or a webhook may quote any part of the pod.
    let is_quoting = why.contains("denied the request") || why.contains("denied request");
    if is_quoting { scrub::message(&mask(why)) } else { scrub::message(why) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_controllers_words_come_down_to_the_api_servers_answer() {
        let full = "exceeded quota: small";
        let claim = r#"persistentvolumeclaims "data-db-0" is forbidden: exceeded quota: small"#;
        let cases = [
            (format!(r#"Error creating: pods "web-7d9f8b6c5-x2" is forbidden: {full}"#), Some(Attempted::Pod)),
            (format!(r#"Error creating job: jobs.batch "cron-29976153" is forbidden: {full}"#), Some(Attempted::Job)),
            (
                format!(r#"create Pod db-0 in StatefulSet db failed error: pods "db-0" is forbidden: {full}"#),
                Some(Attempted::Pod),
            ),
            (
                format!("create Claim data-db-0 for Pod db-0 in StatefulSet db failed error: {claim}"),
                Some(Attempted::Claim("data-db-0".into())),
            ),
            (format!("create Pod db-0 in StatefulSet db failed error: failed to create PVC data-db-0: {claim}"), None),
            (format!(r#"failed to create pod: pods "set-x2" is forbidden: {full}"#), Some(Attempted::Pod)),
            (r#"Error creating: Operation cannot be fulfilled on resourcequotas "small": modified"#.into(), None),
            ("Failed to create load balancer: no subnet".into(), None),
        ];
        for (message, attempted) in cases {
            assert_eq!(refusal(&message), attempted.map(|attempted| (attempted, full.into())), "{message}");
        }
    }

    #[test]
    fn no_secret_is_kept_and_no_violation_is_lost() {
        let kept = |answer: &str| refusal(&format!("Error creating: {answer}")).unwrap().1;
        let invalid = r#"Pod "web-x" is invalid: spec.containers[0].env[0].name: Invalid value: "a=hunter2": no"#;
        assert_eq!(kept(invalid), "invalid: spec.containers[0].env[0].name");
        let denied = kept(r#"admission webhook "a.example.com" denied the request: password=hunter2 is not allowed"#);
        assert!(denied.starts_with(r#"admission webhook "a.example.com""#) && !denied.contains("hunter2"), "{denied}");
        let violations = format!(r#"violates PodSecurity "baseline:latest": a ({}), hostPort (80)"#, "x".repeat(450));
        assert_eq!(kept(&format!(r#"pods "web-x" is forbidden: {violations}"#)), violations);
    }
}
