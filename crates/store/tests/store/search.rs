//! Searches give the same pods with the index, without it, and while it is behind.

use podvitals_model::CauseCode;

use super::*;

const SCENARIOS: [&str; 7] = [
    "oom-at-limit",
    "crash-loop",
    "image-missing",
    "unschedulable",
    "pid1-no-handler",
    "r-store-will-not-open",
    "tini-stops-cleanly",
];

/// The scenarios whose pods match.
fn found(store: &Store, query: &Query) -> Vec<&'static str> {
    let uids = Vec::from_iter(store.find(query, 100).unwrap().into_iter().map(|(uid, _)| uid));
    SCENARIOS.into_iter().filter(|name| uids.contains(&PodUid::new(name))).collect()
}

fn search(text: &str) -> Query {
    Query { search: Some(text.into()), ..Query::default() }
}

#[test]
fn what_kubectl_shows_finds_the_pod() {
    let store = Store::in_memory().unwrap();
    for name in SCENARIOS {
        let Recording { pods, as_of, .. } = recorded(name);
        let mut history = PodHistory::new(PodUid::new(name));
        history.extend(pods[0].observations().iter().cloned());
        store.save(&history, &history.outline(as_of)).unwrap();
    }
    let cases: [(Query, &[&str]); 16] = [
        (search("OOMKilled"), &["oom-at-limit"]),
        (search("out of memory"), &["oom-at-limit"]),
        (search("CrashLoopBackOff"), &["crash-loop"]),
        (search("ImagePullBack"), &["image-missing"]),
        (search("pending"), &["image-missing", "unschedulable"]),
        (search("SIGTERM"), &["pid1-no-handler"]),
        (search("no space"), &["r-store-will-not-open"]),
        (search("/TINI-stops"), &["tini-stops-cleanly"]),
        (search("d1"), &["pid1-no-handler"]),
        (search("out"), &[]),
        (search("tini-stops-tini"), &[]),
        (search("\"a* OR (é\0"), &[]),
        (Query { cause: Some(CauseCode::NoSpace), ..Query::default() }, &["r-store-will-not-open"]),
        (Query { waiting: true, ..search("e") }, &["crash-loop", "image-missing", "unschedulable"]),
        (Query { workload: Some("crash-loop".into()), ..Query::default() }, &["crash-loop"]),
        (Query { name: Some("crash-loop".into()), node: Some("node1".into()), ..Query::default() }, &["crash-loop"]),
    ];
    for is_indexed in [false, true] {
        for (query, expected) in &cases {
            assert_eq!(found(&store, query), *expected, "{query:?}, indexed: {is_indexed}");
        }
        store.pack(LATER, |_| {}).unwrap();
    }
}

#[test]
fn a_pod_is_found_by_what_it_has_gained_since_it_was_added_to_the_index() {
    let store = Store::in_memory().unwrap();
    add(&store, "web", State::Running, 0);
    store.pack(LATER, |_| {}).unwrap();
    let count = |text| store.find(&search(text), 9).unwrap().len();
    assert_eq!((count("node_lost"), count("pending")), (0, 1));
    add(&store, "web", State::Troubled, 0);
    assert_eq!((count("node_lost"), count("pending")), (1, 0));
    store.pack(LATER, |_| {}).unwrap();
    assert_eq!((count("node_lost"), count("pending")), (1, 0));
}
