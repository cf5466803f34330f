use super::*;

const SMALL: Limits = Limits { bytes: 1 << 20, ..Limits::AGENT };

#[test]
fn finished_pods_go_at_their_age_and_running_ones_stay() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(&directory);
    // More than one transaction drops.
    (0..250).for_each(|n| add(&store, &format!("old-{n}"), State::Healthy, 0));
    add(&store, "troubled", State::Troubled, 0);
    add(&store, "running", State::Running, 0);
    add(&store, "recent", State::Healthy, 3600);
    let kept = || ["old-0", "old-249", "troubled", "running", "recent"].map(|name| has(&store, name));

    store.maintain(START + Limits::AGENT.age - Span::secs(1)).unwrap();
    assert_eq!((kept(), store.oldest_finished().unwrap()), ([true; 5], Some(START)));
    store.maintain(START + Limits::AGENT.age + Span::secs(1)).unwrap();
    assert_eq!(kept(), [false, false, false, true, true]);
    assert_eq!(store.health().pods_evicted, 0);
    assert_eq!(store.oldest_finished().unwrap(), Some(START + Span::secs(3600)));
}

#[test]
fn at_its_size_healthy_pods_go_first_then_troubled_ones_each_oldest_first() {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(directory.path(), SMALL).unwrap();
    add(&store, "running", State::Running, 0);
    add(&store, "troubled", State::Troubled, 1);
    let kept = || ["running", "troubled", "healthy-0", "healthy-999"].map(|name| has(&store, name));

    (0..1000).for_each(|n| add(&store, &format!("healthy-{n}"), State::Healthy, 10 + n));
    assert_eq!(kept(), [true, true, false, true]);
    let oldest = (0..1000).find(|n| has(&store, &format!("healthy-{n}"))).unwrap();
    assert_eq!(store.complete_since(START).unwrap(), START + Span::secs(10 + oldest));
    (0..1000).for_each(|n| add(&store, &format!("troubled-{n}"), State::Troubled, 2000 + n));
    assert_eq!((kept(), has(&store, "troubled-999")), ([true, false, false, false], true));

    let left = store.find(&podvitals_store::Query::default(), 5000).unwrap().len() as u64;
    assert_eq!(store.health().pods_evicted + left, 2002);
    assert!(store.health().bytes <= SMALL.bytes && bytes_on_disk(&directory) < SMALL.bytes * 3 / 2);
}

#[test]
fn a_lowered_size_gives_the_disk_back() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(&directory);
    (0..1000).for_each(|n| add(&store, &format!("pod-{n}"), State::Healthy, n));
    drop(store);
    assert!(bytes_on_disk(&directory) > 2 * SMALL.bytes);

    let store = Store::open(directory.path(), SMALL).unwrap();
    store.maintain(START).unwrap();
    assert!(has(&store, "pod-999"));
    drop(store);
    assert!(bytes_on_disk(&directory) <= SMALL.bytes + (64 << 10));
}

#[test]
fn a_running_pod_that_has_to_make_room_keeps_its_spec_and_gets_a_gap() {
    let directory = tempfile::tempdir().unwrap();
    let (store, uid) = (Store::open(directory.path(), SMALL).unwrap(), PodUid::new("noisy"));
    add(&store, "noisy", State::Running, 0);
    add(&store, "quiet", State::Running, 1);
    for n in 0..400 {
        let bulky = Fact::Named("x".repeat(3000).into());
        store.append(&[Observation::of_container(START + Span::secs(n), uid.clone(), 1.into(), bulky)]).unwrap();
    }
    let timeline = |name| store.load(&PodUid::new(name)).unwrap().unwrap().timeline(START + Span::secs(400));
    let (noisy, quiet) = (timeline("noisy"), timeline("quiet"));
    assert_eq!((noisy.pod.name.as_str(), noisy.gaps.len(), noisy.gaps[0].start), ("noisy", 1, START));
    assert_eq!((quiet.gaps.len(), store.health().pods_evicted, store.unfinished().unwrap().len()), (0, 1, 2));
    assert!(store.health().bytes <= SMALL.bytes);
}

#[test]
fn the_size_holds_even_if_the_specs_of_running_pods_exceed_it() {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(directory.path(), SMALL).unwrap();
    (0..1000).for_each(|n| add(&store, &format!("pod-{n}"), State::Running, n));
    assert!(store.health().bytes <= SMALL.bytes && has(&store, "pod-999") && !has(&store, "pod-0"));
}
