//! How pods stop, in words.

use podvitals_model::observation::{ContainerKind, Origin, SignalResult};
use podvitals_model::timeline::Finding;
use podvitals_model::{Ending, Span, Trigger};

use crate::causes::stop::Drain;
use crate::draft::{Evidence, Explanation};
use crate::lifecycle::{Pod, Stop};
use crate::render::causes::activity::doing;
use crate::render::explanation::{lasted, tense};
use crate::render::facts;
use crate::rules::stop::children_killed::ChildrenKilled;
use crate::rules::stop::exit_before_drain::ExitBeforeDrain;
use crate::rules::stop::finalizer_blocking::FinalizerBlocking;
use crate::rules::stop::force_deleted::ForceDeleted;
use crate::rules::stop::kill_stuck::KillStuck;
use crate::rules::stop::prestop_failed::PrestopFailed;
use crate::rules::stop::prestop_overran::PrestopOverran;
use crate::rules::stop::sidecar_stopped_first::SidecarStoppedFirst;
use crate::rules::stop::signal_ignored::{SignalIgnored, UnderShell};
use crate::rules::stop::too_slow::{Reason, StopTooSlow};

const NO_MORE_GRACE: &str = "A longer grace period will not help.";

impl Evidence for SignalIgnored<'_> {
    fn explain(&self, _: &Pod, _: &Finding) -> Explanation {
        let Self { run, stop, lost, kill, came_early, under_shell } = *self;
        let (name, signal, first) = (&run.spec.name, lost.signal, &lost.target.name);
        let fix = match (under_shell, lost.result) {
            _ if came_early => format!(
                "{signal} came {} after the start, before {} had installed its handler. Install it earlier, or start \
                 it under tini in `command`.",
                lost.time - run.start,
                kill.target.name
            ),
            (_, SignalResult::Ignored) => {
                format!("Have {first} stop ignoring {signal}, or set the image's STOPSIGNAL to one that it handles.")
            }
            (Some(UnderShell::Program { name, handles_it: true }), _) => {
                format!("In `command` or the entry point, start {name} with exec, or under `tini -g`.")
            }
            (Some(UnderShell::Program { name, handles_it: false }), _) => format!(
                "In `command` or the entry point, start the shell under `tini -g`. With exec alone {name} would be PID \
                 1, and it has no handler either."
            ),
            (Some(UnderShell::Script), _) => format!(
                "In `command` or the entry point, start the shell under `tini -g`, or give the script a trap for \
                 {signal} and run what it waits for with `&` and `wait`."
            ),
            (None, _) => format!(
                "Handle {signal} in {first}, or start it under tini in `command`: the kernel drops signals that PID 1 \
                 does not handle."
            ),
        };
        let shell = under_shell.map(|under| match under {
            UnderShell::Program { name, .. } => {
                format!("PID 1 is a shell ({first}), and its child {name} never got the signal")
            }
            UnderShell::Script => format!("PID 1 is a shell ({first}) whose script has no trap"),
        });
        Explanation::new(format!(
            "{name} ignored {signal} and was killed after {} (exit 137, not out of memory)",
            kill.time - lost.time
        ))
        .stop(run, stop)
        .signals([lost])
        .notes(shell)
        .fix(format!("{fix} {NO_MORE_GRACE}"))
    }
}

impl Evidence for StopTooSlow<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let Self { run, stop, signal, kill, ref reason } = *self;
        let (before, drain) = (signal.time - stop.requested, kill.time - signal.time);
        let went = match (&run.spec.pre_stop, run.spec.kind) {
            (_, ContainerKind::Sidecar) => Some("waiting for the main containers"),
            (Some(_), _) => Some("preStop"),
            (None, _) => None,
        };
        let throttled = run.throttled_between(signal.time, kill.time);
        let fix = match *reason {
            Reason::Systemd => format!(
                "Set STOPSIGNAL SIGRTMIN+3 in the image: systemd takes SIGTERM as an order to restart itself. \
                 {NO_MORE_GRACE}"
            ),
            Reason::TrapNeverRan(UnderShell::Program { name, handles_it }) => format!(
                "The shell did not forward the signal to {name}, and runs no trap while it waits for a foreground \
                 command. In `command`, start {name} with `&` and `wait` and signal it from the trap{}. \
                 {NO_MORE_GRACE}",
                if handles_it { ", or start it with exec" } else { " (with exec it would have no handler)" }
            ),
            Reason::TrapNeverRan(UnderShell::Script) => format!(
                "The shell runs no trap while it waits for a foreground command. In `command`, run what the script \
                 waits for with `&` and `wait`. {NO_MORE_GRACE}"
            ),
            Reason::CutShort => cut_short(pod, stop),
            Reason::Draining(Drain::CarriesOn(_)) => format!(
                "It still listened and was as busy as before. Check that its handler for {} stops taking new work and \
                 ends the program.",
                signal.signal
            ),
            Reason::Draining(_) => format!(
                "Find out what its shutdown does. If it is working, give it more terminationGracePeriodSeconds (now \
                 {}). If it waits for a client, a peer or a lock, more time will not help.",
                stop.grace
            ),
        };
        let sample = match *reason {
            Reason::Draining(Drain::CarriesOn(sample) | Drain::Unknown(Some(sample))) => Some(sample),
            _ => None,
        };
        Explanation::new(format!(
            "{} received {} and was still running {drain} later, so it was killed (exit 137, not out of memory)",
            run.spec.name, signal.signal
        ))
        .stop(run, stop)
        .moments(sample.map(doing))
        .unsampled(pod, kill.time, finding)
        .notes(went.map(|went| {
            format!("of the {} grace period, {before} went to {went} and {drain} to shutting down", stop.grace)
        }))
        .notes(
            (throttled.share_of(drain) > 0.25).then(|| format!("it was CPU-throttled for {throttled} of its shutdown")),
        )
        .fix(fix)
    }
}

/// The fix for a stop that got less than the pod's own grace period.
fn cut_short(pod: &Pod, stop: &Stop) -> String {
    let given = format!("This stop was given {} of the pod's {}", stop.grace, pod.spec.grace);
    match stop.trigger {
        Trigger::Eviction => {
            "Prevent the eviction: it cuts the grace period short, whatever terminationGracePeriodSeconds says.".into()
        }
        Trigger::NodeShutdown => format!(
            "{given}, which is all that the node's shutdown allows. Shut down faster, or give kubelet a longer \
             shutdownGracePeriod where the platform lets you. A longer period in the pod will not help."
        ),
        Trigger::Liveness | Trigger::Startup => {
            format!("{given}. Raise the probe's own terminationGracePeriodSeconds.")
        }
        Trigger::Deletion => format!("{given}. Delete it with a longer --grace-period."),
        _ => format!("{given}, as in a node's shutdown. Shut down faster. A longer period in the pod will not help."),
    }
}

impl Evidence for ChildrenKilled<'_> {
    fn explain(&self, _: &Pod, _: &Finding) -> Explanation {
        let Self { run, stop, signal, exit, kill, warning } = *self;
        let ([first, victim], name, sent) =
            (facts::apart([&exit.process, &kill.target]), &run.spec.name, signal.signal);
        let instead = format!("Or make {victim} the container's `command`, or start it with exec.");
        let (what, fix) = match warning {
            _ if kill.origin == Origin::Container => (
                format!(
                    "{} killed {victim} {} into the stop, while it was still shutting down",
                    kill.sender,
                    kill.time - signal.time
                ),
                format!(
                    "Raise the time that {} itself waits, such as gunicorn's --graceful-timeout, and keep it below \
                     terminationGracePeriodSeconds. A longer grace period alone will not help.",
                    kill.sender
                ),
            ),
            Some(_) => (
                format!("{first} exited first and took down {victim}, which was still shutting down"),
                format!("Have {first} wait for {victim} to exit before it does. {instead}"),
            ),
            None => (
                format!("{first} exited first and took down {victim}, which never got {sent}"),
                format!("Have {first} pass {sent} on and wait. {instead}"),
            ),
        };
        Explanation::new(format!("In {name}, {what}"))
            .stop(run, stop)
            .signals(warning)
            .end(run)
            .signals([kill])
            .note(format!("{} had a handler for {sent}", kill.target))
            .fix(fix)
    }
}

impl Evidence for PrestopFailed<'_> {
    fn explain(&self, _: &Pod, _: &Finding) -> Explanation {
        let Self { run, stop, hook, exit, entry, event } = *self;
        let what = exit
            .map_or(if entry.is_some() { "could not start" } else { "failed" }.into(), |exit| exit.status.to_string());
        Explanation::new(format!(
            "The preStop hook of {} ({hook}) {what}, so the stop signal came with no delay",
            run.spec.name
        ))
        .stop(run, stop)
        .exits(run, entry)
        .events(event)
        .fix(
            "Correct lifecycle.preStop, and check that the image has what it needs. For a plain delay use its `sleep` \
             action, which needs no program in the image.",
        )
    }
}

impl Evidence for PrestopOverran<'_> {
    fn explain(&self, pod: &Pod, _: &Finding) -> Explanation {
        let Self { run, stop, hook, left } = *self;
        let (name, outcome) =
            (&run.spec.name, if run.ended(Ending::GraceExpired) { ", and it was killed" } else { "" });
        Explanation::new(format!(
            "The preStop hook of {name} ({hook}) used up the {} grace period, which left {left} to shut down{outcome}",
            stop.grace
        ))
        .stop(run, stop)
        .end(run)
        .fix(if stop.grace < pod.spec.grace {
            format!("Shorten lifecycle.preStop. {}", cut_short(pod, stop))
        } else {
            "Shorten lifecycle.preStop, or raise terminationGracePeriodSeconds to cover both the hook and the shutdown."
                .into()
        })
    }
}

impl Evidence for SidecarStoppedFirst<'_> {
    fn explain(&self, _: &Pod, _: &Finding) -> Explanation {
        let Self { run, stop, port, last, alone } = *self;
        let (name, other) = (&run.spec.name, &last.spec.name);
        Explanation::new(format!(
            "{name}, which serves port {port}, had exited while {other} took another {alone} to shut down"
        ))
        .stop(run, stop)
        .end(run)
        .moments(last.end.map(|end| (end, format!("{other} ended"))))
        .fix(format!(
            "If {other} needs {name}, move {name} to initContainers with `restartPolicy: Always`, so that it stops \
             last."
        ))
    }
}

impl Evidence for ExitBeforeDrain<'_> {
    fn explain(&self, _: &Pod, _: &Finding) -> Explanation {
        let Self { run, stop, service, took } = *self;
        Explanation::new(format!(
            "{} exited {took} after its stop signal, when the Service {service} could still send it requests",
            run.spec.name
        ))
        .stop(run, stop)
        .end(run)
        .fix(
            "Add `lifecycle.preStop.sleep.seconds: 5`, so that it keeps serving until its endpoint is removed. This is \
             the usual cause of 502s in rollouts.",
        )
    }
}

impl Evidence for ForceDeleted<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let (how, fix) = if pod.spec.grace == Span::ZERO {
            ("has no grace period", "Set terminationGracePeriodSeconds above 0.")
        } else {
            ("was force-deleted", "Delete without `--force --grace-period=0`.")
        };
        Explanation::new(format!(
            "The pod {how}, and {} ran on for {} after it was gone",
            self.0.spec.name,
            lasted(pod, finding)
        ))
        .moments(pod.halt.map(|halt| (halt.time, facts::halt(&halt))))
        .at(finding.time, "the pod's API object is gone")
        .end(self.0)
        .fix(format!(
            "{fix} Without a grace period nothing stops sooner, and a replacement with the same name and volumes can \
             start beside the old processes."
        ))
    }
}

impl Evidence for FinalizerBlocking<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        Explanation::new(format!(
            "No container {} for {}, and the finalizer {} {} the pod Terminating",
            tense(finding, "has run", "ran"),
            lasted(pod, finding),
            self.finalizers.join(", "),
            tense(finding, "keeps", "kept")
        ))
        .at(self.deleted, "deletion requested")
        .at(finding.time, "no container is left")
        .fix(
            "Check the controller that owns the finalizer. If it is gone for good, remove the entry from \
             metadata.finalizers.",
        )
    }
}

impl Evidence for KillStuck<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let Self { run, kill, is_other } = *self;
        let who = if is_other { "a process".into() } else { kill.target.to_string() };
        Explanation::new(format!("In {}, {who} outlived SIGKILL by {}", run.spec.name, lasted(pod, finding)))
            .signals([kill])
            .end(run)
            .note("only a process in uninterruptible sleep, or a frozen one, outlives SIGKILL")
            .fix(format!(
                "Look for a hung NFS, FUSE or block device among the pod's `volumes`. On the node, /proc/{}/stack \
                 shows what it waits for.",
                kill.target.pid
            ))
    }
}
