//! Tells a pod's workload from the pod alone. A workload becomes metric labels, so runs of one thing must share it.

use k8s_openapi::api::core::v1::Pod;
use podvitals_model::observation::Workload;

use super::fields::static_hash;
use crate::scrub;

/// Labels by which batch systems name what a pod is a run of, the most general first, and the kind of that thing.
const RUN_LABELS: [(&str, &str); 9] = [
    ("workflows.argoproj.io/cron-workflow", "CronWorkflow"),
    ("workflows.argoproj.io/workflow-template", "WorkflowTemplate"),
    ("workflows.argoproj.io/workflow", "Workflow"),
    ("sparkoperator.k8s.io/scheduled-app-name", "ScheduledSparkApplication"),
    ("sparkoperator.k8s.io/app-name", "SparkApplication"),
    ("spark-app-name", "SparkApplication"),
    ("tekton.dev/pipeline", "Pipeline"),
    ("tekton.dev/task", "Task"),
    ("dag_id", "DAG"),
];

/// What the API server draws the five characters after a `generateName` from.
const RANDOM_ALPHABET: &str = "bcdfghjklmnpqrstvwxz2456789";
/// Words that are spelled in that alphabet.
const REAL_WORDS: [&str; 9] = ["httpd", "https", "http2", "mssql", "pgsql", "dhcpd", "tmpfs", "btrfs", "smtpd"];

/// What the pod is one of.
pub fn workload(pod: &Pod) -> Workload {
    let metadata = &pod.metadata;
    let label = |key: &str| metadata.labels.as_ref()?.get(key).map(String::as_str).filter(|value| !value.is_empty());
    let name = metadata.name.as_deref().unwrap_or_default();
    if static_hash(pod).is_some() {
        let node = pod.spec.as_ref().and_then(|spec| spec.node_name.as_deref()).unwrap_or_default();
        return named("Pod", without_suffix(name, node).unwrap_or(name));
    }
    let owners = metadata.owner_references.as_deref().unwrap_or_default();
    let owner = owners.iter().find(|owner| owner.controller == Some(true)).or(owners.first());
    let hashed = |name, key| without_suffix(name, label(key)?);
    match owner.map(|owner| (owner.kind.as_str(), owner.name.as_str())) {
        Some((kind @ "ReplicaSet", set)) => hashed(set, "pod-template-hash")
            .map(|name| named("Deployment", name))
            .or_else(|| hashed(set, "rollouts-pod-template-hash").map(|name| named("Rollout", name)))
            .unwrap_or_else(|| named(kind, stem(set))),
        Some((kind @ ("StatefulSet" | "DaemonSet"), name)) => named(kind, name),
        owner => RUN_LABELS
            .iter()
            .find_map(|(key, kind)| Some(named(kind, stem(label(key)?))))
            .or_else(|| owner.map(|(kind, name)| owner_workload(kind, name)))
            .unwrap_or_else(|| named("Pod", metadata.generate_name.as_deref().map_or(name, stem))),
    }
}

/// The workload of a controller's pods, where only its kind and name are known.
pub fn owner_workload(kind: &str, name: &str) -> Workload {
    match (kind, name.rsplit_once('-')) {
        // A CronJob appends the scheduled time, in minutes since 1970. A date would start with 20.
        ("Job", Some((cron, minutes))) if minutes.len() == 8 && is_number(minutes) && minutes > "21" => {
            named("CronJob", cron)
        }
        ("ReplicaSet", Some((deployment, hash))) if hash.len() >= 6 && is_random(hash) => {
            named("Deployment", deployment)
        }
        ("StatefulSet" | "DaemonSet" | "Deployment" | "CronJob", _) => named(kind, name),
        _ => named(kind, stem(name)),
    }
}

fn named(kind: &str, name: &str) -> Workload {
    Workload { kind: scrub::name(kind), name: scrub::name(name) }
}

fn without_suffix<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    name.strip_suffix(suffix)?.strip_suffix('-')
}

/// A name up to its first generated word, and without a closing number.
fn stem(name: &str) -> &str {
    const SEPARATORS: [char; 3] = ['-', '.', '_'];
    let (mut start, mut end) = (0, 0);
    for word in name.split(SEPARATORS) {
        // The first word is rarely generated, so it gets the benefit of the doubt.
        if if start == 0 { word.len() >= 8 && is_hex(word) } else { looks_generated(word) } {
            break;
        }
        // A `generateName` need not end in a dash, and a long one is cut in mid-word.
        let (head, tail) = word.split_at(word.floor_char_boundary(word.len().saturating_sub(5)));
        if !head.is_empty() && is_random(tail) && !is_number(tail) {
            end = start + head.len();
            break;
        }
        let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
        if !letters.is_empty() && word.len() - letters.len() >= 4 {
            end = start + letters.len();
            break;
        }
        if !is_number(word) {
            end = start + word.len();
        }
        start += word.len() + 1;
    }
    if end == 0 && !name.is_empty() { "generated" } else { &name[..end] }
}

fn looks_generated(word: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let numbers = word.split(|c| !is_digit(c)).filter(|digits| !digits.is_empty()).count();
    let longest_without_vowel = word.split(['a', 'e', 'i', 'o', 'u', 'y']).map(str::len).max().unwrap_or(0);
    match word.len() {
        0..4 => false,
        4 => is_hex(word) && numbers > 0,
        length => {
            is_random(word)
                || (is_hex(word) && (numbers > 0 || length >= 7))
                || numbers >= 2
                || (length <= 10 && longest_without_vowel >= 6)
                || (length == 8 && numbers == 1 && !word.ends_with(is_digit))
        }
    }
}

fn is_random(word: &str) -> bool {
    word.chars().all(|c| RANDOM_ALPHABET.contains(c)) && !REAL_WORDS.contains(&word)
}

fn is_hex(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn owners_and_labels_name_the_workload() {
        let cases = [
            ("ReplicaSet", "web-2-7d9f8b6c5", json!({"pod-template-hash": "7d9f8b6c5"}), "Deployment/web-2"),
            ("ReplicaSet", "web-7d9f", json!({"rollouts-pod-template-hash": "7d9f"}), "Rollout/web"),
            ("ReplicaSet", "web", json!({}), "ReplicaSet/web"),
            ("StatefulSet", "db-2024", json!({}), "StatefulSet/db-2024"),
            ("Job", "report-29876543", json!({}), "CronJob/report"),
            ("Job", "backup-20260131", json!({}), "Job/backup"),
            ("Job", "migrate-x7k2p", json!({}), "Job/migrate"),
            ("Workflow", "etl-1767225600", json!({"workflows.argoproj.io/workflow": "etl-1767225600"}), "Workflow/etl"),
            ("Pod", "pi-5f3a9c8e1b2d4f60-driver", json!({"spark-app-name": "pi"}), "SparkApplication/pi"),
            ("TaskRun", "ci-run-b4x9z-build", json!({"tekton.dev/pipeline": "ci"}), "Pipeline/ci"),
        ];
        for (kind, name, labels, expected) in cases {
            let owner = json!({"apiVersion": "v1", "kind": kind, "name": name, "uid": "u", "controller": true});
            let pod = json!({"metadata": {"name": "p", "labels": labels, "ownerReferences": [owner]}});
            let Workload { kind, name } = workload(&serde_json::from_value(pod).unwrap());
            assert_eq!(format!("{kind}/{name}"), expected);
        }
    }

    #[test]
    fn a_bare_pod_keeps_its_name_unless_the_api_server_made_it_up() {
        for (name, prefix, expected) in [
            ("oom-from-tmpfs", None, "oom-from-tmpfs"),
            ("debug-cfg42", None, "debug-cfg42"),
            ("worker-1", None, "worker-1"),
            ("task-x7k2p", Some("task-"), "task"),
        ] {
            let pod = json!({"metadata": {"name": name, "generateName": prefix}});
            assert_eq!(workload(&serde_json::from_value(pod).unwrap()), named("Pod", expected));
        }
    }

    #[test]
    fn generated_parts_go_and_words_stay() {
        let generated = ["run-", "run-17", "run-x7k2p", "runx7k2p", "run-3f9a1c7", "run-2026-01-31", "run1767225600"];
        for name in generated.into_iter().chain(["run-0b7e2c1a-dead-4eef-8a11-5c2d9e7f3b60", "run-a8u3ke1o-step"]) {
            assert_eq!(stem(name), "run", "{name}");
        }
        for name in
            ["my-httpd", "oauth2-proxy", "db-neo4j", "exits-137-itself", "api-healthcheck", "api-v2", "on-tmpfs", "é"]
        {
            assert_eq!(stem(name), name);
        }
        assert_eq!(stem("0b7e2c1a-dead-4eef-8a11-5c2d9e7f3b60"), "generated");
    }
}
