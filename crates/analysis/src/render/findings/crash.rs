//! How containers die with nobody asking, in words.

use podvitals_model::observation::{Collector, Origin};
use podvitals_model::timeline::{Finding, Interval};
use podvitals_model::{Ending, Signal};

use crate::causes::calls::OWN;
use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;
use crate::render::explanation::{SHOWN, log, tense, wrote_nothing};
use crate::render::facts;
use crate::rules::crash::crash_loop::CrashLoop;
use crate::rules::crash::crashed::Crashed;
use crate::rules::crash::exited_with_error::ExitedWithError;
use crate::rules::crash::killed_by_process::KilledByProcess;
use crate::rules::crash::start_failed::{Cause, CreationFailed, StartFailed};
use crate::rules::crash::unexplained_exit::UnexplainedExit;
use crate::rules::crash::worker_crashing::{Death, WorkerCrashing};
use crate::rules::crash::zombies::Zombies;

impl Evidence for CrashLoop<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let Self { streak, last, longest, always_succeeds } = self;
        let delay = pod.back_off_after(last).unwrap_or(streak.usual_back_off());
        Explanation::new(format!(
            "{} ended {} times in a row, each time within {longest} of starting",
            last.spec.name, streak.length
        ))
        .moments(streak.runs.iter().rev().take(SHOWN).filter_map(|run| Some((run.end?, facts::ending(run)))))
        .notes(finding.active.then(|| format!("the last restart delay (CrashLoopBackOff) was about {delay}")))
        .fix(if *always_succeeds {
            "It exits 0, and `restartPolicy: Always` restarts it anyway. Keep the program in the foreground, or run it \
             as a Job."
                .into()
        } else {
            format!("Fix what makes it end: see the container's other findings, and its log ({}).", log(pod, last))
        })
    }
}

impl Evidence for Crashed<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let Self { run, signal, death, abort } = *self;
        let log = log(pod, run);
        let (what, fix) = match if abort.is_some() { Signal::ABRT } else { signal } {
            Signal::ABRT if wrote_nothing(run) => (
                "aborted",
                "It wrote nothing to its log. Have it log to standard error, and roll the `image` back if it is new."
                    .into(),
            ),
            Signal::ABRT => (
                "aborted",
                format!("The last lines of its log ({log}) usually name the failed assertion or fatal error."),
            ),
            Signal::ILL => (
                "ran an illegal instruction",
                "Build the `image` for this node's CPU, or keep the pod off such nodes with a nodeSelector.".into(),
            ),
            Signal::SYS => ("made a forbidden system call", "Allow the call in securityContext.seccompProfile.".into()),
            Signal::BUS => (
                "had a bus error",
                "Look for a full /dev/shm or a mapped file that shrank. A Memory emptyDir in `volumes` gives a larger \
                 /dev/shm."
                    .into(),
            ),
            _ => (
                "crashed",
                format!(
                    "This is a bug in the program or a native library. Read its log ({log}), and roll the `image` back \
                     if it is new."
                ),
            ),
        };
        let who =
            death.map_or(run.spec.name.to_string(), |death| format!("{} in {}", death.process.name, run.spec.name));
        Explanation::new(format!("{who} {what} ({signal}, exit {})", signal.exit_code()))
            .start(run)
            .signals(abort)
            .exits(run, death)
            .end(run)
            .unblamed(pod, run, &OWN, finding)
            .fix(fix)
    }
}

impl Evidence for ExitedWithError<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let Self { run, code, shared_port } = *self;
        let (name, lived) = (&run.spec.name, run.end.unwrap_or(run.start) - run.start);
        let looks_like_a_signal = run.exit.is_some() && (129..=159).contains(&code);
        let summary = match run.fatal_signal() {
            Some((death, signal)) => {
                format!("{} in {name} died of {signal} after {lived} (exit {code})", death.process.name)
            }
            None if finding.cause.is_some() => format!("{name} exited {code} after {lived}"),
            None if looks_like_a_signal => format!("{name} exited {code} by itself after {lived}: no signal ended it"),
            None => format!("{name} exited {code} by itself after {lived}"),
        };
        let fix = match (shared_port, code) {
            (Some((_, other)), _) => format!(
                "A pod's containers share one network. If its log says that the address is in use, give {name} and \
                 {other} different `ports`."
            ),
            (_, 126) => {
                "A shell could not execute a command. Check file modes in the image, and `command` and `args`.".into()
            }
            (_, 127) => {
                "A shell could not find a command or a library. Check `command` and `args` against the image.".into()
            }
            _ if wrote_nothing(run) => {
                "The program chose to exit, and wrote nothing to its log. Check its `args`, `env` and what it depends \
                 on, and have it log to standard error."
                    .into()
            }
            _ => format!(
                "The program chose to exit. Read its log ({}), and check its `args`, `env` and what it depends on.",
                log(pod, run)
            ),
        };
        Explanation::new(summary)
            .start(run)
            .exits(run, run.last_failed_children().next())
            .end(run)
            .unblamed(pod, run, &OWN, finding)
            .notes(
                shared_port
                    .filter(|_| finding.cause.is_none())
                    .map(|(port, other)| format!("{other} was running, and declares port {port} too")),
            )
            .fix(fix)
    }
}

impl Evidence for UnexplainedExit<'_> {
    fn explain(&self, pod: &Pod, _: &Finding) -> Explanation {
        let Self { run, code } = *self;
        let (name, end) = (&run.spec.name, run.end.unwrap_or(run.start));
        let gaps =
            pod.facts.gaps.iter().filter(|gap| gap.hides(Collector::Signal) && gap.overlaps(end - pod.spec.grace, end));
        let (summary, fix) = if run.ended(Ending::GraceExpired) {
            (
                format!("{name} was killed when its grace period ran out (exit {code}), and nothing shows why"),
                "Check whether the program handles its stop signal before you raise terminationGracePeriodSeconds.",
            )
        } else {
            (
                format!(
                    "{name} ended with exit {code} after {}, and nothing shows what sent the signal",
                    end - run.start
                ),
                "Look at the pod's Events, and at the node's kernel and kubelet logs from that time.",
            )
        };
        Explanation::new(summary)
            .start(run)
            .end(run)
            .notes(gaps.map(|gap| format!("signals were not recorded then, because {}", gap.reason)))
            .notes((!run.is_traced()).then(|| "there is no eBPF data for this container".into()))
            .fix(fix)
    }
}

impl Evidence for KilledByProcess<'_> {
    fn explain(&self, _: &Pod, _: &Finding) -> Explanation {
        let Self { run, signal, code } = *self;
        let fix = match signal.origin {
            Origin::Host => {
                "Find out why: OOM daemons, security agents and clean-up jobs do this. No field of the pod prevents it."
            }
            Origin::OtherContainer => {
                "Find out why. Only shareProcessNamespace or hostPID lets another container do that."
            }
            Origin::ExecSession => {
                "Check the container's probes and `lifecycle` hooks, and who ran `kubectl exec` in it."
            }
            _ => "Look for a watchdog or a timeout in the container's `command`.",
        };
        let (name, sender) = (&run.spec.name, facts::sender(&signal));
        Explanation::new(format!(
            "{name} was ended by {} from {sender} (exit {code}, not out of memory)",
            signal.signal
        ))
        .start(run)
        .signals([signal])
        .end(run)
        .fix(format!("{} sent the signal, not Kubernetes. {fix}", signal.sender))
    }
}

impl Evidence for StartFailed<'_> {
    fn explain(&self, _: &Pod, finding: &Finding) -> Explanation {
        let Self { run, error, cause } = *self;
        let (name, program) = (&run.spec.name, run.spec.program.as_deref().unwrap_or("its image's entry point"));
        let what = if cause == Cause::Command { format!("{program} in {name}") } else { name.to_string() };
        Explanation::new(format!("The runtime could not start {what}{}", gist(finding, error, cause)))
            .at(finding.time, "the container ended before any program ran")
            .note(error)
            .fix(start_fix(cause))
    }
}

impl Evidence for CreationFailed<'_> {
    fn explain(&self, _: &Pod, finding: &Finding) -> Explanation {
        let Self { container, error, cause } = *self;
        Explanation::new(format!(
            "The runtime could not create {}{}",
            container.name,
            gist(finding, &error.message, cause)
        ))
        .at(finding.time, format!("{}: {}", error.reason, error.message))
        .fix(start_fix(cause))
    }
}

fn start_fix(cause: Cause) -> &'static str {
    match cause {
        Cause::Command => {
            "Check `command` against the image: the file must exist, be executable and be built for this node's \
             architecture, and a script's interpreter must exist. Then check volumeMounts and securityContext."
        }
        Cause::Memory => {
            "Raise resources.limits.memory: it is too low even for the runtime to start the container. Files that \
             earlier runs left in a memory-backed emptyDir count too."
        }
        Cause::Node => {
            "Look at the node's load and its runtime's log: the runtime timed out or lost the pod's sandbox. A new pod \
             with the same spec may well start."
        }
        Cause::Other => {
            "Fix what the runtime's error reports. That is often in volumeMounts, workingDir or securityContext; \
             otherwise see the runtime's log on the node."
        }
    }
}

/// The innermost of a chain of wrapped errors, and what it is about unless that is the command.
fn gist(finding: &Finding, error: &str, cause: Cause) -> String {
    let gist = facts::innermost(error, if matches!(cause, Cause::Command | Cause::Memory) { 1 } else { 2 });
    if gist.is_empty() || finding.cause.is_some() { String::new() } else { format!(": {gist}") }
}

impl Evidence for WorkerCrashing<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let Self { run, count, deaths } = self;
        let (name, dying) = (&run.spec.name, tense(finding, "keeps dying", "kept dying"));
        let keeps = tense(finding, "keeps", "kept");
        let unseen = "Kubernetes counts no restart for this.";
        let (what, fix) = match deaths.last() {
            Some(Death::Aborted(sent)) => (
                format!("{} {} killing its workers with {}", sent.sender, tense(finding, "keeps", "kept"), sent.signal),
                format!(
                    "A supervisor does that to a worker that takes too long. Find the slow request in the log ({}), or \
                     raise the supervisor's own timeout, such as gunicorn's --timeout. {unseen}",
                    log(pod, run)
                ),
            ),
            last => (
                match last {
                    Some(Death::Exit(exit)) => format!("{} under {} {dying}", exit.process.name, exit.parent),
                    _ => format!("A child process {dying}"),
                },
                format!(
                    "{unseen} Read the log ({}) for the cause, and let a livenessProbe check a worker, not just its \
                     supervisor.",
                    log(pod, run)
                ),
            ),
        };
        let summary = Explanation::new(format!("{what} ({count} times) while {name} {keeps} running"));
        let shown = deaths.iter().rev().take(SHOWN).fold(summary, |explanation, death| match *death {
            Death::Exit(exit) => explanation.exits(run, [exit]),
            Death::Aborted(sent) => explanation.signals([sent]),
            Death::Counted(..) => explanation,
        });
        shown
            .notes(deaths.is_empty().then(|| format!("the kernel counted {count} faults or aborts")))
            .unblamed(pod, run, &OWN, finding)
            .fix(fix)
    }
}

impl Evidence for Zombies<'_> {
    fn explain(&self, _: &Pod, finding: &Finding) -> Explanation {
        let Self { run, latest: &Interval { end, zombies, .. } } = *self;
        let first = run.init().map_or("PID 1".into(), ToString::to_string);
        let (has, reaps) = (tense(finding, "has", "had"), tense(finding, "reaps", "reaped"));
        Explanation::new(format!("{} {has} {zombies} zombie processes that nothing {reaps}", run.spec.name))
            .start(run)
            .at(end, format!("{zombies} more PIDs are in use than there are live threads"))
            .note(format!("{first} has to reap orphans, such as those that exec probes leave"))
            .fix(
                "Start the program under tini in `command`, or set shareProcessNamespace so that the pause container \
                 reaps them. Each zombie holds one of the pod's PIDs.",
            )
    }
}
