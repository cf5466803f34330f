use podvitals_store::{Error, FORMAT, Position, Query};
use tempfile::TempDir;

use super::*;

const PAGE: usize = 4096;

/// A closed store with a running pod, and then 20 finished ones.
fn used() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    let store = open(&directory);
    add(&store, "running", State::Running, 0);
    (0..20).for_each(|n| add(&store, &format!("pod-{n}"), State::Healthy, n));
    directory
}

fn execute(directory: &TempDir, sql: &str) {
    rusqlite::Connection::open(file(directory)).unwrap().execute_batch(sql).unwrap();
}

fn damaged(directory: &TempDir) -> PathBuf {
    directory.path().join("podvitals.damaged")
}

#[test]
fn history_and_heartbeat_survive_a_restart_and_no_sequence_is_used_again() {
    let directory = used();
    let before_power_cut = fs::read(file(&directory)).unwrap();
    let store = open(&directory);
    store.heartbeat(START).unwrap();
    drop(store);
    let store = open(&directory);
    assert_eq!((store.last_heartbeat().unwrap(), has(&store, "pod-0")), (Some(START), true));
    assert_eq!(store.unfinished().unwrap(), [PodUid::new("running")]);
    let (_, _, end) = store.read_after(Position::default(), usize::MAX).unwrap();
    drop(store);

    // The hub was sent some more, which the disk then lost.
    let shipped = Position { sequence: end.sequence + 1000, ..end };
    fs::write(file(&directory), before_power_cut).unwrap();
    let store = open(&directory);
    add(&store, "later", State::Running, 99);
    assert!(store.read_after(shipped, usize::MAX).unwrap().1.contains("later"));
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let directory = used();
    execute(&directory, &format!("PRAGMA user_version = {}", FORMAT + 1));
    let before = fs::read(file(&directory)).unwrap();
    let error = Store::open(directory.path(), Limits::AGENT).err().unwrap();
    assert!(matches!(error, Error::Newer { format, .. } if format == FORMAT + 1), "{error}");
    assert!(fs::read(file(&directory)).unwrap() == before && !damaged(&directory).exists());
}

#[test]
fn a_file_that_is_no_store_is_set_aside_until_its_retention_ends() {
    let ruins: [fn(&TempDir); 6] = [
        |directory| fs::write(file(directory), "not a database\n".repeat(500)).unwrap(),
        |directory| fs::File::options().write(true).open(file(directory)).unwrap().set_len(5000).unwrap(),
        |directory| execute(directory, "DROP TABLE meta"),
        |directory| execute(directory, "DROP INDEX pods_by_name"),
        |directory| execute(directory, "ALTER TABLE shippers RENAME COLUMN heard TO seen"),
        |directory| execute(directory, "PRAGMA user_version = -1"),
    ];
    for (case, ruin) in ruins.into_iter().enumerate() {
        let directory = used();
        ruin(&directory);
        let store = open(&directory);
        add(&store, "new", State::Healthy, 0);
        assert_eq!((store.health().durable, store.health().faults, has(&store, "new")), (true, 1, true), "{case}");

        let now = Time::from(std::time::SystemTime::now());
        store.maintain(now).unwrap();
        assert!(damaged(&directory).exists(), "{case}");
        store.maintain(now + Limits::AGENT.age + Span::secs(60)).unwrap();
        assert!(!damaged(&directory).exists(), "{case}");
    }
}

#[test]
fn whichever_page_is_damaged_the_store_goes_on_and_mostly_keeps_its_running_pod() {
    let original = used();
    let sound = fs::read(file(&original)).unwrap();
    let (mut noticed, mut rescued) = (0, 0);
    for page in 0..sound.len() / PAGE {
        let (directory, mut bytes) = (tempfile::tempdir().unwrap(), sound.clone());
        bytes[page * PAGE..][..PAGE].fill(0xa5);
        fs::write(file(&directory), bytes).unwrap();

        let store = open(&directory);
        store.read_after(Position::default(), usize::MAX).unwrap();
        store.find(&Query::default(), 100).unwrap();
        store.maintain(START + Span::secs(10 * 86_400)).unwrap();
        add(&store, "new", State::Running, 0);
        assert!(has(&store, "new") && store.health().durable, "page {page}");
        assert_eq!(damaged(&directory).exists(), store.health().faults > 0, "page {page}");
        noticed += store.health().faults;
        rescued += u64::from(store.health().faults > 0 && has(&store, "running"));
    }
    assert!(noticed > 20 && rescued > noticed / 2, "{rescued} of {noticed}");
}

#[test]
fn a_directory_that_cannot_be_made_leaves_a_store_in_memory() {
    let directory = used();
    let store = open(file(&directory).join("below-a-file"));
    add(&store, "new", State::Running, 0);
    assert_eq!((store.health().durable, store.health().faults, has(&store, "new")), (false, 1, true));
}
