//! `why -o patch`: the fixes that are fields of the spec, as one strategic merge patch.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use podvitals_model::observation::Workload;
use podvitals_model::patch::changed_parts;
use podvitals_model::timeline::{Finding, PodSummary};
use serde_json::Value;

use crate::exit::{Exit, describe, usage};
use crate::lookup::{Lookup, Subject};
use crate::screen::{self, DIM, Line, Screen, words};
use crate::{advise, recency};

/// What the items of a pod's lists are merged by: a mount's and a port's own key, and else the name.
const MERGE_KEYS: [&str; 3] = ["mountPath", "containerPort", "name"];

pub(super) async fn print(lookup: &Lookup<'_>) -> Result<Exit> {
    let (name, namespace, workload, pods) = match lookup.subject().await? {
        Subject::Pod { pod, .. } => {
            let timeline = lookup.timeline(&pod).await?;
            let summary = PodSummary {
                assessment: timeline.assessment.clone(),
                findings: timeline.findings.clone(),
                ..timeline.summary()
            };
            (pod.name.to_string(), pod.namespace, pod.workload, vec![summary])
        }
        Subject::Workload { namespace, workload } => {
            let report = lookup.report_on(namespace, workload).await?;
            (words::workload(&report.workload), report.namespace, report.workload, report.pods)
        }
        Subject::Group => return Err(usage("a patch is for one pod or workload: name one, such as deploy/web")),
    };
    let mut findings = fixed(&pods);
    ensure!(
        !findings.is_empty(),
        "there is no patch: no current finding of {name} has a fix that is a field of its spec"
    );
    if let Some(cluster) = lookup.source.cluster() {
        match cluster.workload(&namespace, &workload).await {
            Ok(object) => drop_missing(&mut findings, &advise::template_of(&object)["spec"], &workload),
            Err(error) => {
                screen::note(format!("this patch was not checked against the template: {}", describe(&error)))
            }
        }
    }
    let mut patches = findings.into_iter().filter_map(|finding| finding.patch.as_ref());
    let Some(mut spec) = patches.next().cloned() else {
        bail!("there is no patch: no fix applies to the template of {}", words::workload(&workload));
    };
    patches.for_each(|patch| merge(&mut spec, patch, ""));
    if name != words::workload(&workload) && workload.kind != "Pod" {
        screen::note(format!("this patch is for the pod's workload, {}", words::workload(&workload)));
    }
    advise::print_spec_patch(&workload, &spec)
}

/// Leaves out the fixes to parts of a pod that its template does not have now.
fn drop_missing(findings: &mut Vec<&Finding>, template: &Value, workload: &Workload) {
    let mut missing = BTreeSet::new();
    findings.retain(|finding| {
        let part = finding.patch.iter().flat_map(changed_parts).find(|part| !part.is_in(template));
        missing.extend(part.map(|part| part.to_string()));
        part.is_none()
    });
    for part in missing {
        screen::note(format!(
            "left out a fix: the template of {} has no {part}, so it was removed or a mutating webhook injects it",
            words::workload(workload)
        ));
    }
}

/// Goes below a fix that the patch has. `command` is what has to come before the flag, if anything.
pub(super) fn draw_hint(screen: &mut Screen, command: &str) {
    screen.indented(7, Line::of(DIM, format!("`{command}-o patch` prints this fix as a patch.")));
}

/// The findings that the patch for these pods of a workload fixes, those of the newest pod first.
///
/// Pods that are over count only if none is live, since the template may have been mended since.
pub(super) fn fixed<'a>(pods: impl IntoIterator<Item = &'a PodSummary>) -> Vec<&'a Finding> {
    let mut pods: Vec<_> = pods.into_iter().collect();
    pods.sort_by_key(|summary| Reverse((summary.pod.stage.is_some(), summary.pod.created)));
    pods.truncate(pods.partition_point(|summary| summary.pod.stage.is_some()).max(1));
    let current = pods.into_iter().flat_map(|pod| pod.findings.iter().filter(|finding| pod.is_current(finding)));
    let mut fixed: Vec<_> = current.filter(|finding| finding.patch.is_some()).collect();
    fixed.sort_by_key(|finding| !recency::is_trouble(finding));
    fixed
}

/// Adds `other` to the value of the field `key`. Where they disagree, `patch` wins.
fn merge(patch: &mut Value, other: &Value, key: &str) {
    match (patch, other) {
        (Value::Object(fields), Value::Object(others)) => {
            for (key, other) in others {
                fields.entry(key).and_modify(|field| merge(field, other, key)).or_insert_with(|| other.clone());
            }
        }
        (Value::Array(items), Value::Array(others)) if !matches!(key, "command" | "args") => {
            for other in others {
                match items.iter_mut().find(|item| identity(item) == identity(other)) {
                    Some(item) => merge(item, other, key),
                    None => items.push(other.clone()),
                }
            }
        }
        _ => {}
    }
}

fn identity(item: &Value) -> &Value {
    MERGE_KEYS.iter().find_map(|key| item.get(key)).unwrap_or(item)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn lists_are_merged_by_their_keys_and_the_first_value_stays() {
        let container = |path: &str, add: &str| {
            json!({
                "name": "app", "command": [add], "workingDir": path,
                "volumeMounts": [{"name": "scratch", "mountPath": path}],
                "securityContext": {"capabilities": {"add": [add, "KILL"]}},
            })
        };
        let mut patch = json!({"containers": [container("/a", "CHOWN")]});
        let other = json!({"containers": [{"name": "proxy"}, container("/b", "SETUID")], "dnsPolicy": "Default"});
        super::merge(&mut patch, &other, "");
        let app = json!({
            "name": "app", "command": ["CHOWN"], "workingDir": "/a",
            "volumeMounts": [{"name": "scratch", "mountPath": "/a"}, {"name": "scratch", "mountPath": "/b"}],
            "securityContext": {"capabilities": {"add": ["CHOWN", "KILL", "SETUID"]}},
        });
        assert_eq!(patch, json!({"containers": [app, {"name": "proxy"}], "dnsPolicy": "Default"}));
    }
}
