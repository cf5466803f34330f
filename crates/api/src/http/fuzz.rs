//! Generated query strings, from the parser to the store.

use std::collections::BTreeMap;

use podvitals_analysis::Analyze;
use podvitals_model::observation::PodSpec;
use podvitals_model::{Fact, Observation, PodHistory, PodUid, Time};
use podvitals_store::Store;
use proptest::prelude::*;

use super::filters::Filters;
use super::testing::seeded;

const NOW: Time = Time::from_nanos(1_800_000_000_000_000_000);
const PARAMETER: &str = "namespace|name|workload|node|finding|severity|since|until|labelSelector|search|limit|continue";
const VALUES: [&str; 6] = [
    "(?s).{0,20}",
    r"[a-c!=(),/'%\\\x00 ]{0,12}( (not)?in \(.{0,4}\))?",
    "[-+]?[0-9]{1,22}(_-?[0-9]{1,22})?",
    "-?([0-9]{1,20}(\\.[0-9]{1,12})?(ns|ms|s|m|h|d|w|mo|y)){1,3}",
    "(-00)?[0-9]{4}-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[0-6][0-9]:[0-6][0-9](Z|[-+ ][0-9]{2}:00)",
    "crashed|critical|Job/web",
];

fn store_with(labels: &BTreeMap<String, String>) -> Store {
    let labels = labels.iter().map(|(key, value)| (key.into(), value.into())).collect();
    let spec = PodSpec { namespace: "shop".into(), name: "web".into(), labels, ..PodSpec::default() };
    let (store, mut history) = (Store::in_memory().unwrap(), PodHistory::new(PodUid::new("web")));
    history.insert(Observation::of_pod(NOW, PodUid::new("web"), Fact::Spec(spec.into())));
    store.save(&history, &history.timeline(NOW)).unwrap();
    store
}

/// How many pods the query string finds, or why it is refused.
fn found(store: &Store, query: &str) -> Result<usize, String> {
    let filters = serde_urlencoded::from_str::<Filters>(query).map_err(|error| error.to_string())?;
    let (query, limit) = filters.parse(NOW).map_err(|problem| format!("{problem:?}"))?;
    assert!((1..=500).contains(&limit));
    Ok(store.find(&query, limit).unwrap().len())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_query_is_refused_or_answered_and_never_leaves_its_namespace(
        name in PARAMETER,
        value in prop::sample::select(&VALUES[..]).prop_flat_map(|pattern| pattern),
    ) {
        let store = store_with(&[("a".into(), "b".into())].into());
        let query = serde_urlencoded::to_string([(&name, &value)]).unwrap();
        // Unescaped, it may be anything, and must only not panic.
        found(&store, &format!("{name}={value}")).ok();
        let is_free_text = ["namespace", "name", "node", "search"].contains(&name.as_str());
        match found(&store, &query) {
            Ok(_) if name == "namespace" => prop_assert_eq!(found(&store, &query), Ok(usize::from(value.is_empty()))),
            Ok(count) => {
                prop_assert_eq!(found(&store, &format!("namespace=shop&{query}")), Ok(count));
                prop_assert_eq!(found(&store, &format!("namespace=bank&{query}")), Ok(0));
            }
            Err(why) => prop_assert!(!is_free_text && !value.is_empty() && why.contains(&format!("{name}=")), "{why}"),
        }
    }

    #[test]
    fn a_label_selector_means_what_it_does_to_kubernetes(
        labels in prop::collection::btree_map("[ab]|x[.]y/z", "[12]?", 0..3),
        rules in prop::collection::vec(("[ab]|x[.]y/z", 0..7, "[12]?", "[23]", " ?"), 1..4),
    ) {
        let (texts, verdicts): (Vec<_>, Vec<_>) = rules.iter().map(|(key, form, one, other, gap)| {
            let (is_one, is_other) = (labels.get(key) == Some(one), labels.get(key) == Some(other));
            match form {
                0 => (key.clone(), labels.contains_key(key)),
                1 => (format!("!{gap}{key}"), !labels.contains_key(key)),
                2 => (format!("{key}{gap}={gap}{one}"), is_one),
                3 => (format!("{key}=={one}{gap}"), is_one),
                4 => (format!("{gap}{key}!={one}"), !is_one),
                5 => (format!("{key} in{gap}({one},{gap}{other})"), is_one || is_other),
                _ => (format!("{key} notin{gap}({other},{one})"), !is_one && !is_other),
            }
        }).unzip();
        let query = serde_urlencoded::to_string([("labelSelector", texts.join(","))]).unwrap();
        prop_assert_eq!(found(&store_with(&labels), &query), Ok(usize::from(!verdicts.contains(&false))));
    }
}
