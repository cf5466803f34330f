//! Which failed call is blamed for an exit or a wait, each beside its red herrings.

use podvitals_analysis::Analyze;
use podvitals_model::CauseCode::*;
use podvitals_model::Code::ExitedWithError;
use podvitals_model::observation::Call::*;
use podvitals_model::observation::*;
use podvitals_model::*;

use crate::recorder::*;
use crate::story::*;

const PYTHON_FILE: &str = "Traceback (most recent call last):\n  File \"/app/main.py\", line 3, in <module>\n    \
    open(path)\nFileNotFoundError: [Errno 2] No such file or directory: '/etc/app/app.yaml'";
const PYTHON_UNSET: &str = "Traceback (most recent call last):\n  File \"<frozen os>\", line 714, in __getitem__\n\
    KeyError: 'DB_CONNECTION'";
const NODE_REFUSED: &str = "Error: connect ECONNREFUSED 10.0.0.7:5432\n    at TCPConnectWrap.afterConnect \
    (node:net:1555:16) {\n  errno: -111,\n  port: 5432\n}\n\nNode.js v20.11.0";
const JAVA_HOST: &str = "Exception in thread \"main\" java.lang.IllegalStateException: no pool\n\tat Main.main(Main.java:9)\n\
    Caused by: java.net.UnknownHostException: db.shop\n\tat java.base/java.net.Socket.connect(Socket.java:751)\n\t... 1 more";
const GO_DENIED: &str = "panic: open /data/wal: permission denied\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:12 +0x5d\n\
    exit status 2";
const GO_INDEX: &str = "open /data/wal: permission denied\npanic: runtime error: index out of range [3] with length 3\n\n\
    goroutine 1 [running]:\nmain.main()\n\t/src/main.go:12 +0x5d";
const NGINX_ROOT: &str = "2026/01/05 10:00:00 [emerg] 1#1: mkdir() \"/var/cache/nginx/client_temp\" failed (30: \
     Read-only file system)\nnginx: [emerg] mkdir() \"/var/cache/nginx/client_temp\" failed (30: Read-only file \
     system)";

fn cause(code: u8, calls: &[FailedCall], log: &str) -> Option<CauseCode> {
    exited(with_volumes(), code, calls, log).cause_of(ExitedWithError)
}

fn refused() -> FailedCall {
    failed(Connect, Errno::CONNREFUSED, "10.0.0.7:5432")
}

/// It failed 10 s before the exit, and the program did much more.
fn long_ago(call: FailedCall) -> FailedCall {
    FailedCall { work_after: Some(40), ..repeated(call, 1, END - 10.0, END - 10.0) }
}

#[test]
fn the_final_message_bears_out_a_failure_that_timing_alone_would_not() {
    let cases = [
        (failed(Open, Errno::NOENT, "/etc/app/app.yaml"), PYTHON_FILE, MissingFile),
        (refused(), NODE_REFUSED, ConnectionRefused),
        (failed(Resolve, Errno::NOENT, "db.shop"), JAVA_HOST, NameNotFound),
        (failed(Create, Errno::ACCES, "/data/wal"), GO_DENIED, PermissionDenied),
        (failed(Create, Errno::ROFS, "/var/cache/nginx/client_temp"), NGINX_ROOT, ReadOnlyFilesystem),
        (failed(Stat, Errno::NOENT, "/bin/migrate"), "sh: migrate: not found", MissingProgram),
        (
            failed(Connect, Errno::TIMEDOUT, "10.0.0.7:6379"),
            "dial tcp 10.0.0.7:6379: i/o timeout\nINFO shutting down",
            ConnectionTimedOut,
        ),
        (
            failed(Create, Errno::ACCES, "/.cache"),
            "PermissionError: [Errno 13] Permission denied: '/.cache'",
            PermissionDenied,
        ),
    ];
    for (call, log, expected) in cases {
        let calls = [long_ago(call), failed(Connect, Errno::CONNREFUSED, "127.0.0.1:4317")];
        let cause = exited(with_volumes(), 1, &calls, log).finding(ExitedWithError).unwrap().cause.expect(log);
        assert_eq!((cause.code, cause.confidence), (expected, Confidence::Observed), "{log}");
        assert!(!cause.summary.contains("4317"), "{}", cause.summary);
        assert_eq!(self::cause(1, &calls[..1], ""), None, "{log}");
    }
}

#[test]
fn a_log_that_gives_another_reason_spares_the_last_failure() {
    let optional = || failed(Open, Errno::NOENT, "/etc/app/app.yaml");
    let cases = [
        (refused(), PYTHON_UNSET),
        (refused(), "WARN 10.0.0.7:5432: connection refused\nFATAL: SITE_ID is not set, exiting"),
        (failed(Create, Errno::ACCES, "/data/wal"), GO_INDEX),
        (failed(Create, Errno::ACCES, "/data/wal"), "ERROR: permission denied for table orders"),
        (failed(Create, Errno::ROFS, "/etc/cache"), "cannot write /etc/cache: Read-only file system, continuing"),
        (optional(), "WARNING: /etc/app/app.yaml not found"),
        (optional(), "error: app.yaml: line 3: bad indentation"),
        (optional(), "open /srv/app.yaml: no such file or directory"),
        (failed(Open, Errno::NOENT, "/app/config"), "missing key in config"),
    ];
    for (call, log) in cases {
        assert_eq!(cause(1, &[call], log), None, "{log}");
    }
    for (ago, work, expected) in [(8.0, 0, None), (2.0, 20, None), (2.0, 0, Some(MissingFile))] {
        let mut pod = Story::running(container("app"), "sh");
        pod.at(END)
            .exit(3)
            .calls(&[FailedCall { work_after: Some(work), ..repeated(optional(), 1, END - ago, END - ago) }]);
        pod.log(END - ago, "cat: can't open '/etc/app/app.yaml': No such file or directory");
        assert_eq!(pod.cause_of(ExitedWithError), expected);
    }
}

#[test]
fn a_silent_program_dies_of_its_last_act_if_that_is_seldom_harmless() {
    let named = |syscall: &str, call| FailedCall { syscall: Some(syscall.into()), ..call };
    let cases = [
        (refused(), ConnectionRefused),
        (repeated(failed(Connect, Errno::TIMEDOUT, "10.0.0.7:80"), 1, END - 5.0, END - 5.0), ConnectionTimedOut),
        (failed(Connect, Errno::HOSTUNREACH, "10.0.0.7:80"), PeerUnreachable),
        (repeated(failed(Resolve, Errno::TIMEDOUT, "db"), 2, END - 10.0, END - 5.0), DnsUnanswered),
        (repeated(failed(Bind, Errno::ADDRINUSE, "0.0.0.0:8080"), 5, END - 2.5, END - 0.5), PortInUse),
        (failed(Bind, Errno::ADDRNOTAVAIL, "10.9.9.9:8080"), AddressNotAvailable),
        (failed(Write, Errno::NOSPC, "/data/lock"), NoSpace),
        (failed(Open, Errno::MFILE, "/tmp/part"), TooManyOpenFiles),
        (named("inotify_init1", failed(Other, Errno::MFILE, "")), InotifyLimit),
        (named("inotify_add_watch", failed(Other, Errno::NOSPC, "")), InotifyLimit),
        (failed(Fork, Errno::AGAIN, ""), PidLimit),
        (failed(Open, Errno::NOENT, "/conf/app.yaml"), MissingFile),
    ];
    for (call, expected) in cases {
        assert_eq!(cause(1, std::slice::from_ref(&call), ""), Some(expected));
        assert_eq!(cause(1, &[FailedCall { work_after: Some(3), ..call.clone() }], ""), None, "{expected}");
        assert_eq!(cause(1, &[FailedCall { is_usual: true, ..call.clone() }], ""), None, "{expected}");
        assert_eq!(cause(1, &[FailedCall { role: Role::ExecSession, ..call }], ""), None, "{expected}");
    }
}

#[test]
fn harmless_failures_are_not_blamed() {
    let herrings = [
        failed(Open, Errno::NOENT, "/etc/app/override.conf"),
        failed(Open, Errno::NOENT, "/configs/app.yaml"),
        failed(Stat, Errno::ACCES, "/root/.profile"),
        failed(Create, Errno::ROFS, "/app/__pycache__/main.pyc"),
        failed(Create, Errno::ROFS, "/tmp/hsperfdata_app"),
        failed(Bind, Errno::ADDRNOTAVAIL, "[::1]:0"),
        failed(Connect, Errno::TIMEDOUT, "10.0.0.7:80"),
        failed(Stat, Errno::NOENT, "/bin/tput"),
        FailedCall { syscall: Some("ioctl".into()), ..failed(Other, Errno::PERM, "") },
        repeated(refused(), 1, END - 8.0, END - 8.0),
        repeated(refused(), 9, 2.8, END - 1.2),
        FailedCall { work_after: None, has_recovered: true, ..refused() },
    ];
    for call in herrings {
        assert_eq!(cause(1, std::slice::from_ref(&call), ""), None, "{call:?}");
    }
    assert_eq!(cause(1, &[repeated(refused(), 9, 3.9, END - 0.1)], ""), Some(ConnectionRefused));
    assert_eq!(
        cause(1, &[refused(), failed(Connect, Errno::NETUNREACH, "[fd00::7]:5432")], ""),
        Some(ConnectionRefused)
    );

    let just_asked = [failed(Resolve, Errno::TIMEDOUT, "db")];
    assert_eq!(cause(1, &just_asked, ""), None);
    assert_eq!(cause(1, &just_asked, "lookup db on [::1]:53: read: connection refused"), Some(DnsUnanswered));

    let finding = exited(with_volumes(), 1, &[refused()], PYTHON_UNSET).finding(ExitedWithError).unwrap();
    assert!(finding.evidence.concat().contains("5432") && !(finding.summary + &finding.fix).contains("5432"));
}

#[test]
fn exit_127_names_the_command_or_the_library() {
    let summary = |call| exited(with_volumes(), 127, &[call], "").finding(ExitedWithError).unwrap().summary;
    assert_eq!(
        summary(failed(Stat, Errno::NOENT, "/bin/migrate")),
        "app exited 127 after 19.0s: the command migrate was not found"
    );
    assert!(
        summary(failed(Open, Errno::NOENT, "/usr/lib/libpq.so.5")).ends_with("the library libpq.so.5 was not found")
    );
    assert!(summary(failed(Open, Errno::NOENT, "/etc/profile")).contains("by itself"));
}

#[test]
fn the_log_alone_gives_a_few_causes() {
    let by_log = |spec, log| {
        let mut pod = Story::new(spec);
        pod.at(1.0).start("app", "server").at(END).exit(1).trace(Fact::FailedCalls(Box::default())).log(END, log);
        pod
    };
    let port = "ValueError: invalid literal for int() with base 10: 'tcp://10.96.0.7:6379'";
    let cases = [
        ("write /data/wal: no space left on device", Some(NoSpace)),
        ("inotify_add_watch: no space left on device", None),
        ("accept: too many open files\nfatal: bad checksum", None),
        (port, Some(ServiceVariable)),
        ("invalid reply from tcp://10.96.0.7:6379: connection refused", None),
    ];
    for (log, expected) in cases {
        assert_eq!(by_log(with_volumes(), log).cause_of(ExitedWithError), expected, "{log}");
    }
    let unlinked = by_log(PodSpec { no_service_links: true, ..with_volumes() }, port);
    assert_eq!(unlinked.cause_of(ExitedWithError), None);
    assert!(unlinked.words(ExitedWithError).contains("only its connections were traced"));
    // Calls were watched and none failed, so it passes on a server's error.
    assert_eq!(cause(1, &[], "ERROR: could not extend file: No space left on device"), None);
}

#[test]
fn a_finding_says_what_could_not_be_seen() {
    let mut pod = exited(with_volumes(), 1, &[], "");
    assert!(pod.words(ExitedWithError).contains("wrote nothing") && !pod.words(ExitedWithError).contains("unseen"));
    pod.see(Fact::Gap(Gap { collector: Some(Collector::Dns), ..Gap::new(time(0.0), None, GapReason::NoProbe) }));
    assert!(pod.words(ExitedWithError).contains("failed DNS lookups were not recorded"));
    assert!(
        exited(with_volumes(), 1, &[], "bad schema")
            .remove()
            .words(ExitedWithError)
            .contains("kept its last lines, and shows them to users who may get pods/log")
    );
}

#[test]
fn only_a_fault_that_the_runtime_died_of_is_named() {
    let faulted = |seconds, died_in_handler, on_own_stack| {
        let mut pod = Story::running(container("app"), "server");
        let fault = observation::CaughtFault {
            process: pod.init(),
            signal: Signal::SEGV,
            address: 8,
            died_in_handler,
            on_own_stack,
        };
        pod.at(seconds).trace(Fact::Fault(Box::new(fault))).at(END);
        pod
    };
    assert!(faulted(19.9, false, true).exit(2).words(ExitedWithError).contains("SIGSEGV from a null pointer"));
    assert_eq!(faulted(17.0, true, false).die(Signal::ABRT).cause_of(Code::Crashed), Some(CauseCode::CaughtFault));
    assert_eq!(faulted(19.9, false, false).exit(2).cause_of(ExitedWithError), None);
    assert_eq!(faulted(19.9, false, true).exit(1).cause_of(ExitedWithError), None);
    assert_eq!(faulted(16.0, false, true).exit(2).cause_of(ExitedWithError), None);
    assert_eq!(faulted(19.9, false, true).exit(2).log(END, GO_INDEX).cause_of(ExitedWithError), None);
}

#[test]
fn a_seccomp_kill_names_the_call() {
    let call = FailedCall { syscall: Some("unshare".into()), ..failed(Other, Errno::NOSYS, "") };
    let died = |signal| {
        Story::running(container("app"), "server")
            .at(END)
            .die(signal)
            .calls(std::slice::from_ref(&call))
            .finding(Code::Crashed)
            .unwrap()
    };
    assert!(died(Signal::SYS).cause.unwrap().summary.contains("unshare"));
    assert_eq!(died(Signal::SEGV).cause, None);
}

#[test]
fn a_worker_and_a_hook_die_of_their_own_calls() {
    let workers = |is_its_own: bool| {
        let mut pod = Story::running(container("app"), "supervisord");
        let mut pid = 0;
        for seconds in [10.0, 15.0, END] {
            let worker = pod.at(seconds - 1.0).child("worker");
            pod.at(seconds).ends(&worker, WaitStatus::Exited(1));
            pid = if is_its_own { worker.pid } else { 7 };
        }
        pod.at(22.0).calls(&[FailedCall { pid, role: Role::Child, ..refused() }]).cause_of(Code::WorkerCrashing)
    };
    assert_eq!([workers(true), workers(false)], [Some(ConnectionRefused), None]);

    let hook = |role| {
        let mut pod = Story::new(spec([ContainerSpec { post_start: Some(exec(1)), ..container("app") }]));
        let hook = pod.at(19.0).start("app", "server").session(1);
        pod.at(END).session_ends(&hook, 1, WaitStatus::Exited(1)).stop_signal(SignalResult::Caught).exit(0);
        pod.calls(&[FailedCall { role, ..refused() }]).cause_of(Code::PoststartFailed)
    };
    assert_eq!([hook(Role::ExecChild), hook(Role::Init)], [Some(ConnectionRefused), None]);
}

#[test]
fn a_wait_is_blamed_on_the_one_failure_that_it_keeps_repeating() {
    let waiting = |calls: &[FailedCall]| {
        let mut pod =
            Story::new(spec([ContainerSpec { kind: ContainerKind::Init, ..container("wait") }, container("app")]));
        pod.at(1.0).start("wait", "sh").at(40.0).calls(calls);
        pod
    };
    let polled = |call| repeated(call, 13, 2.0, 38.0);
    let (db, file) = (polled(refused()), polled(failed(Stat, Errno::NOENT, "/work/done")));
    let cases = [
        (vec![db.clone()], Some(ConnectionRefused)),
        (vec![db.clone(), file.clone()], Some(ConnectionRefused)),
        (vec![file.clone()], Some(MissingFile)),
        (vec![FailedCall { work_after: Some(90), ..file }], None),
        (vec![db.clone(), polled(failed(Connect, Errno::CONNREFUSED, "10.0.0.8:6379"))], None),
        (vec![repeated(refused(), 5, 2.0, 6.0)], None),
    ];
    for (calls, expected) in cases {
        assert_eq!(waiting(&calls).cause_of(Code::InitBlocked), expected, "{calls:?}");
    }
    let db = [db];
    assert_eq!(waiting(&db).at(45.0).exit(0).calls(&[]).cause_of(Code::InitBlocked), Some(ConnectionRefused));
    assert_eq!(waiting(&db).at(45.0).exit(0).calls(&db).cause_of(Code::InitBlocked), None);
}

#[test]
fn a_crash_loop_has_the_cause_of_its_last_run_and_compaction_keeps_the_others() {
    let mut pod = Story::new(with_volumes());
    for attempt in 0..60 {
        let end = f64::from(attempt) * 30.0 + 2.0;
        let call = if attempt % 2 == 0 { refused() } else { failed(Write, Errno::NOSPC, "/ram/lock") };
        pod.at(end - 1.0).start("app", "server").at(end).exit(1).calls(&[repeated(call, 1, end - 0.1, end - 0.1)]);
    }
    let (looping, last) = (pod.finding(Code::CrashLoop).unwrap(), pod.finding(ExitedWithError).unwrap());
    assert!(last.patch.is_some());
    assert_eq!((looping.cause, looping.fix, looping.patch), (last.cause, last.fix, last.patch));

    assert!(pod.history.compact());
    let mut deaths = pod.timeline().findings;
    deaths.retain(|finding| finding.code == ExitedWithError);
    assert!(deaths.len() < 60);
    for code in [ConnectionRefused, NoSpace] {
        let with_it = deaths.iter().filter(|finding| finding.cause.as_ref().is_some_and(|cause| cause.code == code));
        assert_eq!(with_it.map(|finding| finding.count).sum::<u32>(), 30);
    }
}

#[test]
fn last_words_are_only_in_the_answer_that_asks_for_them() {
    let log = "hush: invalid port 'tcp://10.96.0.7:6379'";
    for (message, expected) in [(log, vec![log]), ("hush again", vec![log, "hush again"])] {
        let mut pod = exited(with_volumes(), 1, &[], log);
        pod.said(WordsSource::TerminationMessage, None, message);
        let (plain, mut full) = (pod.history.timeline(time(60.0)), pod.history.timeline_with_last_words(time(60.0)));
        let json = serde_json::to_string(&plain).unwrap();
        assert!(json.contains("service_variable") && !json.contains("hush") && !json.contains("10.96"), "{json}");
        assert_eq!(std::mem::take(&mut full.findings[0].last_words), expected);
        assert_eq!(full, plain);
    }
}

#[test]
fn a_path_cannot_steer_a_terminal() {
    let words =
        exited(with_volumes(), 1, &[failed(Create, Errno::ROFS, "/a\x1b[2J\r/\u{202e}b")], "").words(ExitedWithError);
    assert!(words.contains(r"/a\u{1b}[2J\r/") && !words.contains(['\x1b', '\r', '\u{202e}']), "{words}");
}
