//! Packs hold what rows did.

use podvitals_model::observation::Totals;
use podvitals_store::{Row, Transaction};

use super::*;

/// Stores the scenario's pod under another UID, and returns its history.
fn play(store: &Store, scenario: &str, uid: &str) -> PodHistory {
    let Recording { pods, as_of, .. } = recorded(scenario);
    let mut history = PodHistory::new(PodUid::new(uid));
    history.extend(pods[0].observations().iter().cloned());
    store.save(&history, &history.outline(as_of)).unwrap();
    history
}

fn load(store: &Store, uid: &str) -> PodHistory {
    store.load(&PodUid::new(uid)).unwrap().unwrap()
}

fn last_time(history: &PodHistory) -> Time {
    history.observations().last().unwrap().time
}

fn only_specs(history: &mut PodHistory) {
    history.retain(|observation| observation.fact.as_spec().is_some());
}

fn count(directory: impl AsRef<Path>, tables: &str) -> i64 {
    let db = rusqlite::Connection::open(file(directory)).unwrap();
    let count = |table| db.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, i64>(0)).unwrap();
    tables.split(' ').map(count).sum()
}

/// A running pod with enough rows to be packed.
fn add_old(store: &Store, name: &str) {
    add(store, name, State::Running, 0);
    let exec = |n: i64| Observation::of_container(START + Span::secs(n), PodUid::new(name), 1.into(), Fact::Adopted);
    store.append(&Vec::from_iter((0..20).map(exec))).unwrap();
}

#[test]
fn like_pods_share_a_template_and_their_labels_until_the_last_has_gone() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(&directory);
    let played = Vec::from_iter((0..100).map(|n| play(&store, "pid1-no-handler", &format!("pod-{n}"))));
    let in_rows = store.health().bytes;
    store.pack(LATER, only_specs).unwrap();
    assert!(played.iter().all(|history| load(&store, history.uid().as_str()) == *history));
    assert_eq!((rows(&store), count(&directory, "templates label_sets")), (0, 2));
    assert!(store.health().bytes < in_rows / 4);

    store.maintain(LATER).unwrap();
    assert_eq!(count(&directory, "pods packs templates label_sets search_docsize"), 0);
}

#[test]
fn a_template_does_not_outlive_its_pod_through_an_endless_line_of_others() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(&directory);
    let templates = || {
        let db = rusqlite::Connection::open(file(&directory)).unwrap();
        db.query_row("SELECT json_group_array(id) FROM templates", [], |row| row.get::<_, String>(0)).unwrap()
    };
    // Each pod is packed while the one before it is still there.
    let daily = Vec::from_iter((0..9).map(|day| {
        let now = START + Span::secs(day * 86_400 + 60);
        add(&store, &format!("pod-{day}"), State::Troubled, day * 86_400);
        store.pack(now, only_specs).unwrap();
        store.maintain(now).unwrap();
        assert_eq!((rows(&store), count(&directory, "templates")), (0, 1));
        templates()
    }));
    assert!(daily[0] != daily[8] && daily.chunk_by(String::eq).count() <= 3, "{daily:?}");
}

#[test]
fn a_healthy_pod_is_whole_for_an_hour_and_is_then_reduced_once() {
    let store = Store::in_memory().unwrap();
    let mut history = play(&store, "tini-stops-cleanly", "healthy");
    let imported = play(&store, "tini-stops-cleanly", "imported");
    store.transaction(|writes| writes.keep_whole(&writes.entry(imported.uid(), START)?)).unwrap();
    store.pack(last_time(&history) + Span::secs(3000), only_specs).unwrap();
    assert_eq!((load(&store, "healthy"), rows(&store)), (history.clone(), 0));

    store.pack(LATER, only_specs).unwrap();
    store.pack(LATER, |_| panic!("it is reduced again")).unwrap();
    only_specs(&mut history);
    assert_eq!((load(&store, "healthy"), load(&store, "imported")), (history, imported));
}

#[test]
fn what_comes_after_a_pack_adds_to_it_and_newer_sums_replace_its_own() {
    let store = Store::in_memory().unwrap();
    add_old(&store, "old");
    let sums = |seconds| {
        let totals = Totals { since: START, cpu: Span::secs(seconds), ..Totals::default() };
        Observation::of_container(
            START + Span::secs(seconds),
            PodUid::new("old"),
            1.into(),
            Fact::Totals(totals.into()),
        )
    };
    store.append(&[sums(30)]).unwrap();
    store.pack(START + Span::secs(60), only_specs).unwrap();
    assert_eq!(rows(&store), 22, "a young pod is left alone");
    store.pack(LATER, only_specs).unwrap();
    let mut expected = load(&store, "old");
    assert_eq!((rows(&store), expected.observations().len()), (0, 22));

    store.append(&[sums(90), expected.observations()[0].clone()]).unwrap();
    expected.insert(sums(90));
    assert_eq!((load(&store, "old"), expected.observations().len()), (expected.clone(), 22));
    store.rewrite(&expected).unwrap();
    assert_eq!(rows(&store), 1, "the pack stays");
    expected.retain(|observation| observation.time != START + Span::secs(7));
    store.rewrite(&expected).unwrap();
    assert_eq!(load(&store, "old"), expected);
}

#[test]
fn a_pack_keeps_unknown_kinds_and_who_sent_what() {
    let store = Store::in_memory().unwrap();
    let history = play(&store, "tini-stops-cleanly", "web");
    let (uid, unknown) = (history.uid(), r#"{"time":"2026-01-01T00:00:00Z","pod":"web","fact":"ofTomorrow"}"#);
    let sent = Observation::of_container(START, uid.clone(), 1.into(), Fact::Created);
    let body = serde_json::to_string(&sent).unwrap();
    let ship = |writes: &Transaction| {
        writes.append_shipped(&writes.entry(uid, START)?, &Row::new(START, None, unknown))?;
        writes.append_shipped(&writes.entry(uid, START)?, &Row::new(START, Some(&sent), &body))
    };
    store.transaction(ship).unwrap();
    store.pack(LATER, only_specs).unwrap();
    assert!(rows(&store) == 0 && load(&store, "web").contains(&sent));

    store.transaction(|writes| writes.keep_whole(&writes.entry(uid, START)?)).unwrap();
    assert!(store.read_after(Position::default(), usize::MAX).unwrap().1.contains(unknown));
    store.pack(LATER, only_specs).unwrap();
    store.transaction(|writes| writes.remove_shipped(&writes.entry(uid, START)?)).unwrap();
    assert_eq!(load(&store, "web"), history);
}

#[test]
fn what_comes_while_a_pod_is_being_packed_is_kept() {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(directory.path(), Limits::HUB).unwrap();
    let history = play(&store, "tini-stops-cleanly", "web");
    let late = Observation::of_pod(START, history.uid().clone(), Fact::Adopted);
    store.pack(LATER, |_| store.append(std::slice::from_ref(&late)).unwrap()).unwrap();
    assert_eq!(load(&store, "web").observations().len(), history.observations().len() + 1);
}

#[test]
fn what_is_packed_during_a_review_is_kept() {
    let store = Store::in_memory().unwrap();
    add_old(&store, "old");
    let uid = PodUid::new("old");
    store.transaction(|writes| writes.schedule(&writes.entry(&uid, START)?, START)).unwrap();
    let mut review = store.take_due(START, 1, LATER).unwrap().remove(0);
    let late = Observation::of_pod(START, uid, Fact::Created);
    store.append(std::slice::from_ref(&late)).unwrap();
    store.pack(LATER, only_specs).unwrap();
    review.is_amended = true;
    store.conclude([(&review, &review.pod.history.outline(START))].into_iter()).unwrap();
    assert!(load(&store, "old").contains(&late) && store.next_review().unwrap() == Some(START));
}

#[test]
fn a_damaged_pack_becomes_a_gap_of_its_own_pod() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(&directory);
    ["a", "b"].into_iter().for_each(|name| add_old(&store, name));
    store.pack(LATER, only_specs).unwrap();
    let sound = load(&store, "b");
    let sql = "UPDATE packs SET body = CAST(substr(body, 1, length(body) - 4) || 'oops' AS BLOB) WHERE id = 1";
    rusqlite::Connection::open(file(&directory)).unwrap().execute_batch(sql).unwrap();
    assert!(matches!(load(&store, "a").observations(), [Observation { fact: Fact::Gap(_), .. }]));
    assert_eq!((load(&store, "b"), store.health().faults), (sound, 1));
}
