//! Comparing a timeline with the right answer.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::causes;

/// Codes that are right at any severity. Any other expected code must be above `info`.
const MAY_BE_INFO: [&str; 9] = [
    "cpu_throttled",
    "exit_before_drain",
    "force_deleted",
    "init_blocked",
    "not_ready",
    "poststart_blocked",
    "readiness_gate",
    "scheduling_gated",
    "sidecar_stopped_first",
];
const WORDS: [&str; 3] = ["summary", "evidence", "fix"];
/// Facts that are kept only for a run in trouble.
const TROUBLE_FACTS: [&str; 3] = ["failedCalls", "activity", "lastWords"];

/// The right answer to a scenario.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Expect {
    /// Codes that must be there. Any other above `info` is a false alarm.
    pub findings: Vec<String>,
    /// Codes that must be there as `info`.
    #[serde(default)]
    pub info: Vec<String>,
    /// Codes that this pod looks as if it had, and that must not be there even as `info`.
    #[serde(default)]
    pub absent: Vec<String>,
    /// By `CODE` or `CONTAINER/CODE`: the cause of each container's first finding of that code, or `none`.
    #[serde(default)]
    pub causes: BTreeMap<String, String>,
    /// Causes that this pod looks as if it had, and that no finding may have.
    #[serde(default)]
    pub herring_of: Vec<String>,
    /// The one patch that its findings give, or `none`.
    #[serde(default)]
    pub(crate) patch: Option<Value>,
    /// Words that some finding's summary, cause or fix must hold.
    #[serde(default)]
    blames: Vec<String>,
    /// Text that none of those may hold.
    #[serde(default)]
    spares: Vec<String>,
    /// Fields of each container's first run, which must be settled.
    #[serde(default)]
    runs: BTreeMap<String, BTreeMap<String, Value>>,
    /// The least number of runs of each container.
    #[serde(default)]
    attempts: BTreeMap<String, usize>,
    /// Bounds in seconds for a stage.
    #[serde(default)]
    stages: BTreeMap<String, (f64, f64)>,
    /// The stage in which the pod still waits.
    #[serde(default)]
    waiting: Option<String>,
    /// Containers whose first run Kubernetes reports wrongly, which the answer must say.
    #[serde(default)]
    disputes: Vec<String>,
    /// Words that some finding must hold, if only in its evidence or last words.
    #[serde(default)]
    mentions: Vec<String>,
    /// Text that must be nowhere.
    #[serde(default)]
    pub hides: Vec<String>,
}

impl Expect {
    pub(crate) fn faults(&self, allowed: &[String], timeline: &Value) -> Vec<String> {
        if ["findings", "runs", "stages"].iter().any(|key| !timeline[key].is_array()) {
            return vec![format!("not a timeline: {timeline}")];
        }
        let findings = list(&timeline["findings"]);
        let mut faults = self.code_faults(allowed, findings);
        faults.extend(self.causes.iter().flat_map(|(subject, cause)| causes::faults(subject, cause, findings)));
        faults.extend(causes::herring_faults(&self.herring_of, findings));
        faults.extend(self.patch.iter().flat_map(|patch| causes::patch_faults(patch, findings)));
        faults.extend(self.blame_faults(findings));
        faults.extend(self.word_faults(timeline));
        faults.extend(self.run_faults(list(&timeline["runs"])));
        faults.extend(self.stage_faults(timeline));
        faults
    }

    pub(crate) fn recording_faults(&self, recording: &str) -> Vec<String> {
        let mut kept: BTreeSet<_> = self.hides.iter().map(String::as_str).filter(|it| recording.contains(it)).collect();
        if self.findings.is_empty() && self.info.is_empty() {
            for line in recording.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
                kept.extend(TROUBLE_FACTS.into_iter().filter(|kind| !line["fact"][kind].is_null()));
            }
        }
        kept.into_iter().map(|it| format!("the recording holds {it}")).collect()
    }

    fn code_faults(&self, allowed: &[String], findings: &[Value]) -> Vec<String> {
        let code = |finding: &Value| finding["code"].as_str().unwrap_or_default().to_owned();
        let found: BTreeSet<_> = findings.iter().map(code).collect();
        let loud: BTreeSet<_> = findings.iter().filter(|finding| finding["severity"] != "info").map(code).collect();
        let mut faults = Vec::new();
        for code in self.findings.iter().chain(&self.info).filter(|code| !found.contains(*code)) {
            faults.push(format!("missed {code}"));
        }
        for code in &found {
            if self.findings.contains(code) {
                if !loud.contains(code) && !MAY_BE_INFO.contains(&code.as_str()) {
                    faults.push(format!("{code} is only info"));
                }
            } else if self.absent.contains(code) || (loud.contains(code) && !allowed.contains(code)) {
                faults.push(format!("false alarm {code}"));
            }
        }
        faults
    }

    fn blame_faults(&self, findings: &[Value]) -> Vec<String> {
        let verdicts = findings.iter().flat_map(|it| [&it["summary"], &it["cause"]["summary"], &it["fix"]]);
        let verdicts = verdicts.filter_map(Value::as_str).collect::<Vec<_>>().join("\n");
        let missed = self.blames.iter().filter(|word| !has_word(&verdicts, word));
        let blamed = self.spares.iter().filter(|text| verdicts.contains(*text));
        let missed = missed.map(|word| format!("no finding blames {word}"));
        missed.chain(blamed.map(|text| format!("a finding blames {text}"))).collect()
    }

    fn word_faults(&self, timeline: &Value) -> Vec<String> {
        let (mut faults, mut words) = (Vec::new(), String::new());
        for finding in list(&timeline["findings"]) {
            for key in WORDS {
                if [Value::Null, json!(""), json!([])].contains(&finding[key]) {
                    faults.push(format!("{} lacks {key}", finding["code"]));
                }
                words += &finding[key].to_string();
            }
            words.extend(list(&finding["lastWords"]).iter().map(Value::to_string));
        }
        let unmentioned = self.mentions.iter().filter(|word| !has_word(&words, word));
        faults.extend(unmentioned.map(|word| format!("no finding mentions {word}")));
        let everything = timeline.to_string();
        faults.extend(self.hides.iter().filter(|text| everything.contains(*text)).map(|text| format!("leaks {text}")));
        faults
    }

    fn run_faults(&self, runs: &[Value]) -> Vec<String> {
        let of = |container: &String| runs.iter().filter(|run| run["container"] == **container).collect::<Vec<_>>();
        let first = |container| of(container).into_iter().min_by_key(|run| run["attempt"].as_u64());
        let mut faults = Vec::new();
        for (container, fields) in &self.runs {
            let run = first(container).unwrap_or(&Value::Null);
            for (key, wanted) in fields.iter().chain([(&"settled".to_owned(), &json!(true))]) {
                if run[key] != *wanted {
                    faults.push(format!("{container}.{key} is {}, not {wanted}", run[key]));
                }
            }
        }
        for (container, least) in self.attempts.iter().filter(|(container, least)| of(container).len() < **least) {
            faults.push(format!("{container} has {} runs, fewer than {least}", of(container).len()));
        }
        for container in &self.disputes {
            if !first(container).is_some_and(|run| run["reported"]["disagreement"].is_string()) {
                faults.push(format!("what Kubernetes reports of {container} is not disputed"));
            }
        }
        faults
    }

    fn stage_faults(&self, timeline: &Value) -> Vec<String> {
        let mut faults = Vec::new();
        for (stage, (low, high)) in &self.stages {
            let spans = list(&timeline["stages"]).iter().filter(|span| span["stage"] == **stage);
            let seen: Vec<_> = spans.filter_map(|span| span["seconds"].as_f64()).collect();
            if !seen.iter().any(|seconds| (low..=high).contains(&seconds)) {
                faults.push(format!("{stage} took {seen:?}, not {low} to {high} s"));
            }
        }
        let waiting = &timeline["waiting"]["stage"];
        if let Some(stage) = self.waiting.as_ref().filter(|stage| waiting != *stage) {
            faults.push(format!("waits in {waiting}, not {stage}"));
        }
        faults
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Whether `word` is in `text` other than as part of a longer word.
fn has_word(text: &str, word: &str) -> bool {
    let is_letter = |character: char| character.is_alphanumeric() || character == '_';
    text.match_indices(word)
        .any(|(at, _)| !text[..at].ends_with(is_letter) && !text[at + word.len()..].starts_with(is_letter))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn faults(expect: &str) -> String {
        let finding = |code, severity| {
            json!({
                "code": code, "severity": severity, "summary": "dd added", "evidence": ["seen"], "fix": "raise it",
                "cause": {"code": "memory_leak", "summary": "It grew."}, "lastWords": ["bye"],
            })
        };
        let timeline = json!({
            "findings": [finding("oom_limit", "critical"), finding("zombies", "info"), finding("not_ready", "info")],
            "runs": [
                {"container": "app", "attempt": 1, "settled": false},
                {"container": "app", "attempt": 0, "settled": true, "exitCode": 137},
                {"container": "proxy", "attempt": 0, "settled": false},
            ],
            "stages": [{"stage": "init", "seconds": 2}],
            "waiting": {"stage": "back_off"},
        });
        let expect: Expect = serde_saphyr::from_str(&format!("{{{expect}}}")).unwrap();
        expect.faults(&[], &timeline).join("; ")
    }

    #[test]
    fn the_right_answer_has_no_faults() {
        let expect =
            "findings: [oom_limit, not_ready], info: [zombies], absent: [crashed], mentions: [dd], hides: [key],
            runs: {app: {exitCode: 137}}, attempts: {app: 2}, stages: {init: [1, 2]}, waiting: back_off";
        assert_eq!(faults(expect), "");
        let expect = "findings: [oom_limit], causes: {oom_limit: memory_leak}, herringOf: [memory_spike], patch: none,
            blames: [dd, grew, raise], spares: [seen, bye], mentions: [seen, bye]";
        assert_eq!(faults(expect), "");
    }

    #[test]
    fn each_kind_of_wrong_answer_is_named() {
        assert_eq!(faults("findings: [crashed]"), "missed crashed; false alarm oom_limit");
        assert_eq!(faults("findings: [], info: [oom_limit]"), "false alarm oom_limit");
        assert_eq!(faults("findings: [oom_limit, zombies]"), "zombies is only info");
        for (expect, fault) in [
            ("absent: [zombies]", "false alarm zombies"),
            ("mentions: [add]", "no finding mentions add"),
            ("blames: [seen]", "no finding blames seen"),
            ("blames: [bye]", "no finding blames bye"),
            ("spares: [grew]", "a finding blames grew"),
            ("causes: {oom_limit: none}", "the cause of oom_limit is memory_leak, not none"),
            ("herringOf: [memory_leak]", "false cause memory_leak"),
            ("patch: {a: 1}", r#"no finding has the patch {"a":1}"#),
            ("hides: [prox]", "leaks prox"),
            ("runs: {app: {exitCode: 0}}", "app.exitCode is 137, not 0"),
            ("runs: {proxy: {}}", "proxy.settled is false, not true"),
            ("attempts: {app: 3}", "app has 2 runs, fewer than 3"),
            ("stages: {init: [3, 4]}", "init took [2.0], not 3 to 4 s"),
            ("waiting: init", "waits in \"back_off\", not init"),
            ("disputes: [app]", "what Kubernetes reports of app is not disputed"),
        ] {
            assert_eq!(faults(&format!("findings: [oom_limit], {expect}")), fault);
        }
    }

    #[test]
    fn a_recording_holds_no_secret_and_a_healthy_one_no_last_words() {
        let recording = r#"{"fact":"created"}
            {"fact":{"lastWords":{"lines":["key"]}}}"#;
        let faults = |expect| serde_saphyr::from_str::<Expect>(expect).unwrap().recording_faults(recording).join("; ");
        assert_eq!(faults("findings: [crashed]"), "");
        assert_eq!(faults("{findings: [], info: [not_ready]}"), "");
        assert_eq!(faults("{findings: [crashed], hides: [key]}"), "the recording holds key");
        assert_eq!(faults("findings: []"), "the recording holds lastWords");
    }

    #[test]
    fn an_error_page_is_not_a_healthy_pod() {
        let expect: Expect = serde_saphyr::from_str("findings: []").unwrap();
        assert_eq!(expect.faults(&[], &json!({"error": "gone"})).len(), 1);
    }
}
