//! Seeded properties of the fold, on real histories.

use podvitals_analysis::Analyze;
use podvitals_analysis::Ledger;
use podvitals_model::{Observation, PodHistory};
use proptest::prelude::*;
use proptest::sample::{Index, subsequence};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::CASES;

/// A case, and places in its history: each at least once and some twice, in any order.
fn arrivals() -> impl Strategy<Value = (usize, Vec<usize>)> {
    (0..CASES.len()).prop_flat_map(|case| {
        let all: Vec<_> = (0..CASES[case].history.observations().len()).collect();
        let repeats = subsequence(all.clone(), 0..=all.len());
        (Just(case), repeats.prop_map(move |repeats| [&all[..], &repeats].concat()).prop_shuffle())
    })
}

/// The values that a broken clock, kernel or file is most likely to trip arithmetic or slicing with.
fn extreme() -> impl Strategy<Value = Value> {
    let numbers = [json!(0), json!(-1), json!(255), json!(i32::MIN), json!(u32::MAX), json!(u64::MAX), json!(1e300)];
    let texts = ["", "é", "0001-01-01T00:00:00Z", "1970-01-01T00:00:00Z", "9999-01-01T00:00:00Z"];
    proptest::sample::select([&numbers[..], &texts.map(Value::from)].concat())
}

fn leaves<'a>(value: &'a mut Value, found: &mut Vec<&'a mut Value>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| leaves(item, found)),
        Value::Object(fields) => fields.values_mut().for_each(|field| leaves(field, found)),
        leaf => found.push(leaf),
    }
}

/// The observation with one value replaced, if its type can hold that.
fn damage(observation: &Observation, place: Index, with: Value) -> Option<Observation> {
    let mut value = serde_json::to_value(observation).ok()?;
    let mut found = Vec::new();
    leaves(&mut value, &mut found);
    **place.get_mut(&mut found) = with;
    serde_json::from_value(value).ok()
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(137), failure_persistence: None, ..Config::default() })]

    #[test]
    fn order_and_repeats_change_nothing((case, places) in arrivals()) {
        let case = &CASES[case];
        let shuffled = case.timeline_of(places.iter().map(|place| &case.history.observations()[*place]));
        prop_assert_eq!(shuffled, case.timeline(), "{}", case.scenario.name);
    }

    #[test]
    fn a_damaged_history_still_gives_a_sound_timeline(
        case in 0..CASES.len(),
        lost in prop::collection::vec(any::<Index>(), 0..8),
        damaged in prop::collection::vec((any::<Index>(), any::<Index>(), extreme()), 0..40),
    ) {
        let case = &CASES[case];
        let mut observations = case.history.observations().to_vec();
        for (which, place, with) in damaged {
            let observation = which.get_mut(&mut observations);
            if let Some(changed) = damage(observation, place, with) {
                *observation = changed;
            }
        }
        for which in lost.iter().take(observations.len() - 1) {
            observations.remove(which.index(observations.len()));
        }
        let mut history = PodHistory::new(case.history.uid().clone());
        history.extend(observations);
        history.compact();
        let timeline = history.timeline(case.as_of);

        prop_assert!(timeline.runs.iter().all(|run| run.end.is_none_or(|end| end >= run.start)));
        prop_assert!(timeline.stages.iter().all(|stage| stage.end.is_none_or(|end| end >= stage.start)));
        let mut ledger = Ledger::default();
        ledger.advance(&timeline);
        prop_assert_eq!(ledger.advance(&timeline), []);
    }
}
