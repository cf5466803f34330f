//! A file of each format, as the code of its time wrote it.

use podvitals_analysis::Analyze;
use podvitals_model::figures::Figures;
use podvitals_model::{Code, recording};
use podvitals_store::{FORMAT, Position, Query, Row, Transaction};
use serde_json::Value;
use tempfile::TempDir;

use super::*;

/// The scenarios whose recordings are in each, with the finding that each must give.
const PODS: [(&str, Code); 8] = [
    ("pid1-no-handler", Code::StopSignalIgnored),
    ("oom-at-limit", Code::OomLimit),
    ("throttled", Code::CpuThrottled),
    ("liveness-kills", Code::LivenessFailed),
    ("exit-before-drain", Code::ExitBeforeDrain),
    ("image-missing", Code::ImagePullFailed),
    ("unschedulable", Code::Unschedulable),
    ("quota-refuses", Code::QuotaExceeded),
];

fn fixture(format: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-{format}.db"))
}

fn copy_of(format: u32) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    fs::copy(fixture(format), file(&directory)).unwrap();
    directory
}

/// Whether `new` says all that `old` does.
fn covers(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(name, old)| covers(&new[name], old)),
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(a, b)| covers(a, b))
        }
        _ => new == old,
    }
}

#[test]
fn every_format_is_read_in_full_and_gives_its_answers() {
    for directory in (1..=FORMAT).map(copy_of) {
        let store = open(&directory);
        for line in store.read_after(Position::default(), usize::MAX).unwrap().1.lines() {
            let read = serde_json::to_value(serde_json::from_str::<Observation>(line).expect(line)).unwrap();
            assert!(covers(&read, &serde_json::from_str(line).unwrap()), "{line}\nis read as\n{read}");
        }
        let written = store.last_heartbeat().unwrap().unwrap();
        for (_, code) in PODS {
            let (uid, _) = store.find(&Query { finding: Some(code), ..Query::default() }, 1).unwrap().remove(0);
            let findings = store.load(&uid).unwrap().unwrap().timeline(written).findings;
            assert!(findings.iter().any(|finding| finding.code == code), "{code}");
        }
        add(&store, "new", State::Running, 0);
        assert_eq!((store.received("node1", 0).unwrap(), store.health().faults), (PODS.len() as i64, 0));
    }
}

#[test]
fn an_observation_still_lands_on_the_row_that_an_earlier_release_gave_it() {
    for directory in (1..=FORMAT).map(copy_of) {
        let store = open(&directory);
        let (_, lines, end) = store.read_after(Position::default(), usize::MAX).unwrap();
        let totals = lines.lines().map(|line| serde_json::from_str::<Observation>(line).unwrap());
        let totals = totals.filter(|observation| matches!(observation.fact, Fact::Totals(_)));
        let later: Vec<_> = totals.map(|old| Observation { time: old.time + Span::secs(1), ..old }).collect();
        store.append(&later).unwrap();
        let rows_after = |position| store.read_after(position, usize::MAX).unwrap().1.lines().count();
        assert!(!later.is_empty());
        assert_eq!((rows_after(Position::default()), rows_after(end)), (lines.lines().count(), later.len()));
    }
}

#[test]
fn no_pod_of_a_format_that_kept_all_is_ever_reduced() {
    for directory in [1, 2].map(copy_of) {
        // As if they had all ended well.
        let sql = "UPDATE pods SET worth = 0, severity = NULL, due = NULL";
        rusqlite::Connection::open(file(&directory)).unwrap().execute_batch(sql).unwrap();
        let store = open(&directory);
        let before = histories(&store);
        store.pack(LATER, |history| history.retain(|_| false)).unwrap();
        assert!(before.len() >= PODS.len() && before.iter().all(|history| !history.observations().is_empty()));
        assert_eq!((histories(&store), rows(&store)), (before, 0));
    }
}

#[test]
fn every_format_is_migrated_to_the_tables_of_a_new_store() {
    let columns = |directory: TempDir| {
        drop(open(&directory));
        let sql =
            "SELECT group_concat(concat_ws(' ', s.name, t.name, t.type, i.name), ', ' ORDER BY s.name, t.cid, i.seqno)
                   FROM sqlite_schema s LEFT JOIN pragma_table_info(s.name) t
                   LEFT JOIN pragma_index_info(s.name) i ON s.type = 'index'";
        rusqlite::Connection::open(file(&directory)).unwrap().query_row(sql, [], |row| row.get::<_, String>(0)).unwrap()
    };
    for format in 1..=FORMAT {
        assert_eq!(columns(copy_of(format)), columns(tempfile::tempdir().unwrap()), "format {format}");
    }
}

#[test]
fn pods_of_format_1_lack_their_figures_until_they_are_given_them() {
    let directory = copy_of(1);
    let store = open(&directory);
    let lacking =
        || store.namespaces().unwrap().into_iter().flat_map(|it| store.without_figures(&it, None, 9).unwrap());
    let figures: Vec<_> = lacking().map(|uid| (uid, Figures::default())).collect();
    assert!(figures.len() >= PODS.len());
    store.add_figures(&figures).unwrap();
    assert_eq!(lacking().count(), 0);
}

#[test]
fn the_figures_of_every_later_format_are_read() {
    for directory in (2..=FORMAT).map(copy_of) {
        let (store, mut codes) = (open(&directory), Vec::new());
        for namespace in store.namespaces().unwrap() {
            let mut workload = String::new();
            while let Some(next) = store.next_workload(&namespace, &workload).unwrap() {
                let add = |codes: &mut Vec<Code>, _, pod: &Figures| codes.extend(pod.troubles().map(|it| it.kind.0));
                let kinds = store.fold_figures((&namespace, &next), &Query::default(), Vec::new, add).unwrap();
                codes.extend(kinds.into_iter().flat_map(|(_, codes)| codes));
                workload = next;
            }
        }
        assert!([Code::OomLimit, Code::Unschedulable, Code::QuotaExceeded].iter().all(|code| codes.contains(code)));
    }
}

#[test]
#[ignore = "writes the fixture of a new format"]
fn write_fixture() {
    let directory = tempfile::tempdir().unwrap();
    let store = open(&directory);
    for ((scenario, _), sequence) in PODS.into_iter().zip(0..) {
        if sequence == 4 {
            // So that it has both packs and rows.
            store.pack(LATER, |_| {}).unwrap();
        }
        let text = recording_text(scenario);
        let recording = recording::read(&text).unwrap();
        let now = recording.as_of;
        let receive = |writes: &Transaction| {
            for body in text.lines().skip(1) {
                let observation: Observation = serde_json::from_str(body)?;
                let pod = writes.entry(&observation.pod, observation.time)?;
                writes.set_owner(&pod, "node1")?;
                writes.append_shipped(&pod, &Row::new(observation.time, Some(&observation), body))?;
            }
            writes.set_received("node1", Position { epoch: 0, sequence: sequence + 1 }, now)
        };
        store.transaction(receive).unwrap();
        recording.pods.iter().for_each(|history| store.save(history, &history.outline(now)).unwrap());
        store.heartbeat(store.last_heartbeat().unwrap().map_or(now, |last| last.max(now))).unwrap();
    }
    drop(store);
    assert!(!fixture(FORMAT).exists(), "a fixture is never rewritten");
    fs::copy(file(&directory), fixture(FORMAT)).unwrap();
}
