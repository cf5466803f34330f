use super::*;

const TIME: &str = "2026-01-01T01:00:00.5+01:00";

fn spec() -> PodSpec {
    PodSpec { namespace: "shop".into(), name: "web".into(), ..PodSpec::default() }
}

fn records(records: &[&str]) -> Vec<u8> {
    records.iter().flat_map(|record| format!("{TIME} {record}\n").into_bytes()).collect()
}

fn node(files: &[(&str, &[u8])]) -> (tempfile::TempDir, PathBuf) {
    let root = tempfile::tempdir().unwrap();
    let directory = root.path().join("shop_web_u1/app");
    fs::create_dir_all(&directory).unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(directory.join(name), bytes).unwrap());
    (root, directory)
}

fn read(files: &[(&str, &[u8])]) -> Option<LastWords> {
    Logs::at(node(files).0.path()).read(&PodUid::new("u1"), &spec(), "app", 1)
}

#[test]
fn parts_of_lines_are_joined_by_stream_and_then_masked() {
    let mut log = records(&["stderr P pass", "stdout F   ready", "stdout F", "stderr F word=hunter2"]);
    log.extend([TIME.as_bytes(), b" stderr P bye \xff"].concat());
    let words = read(&[("1.log", &log), ("0.log", &records(&["stdout F earlier"]))]).unwrap();
    assert_eq!(words.lines, ["  ready", "", "password=***", "bye \u{fffd}"]);
    assert_eq!(words.written, "2026-01-01T00:00:00.5Z".parse().ok());
}

#[test]
fn a_silent_run_differs_from_one_whose_log_cannot_be_read() {
    assert_eq!(read(&[("1.log", b"")]).unwrap().lines, [""; 0]);
    assert_eq!(read(&[("0.log", b"")]), None);
    assert_eq!(read(&[("1.log", br#"{"log":"in another format"}"#)]), None);
}

#[test]
fn a_log_that_was_just_rotated_is_read_too() {
    let (old, rotated) = (records(&["stdout F old"]), records(&["stdout F one", "stdout P t"]));
    let mut files = vec![("1.log.20260101-000000", &old[..]), ("1.log.20260102-000000", &rotated)];
    files.extend([("1.log.20260103-000000.gz", &old[..]), ("11.log.20260104-000000", &old)]);
    assert_eq!(read(&files).unwrap().lines, ["one", "t"]);
    let current = records(&["stdout F wo"]);
    files.push(("1.log", &current));
    assert_eq!(read(&files).unwrap().lines, ["one", "two"]);
}

#[test]
fn a_line_whose_start_was_not_read_is_left_out() {
    let part = format!("stdout P {}", "x".repeat(16 * 1024));
    let log = [&["stdout P password="], &[part.as_str(); 9][..], &["stdout F hunter2", "stderr F bye"]].concat();
    assert_eq!(read(&[("1.log", &records(&log))]).unwrap().lines, ["…", "bye"]);
}

#[test]
fn only_a_regular_file_of_the_container_is_read() {
    let (root, directory) = node(&[("0.log", &records(&["stdout F hello"]))]);
    std::os::unix::fs::symlink("0.log", directory.join("1.log")).unwrap();
    fs::create_dir(directory.join("2.log")).unwrap();
    let read = |container, attempt| Logs::at(root.path()).read(&PodUid::new("u1"), &spec(), container, attempt);
    assert!(read("app", 0).is_some());
    assert_eq!([read("app", 1), read("app", 2), read("../shop_web_u1/app", 0), read("app/", 0)], [const { None }; 4]);
}

#[test]
fn the_flag_and_the_annotation_turn_it_off() {
    let (root, _) = node(&[("0.log", b"")]);
    let logs = Logs::at(root.path());
    for (value, is_allowed) in [("true", true), ("false", false), (" Off", false), ("NO", false), ("0", false)] {
        let spec = PodSpec { settings: [("last-words".into(), value.into())].into(), ..spec() };
        assert_eq!(logs.allows(&spec), is_allowed, "{value}");
        assert_eq!(logs.read(&PodUid::new("u1"), &spec, "app", 0).is_some(), is_allowed, "{value}");
    }
    assert!(!Logs { no_last_words: true, ..logs }.allows(&spec()));
}
