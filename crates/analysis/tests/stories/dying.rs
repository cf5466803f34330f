use podvitals_model::observation::SignalResult::{Awaited, Caught, Default as Fatal, Dropped};
use podvitals_model::observation::*;
use podvitals_model::*;

use crate::story::*;

fn limited() -> ContainerSpec {
    ContainerSpec { resources: Resources { memory_limit: Some(64 * MIB), ..Resources::default() }, ..container("app") }
}

#[test]
fn a_crash_under_an_init_is_a_crash_and_a_scripts_child_is_its_own_business() {
    for (exit, alarms) in [(139, vec![Code::Crashed]), (0, vec![]), (1, vec![Code::ExitedWithError])] {
        let mut pod = Story::running(container("app"), "tini");
        let child = pod.child("worker");
        assert_eq!(pod.at(50.0).ends(&child, WaitStatus::Signaled(Signal::SEGV)).exit(exit).alarms(), alarms);
    }
}

#[test]
fn an_abort_as_pid_1_is_called_an_abort() {
    let mut pod = Story::running(container("app"), "java");
    let (target, origin, handles) = (pod.init(), Origin::Container, SignalSet(0));
    let (sender, sender_pid) = (target.name.clone(), target.pid);
    let abort = SignalSent { signal: Signal::ABRT, target, origin, sender, sender_pid, result: Dropped, handles };
    let words = pod.at(50.0).trace(Fact::Signal(Box::new(abort))).die(Signal::SEGV).words(Code::Crashed);
    assert!(words.starts_with("java in app aborted"), "{words}");
}

#[test]
fn a_killer_is_named_through_an_init() {
    let mut pod = Story::running(container("app"), "tini");
    let child = pod.child("worker");
    let init = pod.init();
    pod.at(50.0).send((Origin::Host, "earlyoom"), Signal::TERM, &init, Awaited);
    pod.send((Origin::Container, "tini"), Signal::TERM, &child, Fatal);
    pod.ends(&child, WaitStatus::Signaled(Signal::TERM)).exit(143);
    assert!(pod.words(Code::KilledByProcess).starts_with("app was ended by SIGTERM from earlyoom"));
    assert_eq!(pod.alarms(), [Code::KilledByProcess]);
}

#[test]
fn an_oom_kill_is_filed_under_the_limit_behind_it() {
    let cases = [
        (OomScope::Container, Code::OomLimit, "its 64Mi memory limit"),
        (OomScope::Pod, Code::OomLimit, "its 64Mi memory limit"),
        (OomScope::Parent, Code::OomNode, "that the node's pods share"),
        (OomScope::Node, Code::OomNode, "oom_score_adj 1000"),
    ];
    for (scope, code, words) in cases {
        let mut pod = Story::running(limited(), "sh");
        let hog = pod.child("hog");
        let init = pod.init();
        pod.at(50.0).oom(&hog, scope, 60 * MIB).oom(&init, scope, MIB).die(Signal::KILL);
        assert_eq!(pod.alarms(), [code]);
        assert!(pod.words(code).contains(words) && pod.words(code).contains("hog"), "{}", pod.words(code));
        assert!(pod.first_run("app").reported.unwrap().disagreement.unwrap().contains("missed the OOM kill"));
    }
}

#[test]
fn an_oom_kill_of_a_child_is_fatal_only_if_passed_on() {
    let killed = |scope, exit: Option<u8>| {
        let mut pod = Story::running(limited(), "tini");
        let hog = pod.child("hog");
        pod.at(50.0).oom(&hog, scope, 60 * MIB).ends(&hog, WaitStatus::Signaled(Signal::KILL));
        if let Some(code) = exit {
            let init = pod.init();
            pod.ends(&init, WaitStatus::Exited(code)).report_end(code.into(), "OOMKilled");
        }
        (pod.alarms(), pod.verdict("app").1)
    };
    assert_eq!(killed(OomScope::Container, Some(137)), (vec![Code::OomLimit], Some(Ending::OomKilled)));
    assert_eq!(killed(OomScope::Container, Some(1)), (vec![Code::OomLimit], Some(Ending::OomKilled)));
    assert_eq!(killed(OomScope::Nested, Some(1)), (vec![Code::ExitedWithError], Some(Ending::Exited)));
    assert_eq!(killed(OomScope::Container, Some(0)), (vec![Code::OomChild], Some(Ending::Exited)));
    assert_eq!(killed(OomScope::Container, None), (vec![Code::OomChild], None));
    assert_eq!(killed(OomScope::Nested, None), (vec![], None));
}

#[test]
fn a_memory_volume_is_blamed_only_if_the_processes_were_small() {
    for (anon, code) in [(MIB, Code::OomTmpfs), (60 * MIB, Code::OomLimit)] {
        let cache = MemoryVolume { name: "cache".into(), size_limit: None, mounted_by: vec!["app".into()] };
        let mut pod = Story::new(PodSpec { memory_volumes: vec![cache], ..spec([limited()]) });
        pod.at(1.0).start("app", "server");
        let init = pod.init();
        assert_eq!(pod.oom(&init, OomScope::Pod, anon).die(Signal::KILL).alarms(), [code]);
    }
}

#[test]
fn a_memory_volume_is_not_blamed_for_a_containers_own_limit_if_it_was_measured_empty() {
    for (scope, code) in [(OomScope::Container, Code::OomLimit), (OomScope::Pod, Code::OomTmpfs)] {
        let cache = MemoryVolume { name: "cache".into(), size_limit: None, mounted_by: vec!["app".into()] };
        let mut pod = Story::new(PodSpec { memory_volumes: vec![cache], ..spec([limited()]) });
        pod.at(1.0).start("app", "server");
        let charged = Some(Memory { anon: MIB, file: 60 * MIB, shmem: 0 });
        let kill = OomKill {
            victim: pod.init(),
            scope,
            limit: Some(64 * MIB),
            rss: None,
            charged,
            score_adjust: 0,
            curve: Vec::new(),
        };
        assert_eq!(pod.trace(Fact::Oom(kill.into())).die(Signal::KILL).alarms(), [code]);
    }
}

#[test]
fn workers_that_crash_are_told_from_recycled_ones_and_from_a_scripts_retries() {
    let thrice = |parent: &str, child: &str, status| {
        let mut pod = Story::running(container("app"), parent);
        for at in [10.0, 20.0, 30.0] {
            let worker = pod.at(at).child(child);
            pod.ends(&worker, status);
        }
        pod.at(40.0).alarms()
    };
    assert_eq!(thrice("sh", "worker", WaitStatus::Signaled(Signal::SEGV)), [Code::WorkerCrashing]);
    assert_eq!(thrice("gunicorn", "gunicorn", WaitStatus::Exited(3)), [Code::WorkerCrashing]);
    assert_eq!(thrice("gunicorn", "gunicorn", WaitStatus::Exited(0)), []);
    assert_eq!(thrice("gunicorn", "gunicorn", WaitStatus::Exited(255)), []);
    assert_eq!(thrice("supervisord", "worker", WaitStatus::Exited(255)), [Code::WorkerCrashing]);
    assert_eq!(thrice("sh", "worker", WaitStatus::Exited(1)), []);
    assert_eq!(thrice("supervisord", "worker", WaitStatus::Exited(1)), [Code::WorkerCrashing]);
    assert_eq!(thrice("gunicorn", "grep", WaitStatus::Exited(1)), []);
}

#[test]
fn a_loop_takes_three_short_runs_and_goes_quiet_on_recovery() {
    let mut pod = Story::new(spec([container("app")]));
    pod.at(1.0).start("app", "job").exit(0).at(3.0).start("app", "job").exit(0);
    assert_eq!(pod.alarms(), []);
    pod.at(15.0).start("app", "job").exit(0);
    assert!(pod.words(Code::CrashLoop).contains("about 20s") && pod.words(Code::CrashLoop).contains("as a Job"));
    assert!(pod.finding(Code::CrashLoop).unwrap().active);
    assert!(!pod.at(40.0).start("app", "job").at(400.0).finding(Code::CrashLoop).unwrap().active);
}

#[test]
fn a_failed_execve_is_a_failed_start_although_the_status_says_error() {
    let mut pod = Story::new(spec([container("app")]));
    let helper = pod.at(1.0).start_unseen("app", "server").trace(Fact::Created).process("runc:[2:INIT]", Role::Runtime);
    pod.ends(&helper, WaitStatus::Exited(255)).report_end(255, "Error");
    assert_eq!((pod.alarms(), pod.verdict("app").1), (vec![Code::StartFailed], Some(Ending::StartFailed)));
}

#[test]
fn a_failed_start_blames_the_command_only_if_the_runtime_does() {
    let cases = [
        (r#"exec: "/app/server": no such file or directory"#, " in app: no such file or directory", "`command`"),
        ("open executable: Permission denied: unknown", " in app: Permission denied", "`command`"),
        (
            "namespace path: lstat /proc/0/ns/ipc: no such file or directory: unknown",
            "start app: lstat /proc/0/ns/ipc: no such file or directory",
            "the node's load",
        ),
        ("context deadline exceeded", "start app: context deadline exceeded", "the node's load"),
        (
            "runc create failed: container init was OOM-killed (memory limit too low?): unknown",
            "start app: container init was OOM-killed (memory limit too low?)",
            "limits.memory",
        ),
        (
            r#"init: error mounting "/sandboxes/a" to rootfs at "/b": not a directory: unknown"#,
            r#"start app: error mounting "/sandboxes/a" to rootfs at "/b": not a directory"#,
            "what the runtime's error reports",
        ),
    ];
    for (error, summary, fix) in cases {
        let mut pod = Story::new(spec([container("app")]));
        pod.at(1.0).start_unseen("app", "server").report_end_with(128, "StartError", error);
        let finding = pod.finding(Code::StartFailed).unwrap();
        assert!(finding.summary.ends_with(summary) && finding.fix.contains(fix), "{finding:#?}");
    }
}

#[test]
fn annotations_mute_a_code_or_move_its_threshold() {
    let with = |key: &str, value: &str| {
        let mut pod = Story::new(PodSpec { settings: [(key.into(), value.into())].into(), ..spec([container("app")]) });
        pod.at(1.0).start("app", "sleep").at(60.0).totals(Totals { zombies: 40, ..Totals::default() }).alarms()
    };
    assert_eq!(with("mute", "crashed, zombies"), []);
    assert_eq!(with("threshold.zombies", "50"), []);
    assert_eq!(with("threshold.zombies", "NaN"), [Code::Zombies]);
    assert_eq!(with("mute", "crashed"), [Code::Zombies]);
}

#[test]
fn a_thread_dump_ends_nothing() {
    let dumped = || {
        let mut pod = Story::running(container("app"), "java");
        let init = pod.init();
        pod.at(50.0).send((Origin::ExecSession, "kill"), Signal::QUIT, &init, Caught);
        pod
    };
    assert_eq!(dumped().at(60.0).exit(0).alarms(), []);
    assert_eq!(dumped().at(50.5).delete(30).stop_signal(Caught).exit(143).alarms(), []);
    assert_eq!(dumped().at(50.5).exit(0).alarms(), [Code::KilledByProcess]);
}

#[test]
fn a_request_to_the_program_under_an_init_is_named() {
    let mut pod = Story::running(container("app"), "tini");
    let java = pod.child("java");
    pod.at(50.0).send((Origin::Host, "pkill"), Signal::TERM, &java, Caught);
    pod.at(53.0).ends(&java, WaitStatus::Exited(143)).exit(143);
    assert_eq!(pod.alarms(), [Code::KilledByProcess]);
    assert!(pod.words(Code::KilledByProcess).starts_with("app was ended by SIGTERM from pkill"));
}

#[test]
fn an_init_container_that_runs_again_in_each_new_sandbox_is_no_loop() {
    let mut pod =
        Story::new(spec([ContainerSpec { kind: ContainerKind::Init, ..container("setup") }, container("app")]));
    for at in [1.0, 5000.0, 10000.0, 15000.0] {
        pod.at(at).start("setup", "sh").exit(0);
    }
    assert_eq!(pod.alarms(), []);
    assert!(pod.timeline().stages.iter().all(|span| span.stage != Stage::BackOff));
}
