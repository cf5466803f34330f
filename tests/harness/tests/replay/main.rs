//! What the kernel and Kubernetes really did in each scenario, through today's rules.

mod answers;
mod back_steps;
mod counting;
mod coverage;
mod curves;
mod forward_steps;
mod properties;
mod reduction;
mod stepped_clock;

use std::fs;
use std::sync::LazyLock;

use podvitals_analysis::Analyze;
use podvitals_model::{Observation, PodHistory, Time, Timeline, recording};
use podvitals_scenarios::Scenario;

/// A scenario with no recording fails `every_scenario_has_a_recording`, and leaves the other tests their say.
static CASES: LazyLock<Vec<Case>> =
    LazyLock::new(|| scenarios().into_iter().filter(|it| it.recording().exists()).map(Case::of).collect());

fn scenarios() -> Vec<Scenario> {
    podvitals_scenarios::all().expect("the scenarios are sound")
}

struct Case {
    scenario: Scenario,
    text: String,
    history: PodHistory,
    as_of: Time,
}

impl Case {
    fn of(scenario: Scenario) -> Self {
        let name = &scenario.name;
        let text = fs::read_to_string(scenario.recording()).unwrap_or_else(|error| panic!("{name}: {error}"));
        let mut recording = recording::read(&text).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!((recording.pods.len(), recording.missing, recording.unknown), (1, 0, 0), "{name}");
        Self { history: recording.pods.remove(0), as_of: recording.as_of, scenario, text }
    }

    fn named(name: &str) -> &'static Self {
        CASES.iter().find(|case| case.scenario.name == name).expect("a scenario has that name")
    }

    fn timeline(&self) -> Timeline {
        self.history.timeline_with_last_words(self.as_of)
    }

    /// The answer from other observations than the recorded ones.
    fn timeline_of<'a>(&self, observations: impl IntoIterator<Item = &'a Observation>) -> Timeline {
        let mut history = PodHistory::new(self.history.uid().clone());
        history.extend(observations.into_iter().cloned());
        history.timeline_with_last_words(self.as_of)
    }

    fn faults(&self, timeline: &Timeline) -> Vec<String> {
        self.scenario.faults(&serde_json::to_value(timeline).expect("a timeline has a JSON form"))
    }
}

/// Fails with every fault that `check` finds in any case.
fn check_each(check: impl Fn(&Case) -> Vec<String>) {
    let faults =
        CASES.iter().flat_map(|case| check(case).into_iter().map(|it| format!("{}: {it}", case.scenario.name)));
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
