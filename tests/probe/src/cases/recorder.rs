//! The flight recorder: failed calls, and faults that were caught.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;
use std::{fs, process};

use podvitals_kernel::Interest;
use podvitals_model::Fact;
use podvitals_model::observation::{FailedCall, FailedCalls, Target};

use super::case::{Case, cases};
use crate::agent::{Agent, Story};
use crate::node::{self, is_v1, shell};
use crate::runtime::{Container, Pids};

pub(super) const CASES: &[Case] = cases![
    recorder_names_the_file_and_the_error,
    recorder_names_what_a_user_may_not,
    recorder_counts_work_and_forgives_retries,
    recorder_keeps_a_denial_among_missing_files,
    recorder_names_an_interpreter,
    recorder_names_connections_and_binds,
    recorder_folds_a_search_path,
    recorder_names_limits,
    recorder_tells_a_fatal_fault_from_a_handled_one,
];

/// One line for a call, such as `Create EROFS /mnt/a`.
fn line(call: &FailedCall) -> String {
    let target = match &call.target {
        Target::Path(text) | Target::Host(text) => Some(text.clone()),
        Target::Address(address) => Some(address.to_string()),
        Target::None => call.syscall.as_ref().map(ToString::to_string),
    };
    let details = target.into_iter().chain(call.capability.as_ref().map(ToString::to_string));
    details
        .fold(format!("{:?} {}", call.call, call.errno.words().unwrap().0), |line, detail| format!("{line} {detail}"))
}

fn last_report(story: &Story) -> FailedCalls {
    story.pick(|fact| if let Fact::FailedCalls(calls) = fact { Some(*calls.clone()) } else { None }).pop().unwrap()
}

/// A new container, once the agent has heard of it. A runtime takes longer over a start than that.
fn watched(agent: &Agent) -> Container {
    let container = Container::new();
    agent.wait_for(&container, |fact| *fact == Fact::Created);
    container
}

fn play(agent: &Agent, script: &str) -> FailedCalls {
    let container = watched(agent);
    container.script(Pids::Own, script).wait();
    last_report(&agent.finish(&container))
}

#[track_caller]
fn find<'a>(report: &'a FailedCalls, wanted: &str) -> &'a FailedCall {
    let found = report.calls.iter().find(|call| line(call) == wanted);
    found.unwrap_or_else(|| panic!("no {wanted} in {:#?}", report.calls.iter().map(line).collect::<Vec<_>>()))
}

fn lines_with(report: &FailedCalls, word: &str) -> Vec<String> {
    report.calls.iter().map(line).filter(|line| line.contains(word)).collect()
}

fn recorder_names_the_file_and_the_error(agent: &Agent) {
    shell(
        "mkdir -p /mnt/fixed /mnt/small; mount -t tmpfs -o ro none /mnt/fixed; mount -t tmpfs -o size=4k none /mnt/small",
    );
    let report = play(
        agent,
        "cat /etc/absent; mkdir /mnt/small/db; cd /mnt/fixed; mkdir ./cache; dd if=/dev/zero of=../small/db/log bs=4k count=2",
    );
    find(&report, "Open ENOENT /etc/absent");
    find(&report, "Create EROFS /mnt/fixed/cache");
    let full = find(&report, "Write ENOSPC /mnt/small/db/log");
    assert_eq!((full.work_after, full.count, full.user), (Some(0), 1, 0));
    assert!(report.since.is_some_and(|since| since <= full.first));
}

fn recorder_names_what_a_user_may_not(agent: &Agent) {
    shell("mkdir -m 755 /mnt/roots; : >/mnt/roots/file");
    let report = play(
        agent,
        "exec /init act as-nobody sh -c 'mkdir /mnt/roots/a; chown 0:5 /mnt/roots/file; httpd -f -p 127.0.0.1:80'",
    );
    assert_eq!(find(&report, "Create EACCES /mnt/roots/a").user, 65534);
    find(&report, "Change EPERM /mnt/roots/file CHOWN");
    find(&report, "Bind EACCES 127.0.0.1:80 NET_BIND_SERVICE");
    find(&play(agent, "exec /init act as-nobody ip link set lo down"), "Other EPERM NET_ADMIN");
}

fn recorder_counts_work_and_forgives_retries(agent: &Agent) {
    shell(": >/tmp/fallback; : >/tmp/source.py");
    let report =
        play(agent, "read x </tmp/late; read x </tmp/first; : >/tmp/late; read x </tmp/last; read x </tmp/source.py");
    assert_eq!(lines_with(&report, "/tmp/"), ["Open ENOENT /tmp/first", "Open ENOENT /tmp/last"]);
    assert_eq!(find(&report, "Open ENOENT /tmp/first").work_after, Some(1));
    assert_eq!(find(&report, "Open ENOENT /tmp/last").work_after, Some(0), "a stack trace is no work");

    let container = watched(agent);
    let init = container.script(Pids::Own, "for i in 1 2 3; do read x </tmp/never; done; echo; read x").ready();
    assert!(container.start(Pids::Of(init.pid()), &["cat", "/tmp/fallback"]).wait().success());
    init.proceed().wait();
    let report = last_report(&agent.finish(&container));
    let polled = find(&report, "Open ENOENT /tmp/never");
    assert_eq!((polled.count, polled.work_after), (3, Some(0)), "an exec session is no work");
}

fn recorder_keeps_a_denial_among_missing_files(agent: &Agent) {
    let report = play(agent, "true >/tmp; for i in $(seq 300); do read x </absent/$i; done");
    find(&report, "Create EISDIR /tmp");
    find(&report, "Open ENOENT /absent/300");
    assert_eq!(lines_with(&report, "ENOENT").len(), 10);
}

fn recorder_names_an_interpreter(agent: &Agent) {
    fs::write("/tmp/crlf.sh", "#!/bin/sh\r\n").unwrap();
    fs::set_permissions("/tmp/crlf.sh", fs::Permissions::from_mode(0o755)).unwrap();
    let container = watched(agent);
    assert!(container.try_start(Pids::Own, &["/tmp/crlf.sh"]).is_err());
    let report = last_report(&agent.finish(&container));
    assert_eq!(lines_with(&report, ""), ["Interpreter ENOENT /bin/sh\r", "Exec ENOENT /tmp/crlf.sh"]);
}

fn recorder_names_connections_and_binds(agent: &Agent) {
    let report = play(agent, "for i in 1 2; do nc 127.0.0.1 7000; done; nc 192.0.2.1 443");
    let refused = find(&report, "Connect ECONNREFUSED 127.0.0.1:7000");
    assert_eq!((refused.count, refused.has_recovered), (2, false));
    assert_ne!(refused.pid, 0);
    find(&report, "Connect ENETUNREACH 192.0.2.1:443");

    let report = play(agent, "nc ::1 7001; httpd -p 7001; nc ::1 7001 </dev/null; httpd -p 7001");
    assert_eq!(lines_with(&report, "7001"), ["Bind EADDRINUSE [::]:7001"]);
    find(&play(agent, "exec /init act connect-in-vain"), "Connect ETIMEDOUT 127.0.0.1:7100");
}

fn recorder_folds_a_search_path(agent: &Agent) {
    let asked = "db.shop.svc=3 db=3 db.svc=3 web.shop.svc=3 web.svc=0 slow.test=- broken.test=2";
    let report = play(agent, &format!("exec /init act resolve {asked}"));
    assert_eq!(
        lines_with(&report, "Resolve"),
        ["Resolve ENOENT db", "Resolve ETIMEDOUT slow.test", "Resolve EIO broken.test"]
    );
}

fn recorder_names_limits(agent: &Agent) {
    let report = play(agent, ": >/tmp/part; ulimit -n 8; exec paste $(yes /tmp/part | head -n 20)");
    assert_eq!(find(&report, "Other EMFILE openat").limit, Some(8));
    find(&play(agent, "exec /init act be-killed-by-seccomp"), "Other ENOSYS unshare");

    let container = watched(agent);
    fs::write(container.cgroup.file("pids", "pids.max"), "3").unwrap();
    // On one CPU, the children tend to run only after the failure.
    let script = "taskset -p 1 $$ >/dev/null; trap 'echo; read x' EXIT; for i in 1 2 3; do sleep 99 & done";
    let init = container.script(Pids::Own, script).ready();
    init.proceed().wait();
    agent.wait_for(&container, |fact| matches!(fact, Fact::FailedCalls(calls) if calls.pid_limit == Some(3)));
    find(&last_report(&agent.finish(&container)), "Fork EAGAIN");
}

fn recorder_tells_a_fatal_fault_from_a_handled_one(agent: &Agent) {
    for (how, died_in_handler) in [("and-exit", true), ("and-return", false)] {
        let container = watched(agent);
        container.start(Pids::Own, &["/init", "act", "fault", how]).wait();
        let faults = agent.finish(&container).pick(|fact| {
            let Fact::Fault(fault) = fact else { return None };
            Some((fault.signal.to_string(), fault.address, fault.died_in_handler))
        });
        assert_eq!(faults, [("SIGSEGV".to_owned(), 0x1000_0000, died_in_handler)]);
    }
}

/// With nobody watched the costly hooks go. A connection that fails is still seen, and a new container brings them back.
pub(super) fn rests_and_wakes(agent: &Agent) {
    let old = watched(agent);
    let init = old.script(Pids::Own, "echo; read x; read x </tmp/unseen; exec nc 127.0.0.1 7002").ready();
    agent.wait_for(&old, |fact| matches!(fact, Fact::Exec(_)));
    let is_armed = || node::is_armed(process::id());
    assert!(is_armed());
    for id in agent.select(|_| true).iter().filter_map(|observation| observation.container) {
        agent.attention.want(id, Interest { lasts: Duration::ZERO, inspection: None });
    }
    node::poll(|| (!is_armed()).then_some(())).expect("the hooks are detached");

    agent.stall(|| init.proceed().wait());
    let report = last_report(&agent.finish(&old));
    if is_v1() {
        assert_eq!(report, FailedCalls::default());
    } else {
        assert_eq!(lines_with(&report, ""), ["Connect ECONNREFUSED 127.0.0.1:7002"]);
        assert_eq!((report.calls[0].work_after, is_armed()), (None, true));
    }
    find(&play(agent, "exec /init act resolve gone=3"), "Resolve ENOENT gone");
}
