//! How a pod stood at the moment when a client could not reach it.

use podvitals_model::observation::{Collector, ContainerKind, PortMismatch, Workload};
use podvitals_model::timeline::Finding;
use podvitals_model::{Category, CauseCode, Code, PodHistory, Severity, Span, Time};

use crate::causes::ports::Ports;
use crate::draft::Draft;
use crate::lifecycle::{Pod, Run};
use crate::rules;

/// For so long a pod's death still explains that nothing has taken its place: kubelet's longest back-off, and a start.
pub const RECENT: Span = Span::secs(360);
/// A run this young may not be up yet, so the death of the one before still counts.
const RESTARTING: Span = Span::secs(60);
/// A program that has listened on another port for this long will not open one that it does not declare.
const OPENING: Span = Span::secs(2);
/// For a port that it does declare, it has this long.
const OPENING_DECLARED: Span = Span::secs(30);
/// The most ports in an answer.
const SHOWN: usize = 8;

/// A pod at one moment. Times are on the hub's clock.
pub struct Backend {
    /// What it is one of.
    pub workload: Workload,
    /// It had been created, and was neither over nor being deleted.
    pub is_live: bool,
    /// Its labels have changed since, so those of now say nothing of then.
    pub is_relabelled: bool,
    /// Its Ready condition and since when, if that was being watched.
    pub readiness: Option<(Time, bool)>,
    /// One of its containers had ended, which the kernel knows before the Ready condition does.
    pub is_down: bool,
    /// What it did in place of serving the port, if it is known not to have.
    pub instead: Option<PortMismatch>,
    /// The finding that says most about why it would not serve.
    pub trouble: Option<(Code, Option<CauseCode>)>,
}

impl Backend {
    /// How the pod stood at `at` for clients of `port`, by what is known at `now`.
    pub fn of(history: &PodHistory, port: Option<u16>, at: Time, now: Time) -> Self {
        Pod::read(history, now, |pod| Self::at(pod, port, at))
    }

    fn at<'a>(pod: &'a Pod<'a>, port: Option<u16>, at: Time) -> Self {
        let (offset, at) = (pod.facts.clock_offset, at + pod.facts.clock_offset);
        let apps = || pod.spec.containers.iter().filter(|container| container.kind == ContainerKind::App);
        let runs: Vec<_> = apps().filter_map(|app| pod.runs_of(&app.name).rfind(|run| run.start <= at)).collect();
        let has_ended = |run: &&Run| run.end.is_some_and(|end| end <= at);
        let is_blind = pod.was_blind(Collector::PodWatch, at, at);
        let specs = &pod.facts.specs;
        Self {
            workload: pod.spec.workload.clone(),
            is_live: !specs.is_empty() && pod.created() <= at && pod.gave_up().is_none_or(|end| end > at),
            is_relabelled: specs.windows(2).any(|pair| pair[1].time > at && pair[0].labels != pair[1].labels),
            readiness: readiness(pod, at).filter(|_| !is_blind).map(|(since, is_ready)| (since - offset, is_ready)),
            is_down: !is_blind && runs.iter().any(has_ended),
            instead: port.and_then(|port| match runs.iter().find(|run| !has_ended(run)) {
                Some(run) => instead(pod, run, port, at),
                None => (!is_blind).then(|| PortMismatch::Listens(Vec::new())),
            }),
            trouble: trouble(pod, at),
        }
    }
}

/// Whether a condition whose time is cut to the second had surely turned by `at`. Ready gets the benefit of the doubt.
pub fn had_turned((since, is_ready): (Time, bool), at: Time) -> bool {
    since + Span::secs(if is_ready { 0 } else { 1 }) <= at
}

fn readiness(pod: &Pod, at: Time) -> Option<(Time, bool)> {
    pod.facts.statuses.iter().rev().find_map(|status| {
        let ready = status.condition("Ready");
        let state =
            (ready.and_then(|ready| ready.since).unwrap_or(status.time), ready.is_some_and(|ready| ready.holds));
        (status.time <= at || had_turned(state, at)).then_some(state)
    })
}

fn instead(pod: &Pod, run: &Run, port: u16, at: Time) -> Option<PortMismatch> {
    let ports = Ports::of(pod, run, at);
    let open = || ports.opened.iter().filter(|open| open.since <= at && !open.is_closed);
    let mut asked = open().filter(|open| open.address.port() == port).peekable();
    if asked.peek().is_some() {
        return (ports.is_complete && asked.all(|open| open.is_loopback())).then_some(PortMismatch::Loopback);
    }
    let declared: Vec<_> = pod.spec.containers.iter().flat_map(|container| &container.ports).copied().collect();
    let opens_it = pod.runs.iter().any(|other| other.facts.listeners.iter().any(|its| its.port == port));
    if !ports.is_complete {
        let is_undeclared = !declared.is_empty() && !declared.contains(&port) && !opens_it;
        return is_undeclared.then(|| PortMismatch::Declares(distinct(declared)));
    }
    let served: Vec<_> = open().filter(|open| !open.is_loopback()).collect();
    let Some(first) = served.first() else { return Some(PortMismatch::Listens(Vec::new())) };
    // Its metrics may be up while the port that it declares is still to come.
    let is_declared = declared.contains(&port);
    let is_to_come = opens_it
        || at - first.since < if is_declared { OPENING_DECLARED } else { OPENING }
        || is_declared && served.iter().all(|open| declared.contains(&open.address.port()));
    (!is_to_come).then(|| PortMismatch::Listens(distinct(served.iter().map(|open| open.address.port()).collect())))
}

fn distinct(mut ports: Vec<u16>) -> Vec<u16> {
    ports.sort_unstable();
    ports.dedup();
    ports.truncate(SHOWN);
    ports
}

fn trouble<'a>(pod: &'a Pod<'a>, at: Time) -> Option<(Code, Option<CauseCode>)> {
    let findings: Vec<Finding> = rules::check(pod).into_iter().map(|Draft { finding, .. }| finding).collect();
    let tells = |finding: &&Finding| {
        let traits = finding.code.traits();
        if traits.ends_run && finding.attempt.is_some() {
            let mut runs = pod.runs_of(finding.container.as_deref().unwrap_or_default());
            let next = runs.find(|run| Some(run.attempt) > finding.attempt).filter(|next| next.start <= at);
            return next.is_none_or(|next| at - next.start < RESTARTING && next.end.is_none_or(|end| end > at));
        }
        match traits.category {
            Category::Node if finding.code != Code::NodeLost => at - finding.time < RECENT,
            Category::Node | Category::Wait => finding.lasted_until() >= at,
            _ => {
                [Code::CrashLoop, Code::NotReady, Code::ReadinessGate].contains(&finding.code)
                    && finding.lasted_until() >= at
            }
        }
    };
    let is_recent = pod.gave_up().is_none_or(|end| at - end < RECENT);
    let told = findings.iter().filter(|finding| is_recent && finding.time <= at).filter(tells);
    // A crash loop is a symptom, but it says more than that the pod is not ready.
    let rank = |finding: &&Finding| {
        (finding.severity == Severity::Critical, finding.code != Code::CrashLoop, finding.severity, finding.time)
    };
    told.max_by_key(rank).map(|finding| (finding.code, finding.cause_code()))
}
