//! Comparing the findings' causes and patches with the right ones.

use std::collections::BTreeMap;

use serde_json::Value;

/// Stands for a cause or a patch that must be absent.
const NONE: &str = "none";

/// `subject` is `CODE`, for every container that has such a finding, or `CONTAINER/CODE`.
pub(crate) fn faults(subject: &str, wanted: &str, findings: &[Value]) -> Vec<String> {
    let (container, code) = subject.split_once('/').map_or((None, subject), |(name, code)| (Some(name), code));
    let is_meant = |it: &&Value| it["code"] == code && container.is_none_or(|name| it["container"] == name);
    let mut meant: Vec<_> = findings.iter().filter(is_meant).collect();
    if meant.is_empty() {
        return vec![format!("there is no {subject} to have the cause {wanted}")];
    }
    meant.sort_by_key(|finding| finding["attempt"].as_u64());
    let mut first = BTreeMap::new();
    for finding in meant {
        first.entry(finding["container"].as_str()).or_insert(cause(finding));
    }
    let wrong = first.into_iter().filter(|(_, cause)| *cause != wanted);
    wrong
        .map(|(container, cause)| {
            let container = container.map(|name| format!("{name}/")).unwrap_or_default();
            format!("the cause of {container}{code} is {cause}, not {wanted}")
        })
        .collect()
}

pub(crate) fn herring_faults(herrings: &[String], findings: &[Value]) -> Vec<String> {
    let taken = herrings.iter().filter(|herring| findings.iter().any(|finding| cause(finding) == *herring));
    taken.map(|herring| format!("false cause {herring}")).collect()
}

pub(crate) fn patch_faults(wanted: &Value, findings: &[Value]) -> Vec<String> {
    let patches: Vec<_> = findings.iter().map(|finding| &finding["patch"]).filter(|patch| !patch.is_null()).collect();
    if patches.is_empty() && wanted != NONE {
        return vec![format!("no finding has the patch {wanted}")];
    }
    patches
        .into_iter()
        .filter(|patch| *patch != wanted)
        .map(|patch| format!("a patch is {patch}, not {wanted}"))
        .collect()
}

fn cause(finding: &Value) -> &str {
    finding["cause"]["code"].as_str().unwrap_or(NONE)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn findings() -> [Value; 3] {
        [
            json!({"code": "crashed", "container": "app", "attempt": 1}),
            json!({"code": "crashed", "container": "app", "attempt": 0, "cause": {"code": "no_space"}, "patch": {"a": 1}}),
            json!({"code": "crashed", "container": "db", "attempt": 0}),
        ]
    }

    #[test]
    fn each_container_is_judged_by_its_first_finding() {
        let faults = |subject, wanted| faults(subject, wanted, &findings()).join("; ");
        assert_eq!(faults("app/crashed", "no_space"), "");
        assert_eq!(faults("db/crashed", "none"), "");
        assert_eq!(faults("crashed", "no_space"), "the cause of db/crashed is none, not no_space");
        assert_eq!(faults("crashed", "none"), "the cause of app/crashed is no_space, not none");
        assert_eq!(faults("proxy/crashed", "none"), "there is no proxy/crashed to have the cause none");
    }

    #[test]
    fn any_other_patch_is_wrong() {
        let faults = |wanted| patch_faults(&wanted, &findings()).join("; ");
        assert_eq!(faults(json!({"a": 1})), "");
        assert_eq!(faults(json!({"a": 2})), r#"a patch is {"a":1}, not {"a":2}"#);
        assert_eq!(faults(json!("none")), r#"a patch is {"a":1}, not "none""#);
    }
}
