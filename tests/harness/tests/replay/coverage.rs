//! Every finding and every cause has a pod that shows it, and a look-alike that does not.

use std::collections::BTreeSet;

use podvitals_model::{CauseCode, Code};
use strum::IntoEnumIterator;

use crate::scenarios;

/// The lab has no slow disk, registry or webhook server, and no pod can starve another of CPU there without starving kubelet too.
/// `crates/analysis/tests/stories/` has these.
const ONLY_IN_STORIES: [CauseCode; 4] =
    [CauseCode::WaitingOnDisk, CauseCode::CpuStarved, CauseCode::RegistryRefused, CauseCode::WebhookDenied];

#[test]
fn every_scenario_has_a_recording() {
    let lacking: Vec<_> = scenarios().into_iter().filter(|it| !it.recording().exists()).map(|it| it.name).collect();
    assert!(lacking.is_empty(), "run `cargo xtask scenarios --record --only {}`", lacking.join(" "));
}

#[test]
fn every_finding_has_a_failing_pod_and_a_healthy_look_alike() {
    let scenarios = scenarios();
    let expectations = || scenarios.iter().map(|scenario| &scenario.expect);
    let is_covered = |code: &String| {
        expectations().any(|expect| expect.findings.contains(code))
            && expectations().any(|expect| expect.findings.is_empty() && expect.absent.contains(code))
    };
    let lacking: Vec<_> = Code::iter().map(|code| code.to_string()).filter(|code| !is_covered(code)).collect();
    assert_eq!(lacking, [""; 0]);
}

#[test]
fn every_cause_has_a_failing_pod_and_a_red_herring() {
    let scenarios = scenarios();
    let expectations = || scenarios.iter().map(|scenario| &scenario.expect);
    let expected = expectations().flat_map(|expect| expect.causes.values()).filter(|cause| *cause != "none");
    let herrings = expectations().flat_map(|expect| &expect.herring_of);
    let all: BTreeSet<_> =
        CauseCode::iter().filter(|code| !ONLY_IN_STORIES.contains(code)).map(|code| code.to_string()).collect();
    // A misspelt herring could never be found, so a word too many is as wrong as one too few.
    let odd = |named: BTreeSet<String>| named.symmetric_difference(&all).cloned().collect::<Vec<_>>();
    assert_eq!(odd(expected.cloned().collect()), [""; 0], "under `causes`");
    assert_eq!(odd(herrings.cloned().collect()), [""; 0], "under `herringOf`");
}
