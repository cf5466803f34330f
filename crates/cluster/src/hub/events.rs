//! From a Kubernetes Event to a typed fact without commands or output.

use k8s_openapi::api::core::v1::Event;
use podvitals_model::observation::{KubeEvent, KubeEventKind as Kind, ObjectName};
use podvitals_model::{Fact, Observation, PodUid, ProbeKind, Span, Time, Trigger};

use super::controller_events;
use super::update::ClusterUpdate;
use crate::scrub;

/// Who the hub's own Events are from. They are never evidence.
pub const EVENT_REPORTER: &str = "podvitals";

/// Leaves out the commonest Events that say nothing here. A selector cannot list the wanted reasons instead.
pub(super) const SELECTOR: [&str; 7] = [
    "reportingComponent!=podvitals",
    "reason!=Scheduled",
    "reason!=Created",
    "reason!=Started",
    "reason!=BackOff",
    "reason!=SuccessfulCreate",
    "reason!=SuccessfulDelete",
];

/// All that is kept of why a network probe failed.
const PROBE_PHRASES: [&str; 9] = [
    "connection refused",
    // A gRPC probe dials until its time is up, even if nothing listens.
    "failed to connect",
    "connection reset",
    "no route to host",
    "network is unreachable",
    "server gave HTTP response to HTTPS client",
    "first record does not look like a TLS handshake",
    "NOT_SERVING",
    "EOF",
];
/// How Go quotes a TLS alert or handshake that it took for an HTTP response. Other bytes there are the server's own.
const TLS_RECORDS: [&str; 2] = [r#"malformed HTTP response "\x15\x03"#, r#"malformed HTTP response "\x16\x03"#];
const TIMEOUT_MARKS: [&str; 4] = ["context deadline exceeded", "Client.Timeout", "i/o timeout", "timeout: "];
/// How kubelet's own messages about HTTP, TCP and gRPC probes begin. An exec probe's is whatever the command printed.
const NETWORK_PROBE_STARTS: [&str; 5] = ["Get \"", "dial tcp", "timeout: ", "service unhealthy", "read tcp"];

pub(super) fn observe(event: &Event) -> Option<ClusterUpdate> {
    if event.reporting_component.as_deref() == Some(EVENT_REPORTER) {
        return None;
    }
    let object = &event.involved_object;
    let namespace = scrub::name(event.metadata.namespace.as_deref()?);
    let uid = PodUid::new(&scrub::name(object.uid.as_deref().filter(|uid| !uid.is_empty())?));
    let (reason, message) = (event.reason.as_deref()?, event.message.as_deref().unwrap_or_default());
    let message = message.strip_prefix("(combined from similar events): ").unwrap_or(message);
    let count =
        event.series.as_ref().and_then(|series| series.count).or(event.count).unwrap_or(1).max(1).cast_unsigned();
    let (first, latest) = times(event, count)?;
    let fact = match object.kind.as_deref()? {
        "Pod" => {
            let (kind, message) = classify(reason, message)?;
            let container = object.field_path.as_deref().and_then(|path| path.split_once('{')?.1.strip_suffix('}'));
            Fact::Event(KubeEvent { kind, container: container.map(scrub::name), message, count, first }.into())
        }
        kind => {
            let object = ObjectName { kind: scrub::name(kind), name: scrub::name(object.name.as_deref()?) };
            controller_events::observe(&namespace, object, (reason, message), (count, first))?
        }
    };
    Some(ClusterUpdate::Observed(namespace, Observation::of_pod(latest, uid, fact)))
}

/// Its first and latest occurrence. They come from the Event alone, so a second delivery is a duplicate.
fn times(event: &Event, count: u32) -> Option<(Time, Time)> {
    let coarse = event.first_timestamp.as_ref().map(|time| Time::from(time.0));
    // The name ends in the first occurrence, in hexadecimal nanoseconds.
    let named = event.metadata.name.as_deref().and_then(|name| i64::from_str_radix(name.rsplit_once('.')?.1, 16).ok());
    let refined = coarse.map(|coarse| {
        named.map(Time::from_nanos).filter(|named| (*named - coarse).abs() <= Span::secs(2)).unwrap_or(coarse)
    });
    let stated =
        event.event_time.as_ref().map(|time| time.0).or(event.metadata.creation_timestamp.as_ref().map(|t| t.0));
    let first = refined.or(stated.map(Time::from))?;
    let in_series = event.series.as_ref().and_then(|series| series.last_observed_time.as_ref()).map(|time| time.0);
    let latest = in_series.or(event.last_timestamp.as_ref().map(|time| time.0)).filter(|_| count > 1);
    Some((first, latest.map_or(first, |latest| first.max(latest.into()))))
}

fn classify(reason: &str, message: &str) -> Option<(Kind, String)> {
    let kind = match reason {
        "Unhealthy" => return probe_failure(message),
        "FailedPostStartHook" => return Some((Kind::PostStartFailed, scrub::hook_error(message))),
        "FailedPreStopHook" => return Some((Kind::PreStopFailed, scrub::hook_error(message))),
        // Old schedulers name the preemptor's namespace, which may be another tenant's.
        "Preempted" if message.contains('/') => return Some((Kind::Preempted, String::new())),
        "Preempted" => Kind::Preempted,
        "FailedScheduling" if !message.starts_with("skip schedule deleting pod") => Kind::Unschedulable,
        "TriggeredScaleUp" | "Nominated" => Kind::NodeRequested,
        "Pulling" => Kind::Pulling,
        "Pulled" => Kind::Pulled(pull_time(message)),
        "Failed" if message.starts_with("Failed to pull image") => Kind::PullFailed,
        "FailedMount" | "FailedAttachVolume" | "FailedMapVolume" => Kind::MountFailed,
        "FailedCreatePodSandBox" | "NetworkNotReady" => Kind::SandboxFailed,
        "SandboxChanged" => Kind::SandboxChanged,
        "FailedPrepareDynamicResources" => Kind::DevicesFailed,
        "FailedCreatePodContainer" => Kind::PodCgroupFailed,
        "Killing" => Kind::Killing(kill_cause(message)),
        "Evicted" => Kind::Evicted,
        _ => return None,
    };
    // A failed mount quotes the command, whose options may hold a password, and then what it printed.
    let message = match message.split_once("Mounting command:") {
        Some((head, rest)) => &format!("{head}{}", rest.split_once("\nOutput:").map_or("", |(_, output)| output)),
        None => message,
    };
    Some((kind, scrub::message(message)))
}

fn pull_time(message: &str) -> Option<Span> {
    let (_, rest) = message.strip_prefix("Successfully pulled image")?.split_once("\" in ")?;
    // Go may put a fraction on any unit but writes it only on the last, as in 1m2.5s.
    rest.split_whitespace().next()?.trim_end_matches('.').parse().ok()
}

fn kill_cause(message: &str) -> Trigger {
    let causes = [
        ("failed liveness probe", Trigger::Liveness),
        ("failed startup probe", Trigger::Startup),
        ("FailedPostStartHook", Trigger::PostStart),
        ("definition changed", Trigger::SpecChange),
        ("resize requires restart", Trigger::SpecChange),
    ];
    causes.into_iter().find(|(words, _)| message.contains(words)).map_or(Trigger::Unknown, |(_, cause)| cause)
}

fn probe_failure(message: &str) -> Option<(Kind, String)> {
    let (probe, rest) = message.split_once(" probe ")?;
    let probe: ProbeKind = probe.to_ascii_lowercase().parse().ok()?;
    let (verdict, detail) = rest.split_once(':').map_or((rest, ""), |(verdict, detail)| (verdict, detail.trim_start()));
    let is_network = NETWORK_PROBE_STARTS.iter().any(|start| detail.starts_with(start));
    if !is_network && lacks_command(detail) {
        return Some((Kind::ProbeFailed(probe), "command not found".into()));
    }
    if verdict != "failed" {
        // Kubelet throws away a probe that errored, as when the container was already stopping. Before 1.20, and with
        // some runtimes, that is also how it reports an exec probe's timeout.
        return detail.contains("DeadlineExceeded").then(|| (Kind::ProbeTimedOut(probe), String::new()));
    }
    let is_tls = is_network && TLS_RECORDS.iter().any(|record| detail.contains(record));
    let phrase = is_tls.then_some("malformed HTTP response (a TLS record)");
    let phrase = phrase.or_else(|| PROBE_PHRASES.into_iter().find(|phrase| is_network && detail.contains(phrase)));
    let is_exec_timeout = detail.starts_with("command timed out")
        || (detail.starts_with("command \"") && detail.contains("\" timed out"));
    if is_exec_timeout || (is_network && phrase.is_none() && TIMEOUT_MARKS.iter().any(|mark| detail.contains(mark))) {
        return Some((Kind::ProbeTimedOut(probe), String::new()));
    }
    let status =
        detail.strip_prefix("HTTP probe failed with statuscode: ").and_then(|code| code.get(..3)?.parse::<u16>().ok());
    let said = status.map(|status| format!("HTTP {status}")).or(phrase.map(String::from));
    Some((Kind::ProbeFailed(probe), said.unwrap_or_default()))
}

/// Whether the runtime, or a shell, could not find an exec probe's program.
fn lacks_command(detail: &str) -> bool {
    let is_from_shell = |line: &str| {
        let speaker = line.split_once(": ").map(|(speaker, _)| speaker.rsplit('/').next().unwrap_or(speaker));
        matches!(speaker, Some("sh" | "bash" | "dash" | "ash"))
            && (line.ends_with(": not found") || line.ends_with(": command not found"))
    };
    let is_from_runtime = |line: &str| {
        (line.contains("exec: \"") || line.contains("executable file `"))
            && (line.contains("not found in $PATH") || line.contains("no such file or directory"))
    };
    detail.lines().map(str::trim_end).any(|line| is_from_shell(line) || is_from_runtime(line))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn observed(fields: Value) -> Option<Observation> {
        let mut event = json!({
            "metadata": {"name": "web.18fae27694cb2d00", "namespace": "shop"},
            "involvedObject": {"kind": "Pod", "uid": "u", "fieldPath": "spec.initContainers{app}"},
            "reason": "Pulling",
        });
        event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let ClusterUpdate::Observed(_, observation) = observe(&serde_json::from_value(event).unwrap())? else {
            panic!()
        };
        Some(observation)
    }

    #[test]
    fn probes_and_hooks_lose_their_commands_and_output() {
        let (failed, timed_out) = (Kind::ProbeFailed(ProbeKind::Liveness), Kind::ProbeTimedOut(ProbeKind::Liveness));
        let cases = [
            ("hunter2", failed, ""),
            ("db at hunter2: connection refused, i/o timeout", failed, ""),
            ("HTTP probe failed with statuscode: 503\nhunter2", failed, "HTTP 503"),
            (
                r#"Get "http://10.0.0.1/?k=hunter2": dial tcp: connect: connection refused"#,
                failed,
                "connection refused",
            ),
            (r#"Get "http://10.0.0.1/": context deadline exceeded (Client.Timeout exceeded)"#, timed_out, ""),
            (
                r#"Get "https://a/": http: server gave HTTP response to HTTPS client"#,
                failed,
                "server gave HTTP response to HTTPS client",
            ),
            (
                r#"Get "https://a/": tls: first record does not look like a TLS handshake"#,
                failed,
                "first record does not look like a TLS handshake",
            ),
            (
                r#"Get "http://a/": connection broken: malformed HTTP response "\x15\x03\x01\x00\x02\x02""#,
                failed,
                "malformed HTTP response (a TLS record)",
            ),
            (r#"Get "http://a/": connection broken: malformed HTTP response "hunter2""#, failed, ""),
            ("HTTP probe failed with statuscode: 401", failed, "HTTP 401"),
            ("/bin/sh: 1: hunter2: not found\n", failed, "command not found"),
            ("bash: line 1: hunter2: command not found", failed, "command not found"),
            ("executable file `hunter2` not found in $PATH: No such file or directory", failed, "command not found"),
            (r#"OCI runtime exec failed: exec: "/a": stat /a: no such file or directory"#, failed, "command not found"),
            ("cat: /tmp/healthy: no such file or directory", failed, ""),
            ("user hunter2: not found", failed, ""),
            ("dial tcp 10.0.0.1:80: i/o timeout", timed_out, ""),
            (r#"timeout: failed to connect service "10.0.0.1:80" within 1s"#, failed, "failed to connect"),
            ("timeout: health rpc did not complete within 1s", timed_out, ""),
            (r#"command timed out: "check hunter2" timed out after 1s"#, timed_out, ""),
            (r#"command "check hunter2" timed out"#, timed_out, ""),
        ];
        for (detail, kind, kept) in cases {
            assert_eq!(classify("Unhealthy", &format!("Liveness probe failed: {detail}")), Some((kind, kept.into())));
        }
        assert_eq!(classify("Unhealthy", "Readiness probe errored: container is in CONTAINER_EXITED state"), None);
        let errored = r#"Liveness probe errored: rpc error: exec: "hunter2": executable file not found in $PATH"#;
        assert_eq!(classify("Unhealthy", errored), Some((failed, "command not found".into())));
        let hook = "Exec lifecycle hook ([a hunter2]) failed - error: command 'a hunter2' exited with 1: hunter2";
        assert_eq!(classify("FailedPreStopHook", hook), Some((Kind::PreStopFailed, "exited with 1".into())));
        let mount = "mount failed\nMounting command: mount\nMounting arguments: -o pass=hunter2\nOutput: access denied";
        assert_eq!(classify("FailedMount", mount).unwrap().1, "mount failed access denied");
        assert_eq!(classify("Preempted", "Preempted by bank/db-0 on node a").unwrap().1, "");
    }

    #[test]
    fn the_hubs_own_events_are_no_evidence() {
        let from =
            |who| json!({"reason": "Evicted", "reportingComponent": who, "firstTimestamp": "2027-01-01T00:00:00Z"});
        assert!(observed(from("kubelet")).is_some());
        assert_eq!(observed(from(EVENT_REPORTER)), None);
    }

    #[test]
    fn pulls_and_kills_are_typed() {
        let cases = [
            ("Pulled", r#"Successfully pulled image "a" in 850ms"#, Kind::Pulled(Some(Span::millis(850)))),
            (
                "Pulled",
                r#"Successfully pulled image "a" in 1m2.5s (1m3s including waiting). Image size: 1 bytes."#,
                Kind::Pulled(Some(Span::millis(62_500))),
            ),
            ("Pulled", r#"Container image "a" already present on machine"#, Kind::Pulled(None)),
            ("Killing", "Container a failed startup probe, will be restarted", Kind::Killing(Trigger::Startup)),
            ("FailedPrepareDynamicResources", "Failed to prepare dynamic resources: no driver", Kind::DevicesFailed),
            ("FailedCreatePodContainer", "unable to ensure pod container exists: no space", Kind::PodCgroupFailed),
            ("TriggeredScaleUp", "pod triggered scale-up: [{pool 1->2 (max: 3)}]", Kind::NodeRequested),
            ("Nominated", "Pod should schedule on: nodeclaim/default-x2", Kind::NodeRequested),
            ("Killing", "Stopping container a", Kind::Killing(Trigger::Unknown)),
        ];
        for (reason, message, kind) in cases {
            assert_eq!(classify(reason, message).unwrap().0, kind, "{message}");
        }
        assert_eq!(classify("Failed", "Error: exec: \"run hunter2\": not found"), None);
    }

    #[test]
    fn the_name_refines_only_a_first_occurrence_that_it_agrees_with() {
        let named = Time::from_nanos(0x18fa_e276_94cb_2d00);
        let second = Time::from_nanos(named.as_nanos() / 1_000_000_000 * 1_000_000_000);
        let (later, other) = (second + Span::secs(60), second + Span::secs(3600));
        let time = |fields| observed(fields).unwrap().time;
        assert_ne!(named, second);
        assert_eq!(time(json!({"firstTimestamp": second, "lastTimestamp": second, "count": 1})), named);
        assert_eq!(time(json!({"firstTimestamp": other})), other);
        assert_eq!(time(json!({"eventTime": second, "series": {"count": 2, "lastObservedTime": later}})), later);
        let repeat = observed(json!({"firstTimestamp": second, "lastTimestamp": later, "count": 3})).unwrap();
        let container = Some("app".into());
        let event = KubeEvent { kind: Kind::Pulling, container, message: String::new(), count: 3, first: named };
        assert_eq!((repeat.time, repeat.fact), (later, Fact::Event(event.into())));
    }

    #[test]
    fn a_refusal_belongs_to_the_controllers_workload() {
        let refused = |why: &str| {
            observed(json!({
                "involvedObject": {"kind": "ReplicaSet", "name": "web-7d9f8b6c5", "uid": "set"},
                "reason": "FailedCreate",
                "message": format!("Error creating: pods \"web-7d9f8b6c5-x2\" is forbidden: {why}"),
                "firstTimestamp": "2027-01-01T00:00:00Z",
            }))
        };
        let Fact::Refused(refusal) = refused("exceeded quota: small").unwrap().fact else { panic!() };
        assert_eq!((refusal.workload.name.as_str(), refusal.message.as_str()), ("web", "exceeded quota: small"));
        let unspecified = "failed quota: small: must specify limits.cpu for: app";
        assert!(matches!(refused(unspecified).unwrap().fact, Fact::Refused(refusal) if refusal.message == unspecified));
        assert_eq!(refused("unable to create new content in namespace shop because it is being terminated"), None);
    }
}
