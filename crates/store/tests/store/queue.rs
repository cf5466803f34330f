use podvitals_store::Review;

use super::*;

fn at(seconds: i64) -> Time {
    START + Span::secs(seconds)
}

/// Adds an observation of the pod `web`, and makes it due.
fn observe(store: &Store, fact: Fact, due: Time) {
    let observation = Observation::of_pod(START, PodUid::new("web"), fact);
    let write = |writes: &podvitals_store::Transaction| {
        writes.append(&observation)?;
        writes.schedule(&writes.entry(&observation.pod, START)?, due)
    };
    store.transaction(write).unwrap();
}

fn taken() -> (Store, Review) {
    let store = Store::in_memory().unwrap();
    observe(&store, Fact::Created, START);
    let review = store.take_due(START, 9, at(120)).unwrap().remove(0);
    (store, review)
}

fn conclude(store: &Store, review: &Review) -> bool {
    store.conclude([(review, &review.pod.history.outline(START))].into_iter()).unwrap()[0]
}

#[test]
fn a_pod_that_is_never_concluded_does_not_hold_up_the_queue_and_is_not_forgotten() {
    let (store, review) = taken();
    assert!(store.take_due(START, 9, at(120)).unwrap().is_empty());
    assert_eq!(store.next_review().unwrap(), Some(at(120)));
    assert!(conclude(&store, &review));
    assert_eq!(store.next_review().unwrap(), None);
}

#[test]
fn what_comes_during_a_review_is_kept_and_keeps_the_pod_due() {
    for (due, expected) in [(1, 1), (500, 120)] {
        let (store, mut review) = taken();
        observe(&store, Fact::Released, at(due));
        review.pod.history.retain(|_| false);
        review.pod.history.insert(Observation::of_pod(START, PodUid::new("web"), Fact::Adopted));
        (review.is_amended, review.next) = (true, Some(at(3600)));
        assert!(conclude(&store, &review));
        let history = store.load(&PodUid::new("web")).unwrap().unwrap();
        assert_eq!(Vec::from_iter(history.observations().iter().map(|it| &it.fact)), [&Fact::Adopted, &Fact::Released]);
        assert_eq!(store.next_review().unwrap(), Some(at(expected)));
    }
}

#[test]
fn a_review_of_a_pod_that_has_changed_hands_is_void() {
    let (store, review) = taken();
    store.transaction(|writes| writes.set_owner(&writes.entry(&PodUid::new("web"), START)?, "a")).unwrap();
    assert!(!conclude(&store, &review));
}
