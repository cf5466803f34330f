//! Real batches with generated damage, from the parser through the store to an answer.

use std::sync::LazyLock;

use podvitals_analysis::Analyze;
use podvitals_store::Position;
use proptest::prelude::*;
use proptest::sample::Index;

use super::*;
use crate::intake::parse;
use crate::ownership::{self, Shipment};
use crate::review::Delays;
use podvitals_agent::testing::{EPOCH, PodScript};

static PODS: LazyLock<[Vec<Observation>; 2]> = LazyLock::new(|| {
    let script = || PodScript::new(1, EPOCH).start().serve(20);
    [script().stop(), script().run_out_of_memory()].map(|script| script.observations().collect())
});

/// Every string, number and boolean within.
fn leaves(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(leaves).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

/// A value at the edge of what the old one's type holds, so that most of the changed lines still parse.
fn extreme(old: &Value, pick: Index) -> Value {
    let choices = match old {
        Value::String(text) if text.parse::<podvitals_model::Time>().is_ok() => {
            json!(["1970-01-01T00:00:00Z", "0001-01-01T00:00:00Z", "9999-01-01T00:00:00Z", EPOCH])
        }
        Value::String(_) => json!(["", "\0", "é".repeat(300), null]),
        Value::Number(number) if number.is_f64() => json!([0, -1, 1e300, -1e300, 1e-300]),
        Value::Number(_) => json!([0, -1, u8::MAX, i32::MAX, i32::MIN, u32::MAX, u64::MAX]),
        _ => json!([true, false, null, [], {}]),
    };
    pick.get(choices.as_array().unwrap()).clone()
}

/// Stores the lines that can be read, and derives every pod that they name.
fn take_in(batch: &[u8]) {
    let parsed: Vec<_> = batch.split(|byte| *byte == b'\n').filter_map(parse).collect();
    let store = Store::in_memory().unwrap();
    let shipment =
        Shipment { node: "node1", after: Position::default(), through: 1, lines: parsed, proven: Vec::new() };
    assert_eq!(
        store.transaction(|writes| ownership::receive(writes, &shipment, Delays::NONE, EPOCH)).unwrap().sequence,
        1
    );
    for uid in shipment.lines.iter().map(|line| &line.pod).collect::<std::collections::HashSet<_>>() {
        let timeline = store.load(uid).unwrap().unwrap().timeline(EPOCH + Span::secs(100));
        store.index_as(uid, &timeline, timeline.is_final()).unwrap();
        serde_json::to_string(&timeline).unwrap();
    }
}

proptest! {
    #![proptest_config(testing::seeded())]

    #[test]
    fn extreme_values_in_a_batch_break_nothing(
        script in 0..2_usize,
        changes in prop::collection::vec(any::<(Index, Index)>(), 1..20),
    ) {
        let mut observations = json!(PODS[script]);
        for (place, pick) in changes {
            let mut leaves = leaves(&mut observations);
            let leaf = leaves.swap_remove(place.index(leaves.len()));
            *leaf = extreme(leaf, pick);
        }
        take_in(observations.as_array().unwrap().iter().map(|line| format!("{line}\n")).collect::<String>().as_bytes());
    }

    #[test]
    fn damaged_bytes_in_a_batch_break_nothing(
        script in 0..2_usize,
        changes in prop::collection::vec(any::<(Index, Option<u8>)>(), 1..20),
    ) {
        let mut batch = lines(&PODS[script]).into_bytes();
        for (place, byte) in changes {
            let place = place.index(batch.len());
            batch.splice(place..=place, byte);
        }
        take_in(&batch);
    }
}
