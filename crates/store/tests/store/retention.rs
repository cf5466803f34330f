use super::*;

const SMALL: Limits = Limits { bytes: 1 << 20, ..Limits::AGENT };

#[test]
fn finished_pods_go_at_their_age_and_running_ones_stay() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(&directory);
    // More than one transaction drops.
    (0..250).for_each(|n| add(&store, &format!("old-{n}"), Fate::Healthy, 0));
    add(&store, "troubled", Fate::Troubled, 0);
    add(&store, "running", Fate::Running, 0);
    add(&store, "recent", Fate::Healthy, 3600);
    let kept = || ["old-0", "old-249", "troubled", "running", "recent"].map(|name| has(&store, name));

    store.maintain(START + Limits::AGENT.age - Span::secs(1)).unwrap();
    assert_eq!(kept(), [true; 5]);
    store.maintain(START + Limits::AGENT.age + Span::secs(1)).unwrap();
    assert_eq!(kept(), [false, false, false, true, true]);
    assert_eq!(store.health().pods_evicted, 0);
}

#[test]
fn at_its_size_healthy_pods_go_first_then_troubled_ones_each_oldest_first() {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(directory.path(), SMALL).unwrap();
    add(&store, "running", Fate::Running, 0);
    add(&store, "troubled", Fate::Troubled, 1);
    let kept = || ["running", "troubled", "healthy-0", "healthy-999"].map(|name| has(&store, name));

    (0..1000).for_each(|n| add(&store, &format!("healthy-{n}"), Fate::Healthy, 10 + n));
    assert_eq!(kept(), [true, true, false, true]);
    (0..1000).for_each(|n| add(&store, &format!("troubled-{n}"), Fate::Troubled, 2000 + n));
    assert_eq!((kept(), has(&store, "troubled-999")), ([true, false, false, false], true));

    let left = store.find(&podvitals_store::Query::default(), 5000).unwrap().len() as u64;
    assert_eq!(store.health().pods_evicted + left, 2002);
    assert!(store.health().bytes <= SMALL.bytes && bytes_on_disk(&directory) < SMALL.bytes * 3 / 2);
}

#[test]
fn a_lowered_size_gives_the_disk_back() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(&directory);
    (0..1000).for_each(|n| add(&store, &format!("pod-{n}"), Fate::Healthy, n));
    drop(store);
    assert!(bytes_on_disk(&directory) > 2 * SMALL.bytes);

    let store = Store::open(directory.path(), SMALL).unwrap();
    store.maintain(START).unwrap();
    assert!(has(&store, "pod-999"));
    drop(store);
    assert!(bytes_on_disk(&directory) <= SMALL.bytes + (64 << 10));
}
