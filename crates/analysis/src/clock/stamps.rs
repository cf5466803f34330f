//! Every time in an observation, and whose clock it is from. A new time in a fact belongs here too.

use podvitals_model::observation::{
    ContainerState, GapReason, KubeEventKind, PastFinding, PodStatus, Question, Terminated,
};
use podvitals_model::{ContainerId, Fact, Name, Observation, Time};

/// How a time was arrived at.
#[derive(Clone)]
pub(super) enum Stamp {
    /// By the agent, at that moment.
    Node,
    /// Read from a clock by kubelet, the runtime or the API server, and told later.
    Reported(Subject),
    /// The time of one of the hub's observations, on the node's clock.
    Relayed,
    /// An end of a step of the clock.
    Step,
    /// The observation's own time and a duration.
    AsSeen,
    /// The start of a process. An agent that came later gives it by the clock that it found.
    Fork,
    /// By the hub. The analysis adds the clock offset.
    Hub,
    /// By the hub, which has added the clock offset.
    HubWithOffset,
    /// As `Hub`, and known to be no later than the pod's arrival on its node.
    Binding,
    /// By the control plane before that. The analysis takes it as it is.
    Unbound,
    /// Taken by the hub from the pod's timeline, as that stood when it asked.
    Asked,
}

/// What a reported time is the time of.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    Start(Option<ContainerId>),
    End(Option<ContainerId>),
    Condition(Name, bool),
    /// The request, on the API server's clock.
    Deletion,
    /// The first of a series.
    Event(KubeEventKind),
    /// The last line.
    Log,
}

pub(super) fn visit(Observation { time, fact, .. }: &mut Observation, mut each: impl FnMut(Stamp, &mut Time)) {
    use Stamp::{AsSeen, Asked, Binding, Fork, Hub, HubWithOffset, Node, Relayed, Reported, Step, Unbound};

    let mut own = if fact.needs_era() { Relayed } else { Node };
    match fact {
        Fact::Spec(spec) => {
            own = if spec.node.is_some() { Node } else { Unbound };
            each(Binding, &mut spec.created);
        }
        Fact::Status(status) => own = of_status(status, &mut each),
        Fact::Container(status) => {
            match &mut status.state {
                ContainerState::Waiting(_) => {}
                ContainerState::Running(since) => each(Reported(Subject::Start(status.id)), since),
                ContainerState::Terminated(end) => of_end(end, &mut each),
            }
            status.last.iter_mut().for_each(|end| of_end(end, &mut each));
        }
        Fact::Exec(exec) => each(Fork, &mut exec.process.started),
        Fact::Exit(exit) => each(Fork, &mut exit.process.started),
        Fact::Signal(sent) => each(Fork, &mut sent.target.started),
        Fact::Fault(fault) => each(Fork, &mut fault.process.started),
        Fact::Oom(kill) => {
            each(Fork, &mut kill.victim.started);
            kill.curve.iter_mut().for_each(|(time, _)| each(Node, time));
        }
        Fact::Throttled(episode) => each(AsSeen, &mut episode.end),
        Fact::Totals(totals) | Fact::Sample(totals) => {
            each(Node, &mut totals.since);
            totals.commands.iter_mut().for_each(|command| each(Node, &mut command.latest));
        }
        Fact::FailedCalls(report) => {
            let calls = report.calls.iter_mut().flat_map(|call| [&mut call.first, &mut call.last]);
            calls.chain(&mut report.since).for_each(|time| each(Node, time));
        }
        Fact::LastWords(words) => words.written.iter_mut().for_each(|time| each(Reported(Subject::Log), time)),
        Fact::Event(event) => {
            let is_unbound = matches!(event.kind, KubeEventKind::Unschedulable | KubeEventKind::NodeRequested);
            own = if is_unbound { Unbound } else { Relayed };
            each(if is_unbound { Unbound } else { Reported(Subject::Event(event.kind)) }, &mut event.first);
        }
        Fact::Node(_) => own = Hub,
        Fact::Lookup(lookup) => {
            own = Hub;
            if let Question::Peer(_, Some(time)) = &mut lookup.question {
                each(Asked, time);
            }
        }
        Fact::Gap(gap) => {
            own = if gap.reason == GapReason::HubDown { HubWithOffset } else { Node };
            let stamp = if gap.reason == GapReason::ClockStepped { Step } else { own.clone() };
            gap.end.iter_mut().chain([&mut gap.start]).for_each(|time| each(stamp.clone(), time));
        }
        Fact::Elided(elided) => {
            times_of(&mut elided.findings)
                .chain([&mut elided.start, &mut elided.end])
                .for_each(|time| each(Node, time));
        }
        Fact::Past(past) => times_of(&mut past.findings).for_each(|time| each(Node, time)),
        // The first two are about a controller, which has no node. The rest hold no time.
        Fact::Refused(_)
        | Fact::Controller(_)
        | Fact::Removed(_)
        | Fact::Created
        | Fact::Adopted
        | Fact::Released
        | Fact::Reduced
        | Fact::Named(_)
        | Fact::Serves(_)
        | Fact::ClockOffset(_)
        | Fact::Drain(_)
        | Fact::UsualStart(_)
        | Fact::Listening(_)
        | Fact::Activity(_) => {}
    }
    each(own, time);
}

/// Returns the stamp of its observation.
fn of_status(status: &mut PodStatus, each: &mut impl FnMut(Stamp, &mut Time)) -> Stamp {
    let is_unbound = status.condition("PodScheduled").is_some_and(|scheduled| !scheduled.holds);
    for condition in &mut status.conditions {
        let stamp = if condition.kind == "PodScheduled" && condition.holds {
            Stamp::Binding
        } else if is_unbound {
            Stamp::Unbound
        } else {
            Stamp::Reported(Subject::Condition(condition.kind.clone(), condition.holds))
        };
        condition.since.iter_mut().for_each(|time| each(stamp.clone(), time));
    }
    status.deletion.iter_mut().for_each(|deletion| each(Stamp::Reported(Subject::Deletion), &mut deletion.requested));
    if is_unbound { Stamp::Unbound } else { Stamp::Node }
}

fn of_end(end: &mut Terminated, each: &mut impl FnMut(Stamp, &mut Time)) {
    end.started.iter_mut().for_each(|time| each(Stamp::Reported(Subject::Start(end.id)), time));
    end.finished.iter_mut().for_each(|time| each(Stamp::Reported(Subject::End(end.id)), time));
}

fn times_of(findings: &mut [PastFinding]) -> impl Iterator<Item = &mut Time> {
    findings.iter_mut().flat_map(|finding| [&mut finding.start, &mut finding.end])
}
