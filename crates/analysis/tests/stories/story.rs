//! Tells a pod's life step by step, as the sources would observe it.

use podvitals_analysis::{Analyze, Sampler};
use podvitals_model::observation::*;
use podvitals_model::timeline::{Finding, Run};
use podvitals_model::*;

pub(crate) const MIB: u64 = 1 << 20;
const BEGINNING: Time = Time::from_nanos(1_800_000_000_000_000_000);

pub(crate) fn time(seconds: f64) -> Time {
    BEGINNING + Span::from(seconds)
}

pub(crate) fn container(name: &str) -> ContainerSpec {
    ContainerSpec { name: name.into(), image: "app:1".into(), ..ContainerSpec::default() }
}

pub(crate) fn exec(digest: u32) -> Action {
    Action::Exec { program: "check".into(), digest: Digest(digest) }
}

pub(crate) fn http() -> Action {
    Action::Http { port: "80".into(), path: "/".into() }
}

/// Every 10 s with a timeout of 1 s, failing on the third try.
pub(crate) fn probe(kind: ProbeKind, action: Action) -> Probe {
    let (initial_delay, period, timeout) = (Span::ZERO, Span::secs(10), Span::secs(1));
    Probe {
        kind,
        action,
        initial_delay,
        period,
        timeout,
        failure_threshold: 3,
        grace: None,
        is_https: false,
        has_host: false,
    }
}

pub(crate) fn spec(containers: impl IntoIterator<Item = ContainerSpec>) -> PodSpec {
    let (name, namespace, node) = ("web-1".into(), "shop".into(), Some("node1".into()));
    let containers = containers.into_iter().collect();
    PodSpec { name, namespace, node, created: BEGINNING, grace: Span::secs(30), containers, ..PodSpec::default() }
}

#[derive(Clone)]
struct Attempt {
    name: Name,
    id: ContainerId,
    restarts: u32,
    init: Process,
}

pub(crate) struct Story {
    pub history: PodHistory,
    pub status: PodStatus,
    now: Time,
    /// The last is the one that steps are about.
    attempts: Vec<Attempt>,
    next_pid: u32,
}

impl Story {
    pub(crate) fn new(spec: PodSpec) -> Self {
        let (history, status) = (PodHistory::new(PodUid::new("uid")), PodStatus::default());
        let mut story = Self { history, status, now: BEGINNING, attempts: Vec::new(), next_pid: 100 };
        story.see(Fact::Spec(Box::new(spec))).set_status(|_| {});
        story
    }

    /// A pod of one container whose first process, `program`, started at 1 s and was reported running at 2 s.
    pub(crate) fn running(container: ContainerSpec, program: &str) -> Self {
        let name = container.name.clone();
        let is_ready = container.probes.iter().all(|probe| probe.kind == ProbeKind::Liveness);
        let mut story = Self::new(spec([container]));
        story.at(1.0).start(&name, program).at(2.0).report_running(is_ready);
        story
    }

    pub(crate) fn at(&mut self, seconds: f64) -> &mut Self {
        self.now = time(seconds);
        self
    }

    /// Makes the following steps about that container's latest run.
    pub(crate) fn on(&mut self, name: &str) -> &mut Self {
        let place = self.attempts.iter().rposition(|attempt| attempt.name == name).expect("a started container");
        let attempt = self.attempts.remove(place);
        self.attempts.push(attempt);
        self
    }

    pub(crate) fn see(&mut self, fact: Fact) -> &mut Self {
        self.history.insert(Observation::of_pod(self.now, PodUid::default(), fact));
        self.now = self.now + Span::nanos(1000);
        self
    }

    pub(crate) fn trace(&mut self, fact: Fact) -> &mut Self {
        self.history.insert(Observation::of_container(self.now, PodUid::default(), self.attempt().id, fact));
        self.now = self.now + Span::nanos(1000);
        self
    }

    fn attempt(&self) -> Attempt {
        self.attempts.last().expect("a started container").clone()
    }

    pub(crate) fn init(&self) -> Process {
        self.attempt().init
    }

    pub(crate) fn process(&mut self, name: &str, role: Role) -> Process {
        self.next_pid += 1;
        let inner_pid = if role == Role::Init { 1 } else { self.next_pid - 100 };
        Process { pid: self.next_pid, inner_pid, name: name.into(), role, started: self.now }
    }

    /// A new run that the kernel does not see.
    pub(crate) fn start_unseen(&mut self, name: &str, program: &str) -> &mut Self {
        let restarts = self.attempts.iter().filter(|attempt| attempt.name == name).count() as u32;
        let init = self.process(program, Role::Init);
        self.attempts.push(Attempt { name: name.into(), id: u64::from(init.pid).into(), restarts, init });
        self
    }

    pub(crate) fn start(&mut self, name: &str, program: &str) -> &mut Self {
        let init = self.start_unseen(name, program).init();
        self.trace(Fact::Created).trace(Fact::Named(name.into())).run(&init, None)
    }

    pub(crate) fn run(&mut self, process: &Process, digest: Option<Digest>) -> &mut Self {
        let (process, program) = (process.clone(), process.name.clone());
        self.trace(Fact::Exec(Box::new(Exec {
            process,
            program,
            loaded: None,
            digest,
            arguments: None,
            score_adjust: None,
        })))
    }

    pub(crate) fn child(&mut self, name: &str) -> Process {
        let child = self.process(name, Role::Child);
        self.run(&child, None);
        child
    }

    pub(crate) fn session(&mut self, digest: u32) -> Process {
        let session = self.process("check", Role::ExecSession);
        self.run(&session, Some(Digest(digest)));
        session
    }

    pub(crate) fn session_ends(&mut self, process: &Process, digest: u32, status: WaitStatus) -> &mut Self {
        let (took, cut_off) = (self.now - process.started, status == WaitStatus::Signaled(Signal::KILL));
        let session = Some(ExecRun { digest: Digest(digest), took, throttled: Span::ZERO, cut_off });
        self.trace(Fact::Exit(Box::new(Exit { process: process.clone(), status, parent: "runc".into(), session })))
    }

    pub(crate) fn ends(&mut self, process: &Process, status: WaitStatus) -> &mut Self {
        let parent = self.init().name;
        self.trace(Fact::Exit(Box::new(Exit { process: process.clone(), status, parent, session: None })))
    }

    pub(crate) fn send(
        &mut self,
        from: (Origin, &str),
        signal: Signal,
        to: &Process,
        result: SignalResult,
    ) -> &mut Self {
        let (origin, sender, target) = (from.0, from.1.into(), to.clone());
        // Processes named `server` have a handler for SIGTERM.
        let handles = SignalSet(if to.name == "server" { 1 << 14 } else { 0 });
        self.trace(Fact::Signal(Box::new(SignalSent {
            signal,
            target,
            origin,
            sender,
            sender_pid: 7,
            result,
            handles,
        })))
    }

    pub(crate) fn stop_signal(&mut self, result: SignalResult) -> &mut Self {
        self.send((Origin::Host, "runc"), Signal::TERM, &self.init(), result)
    }

    pub(crate) fn take_down(&mut self, child: &Process) -> &mut Self {
        self.send((Origin::Teardown, ""), Signal::KILL, child, SignalResult::Default)
    }

    /// The first process exits, and a status says so.
    pub(crate) fn exit(&mut self, code: u8) -> &mut Self {
        self.ends(&self.init(), WaitStatus::Exited(code)).report_end(code.into(), "Error")
    }

    pub(crate) fn die(&mut self, signal: Signal) -> &mut Self {
        self.ends(&self.init(), WaitStatus::Signaled(signal)).report_end(signal.exit_code(), "Error")
    }

    pub(crate) fn deadline_kill(&mut self) -> &mut Self {
        self.send((Origin::Host, "runc"), Signal::KILL, &self.init(), SignalResult::Default).die(Signal::KILL)
    }

    pub(crate) fn oom(&mut self, victim: &Process, scope: OomScope, anon: u64) -> &mut Self {
        let (victim, limit, rss) = (victim.clone(), Some(64 * MIB), Some(Memory { anon, ..Memory::default() }));
        self.trace(Fact::Oom(Box::new(OomKill {
            victim,
            scope,
            limit,
            rss,
            charged: None,
            score_adjust: 1000,
            curve: Vec::new(),
        })))
    }

    pub(crate) fn totals(&mut self, totals: Totals) -> &mut Self {
        self.trace(Fact::Totals(Box::new(Totals { since: self.init().started, ..totals })))
    }

    /// The sums, with the points of the time series that an agent would keep of them.
    pub(crate) fn sample(&mut self, sampler: &mut Sampler, totals: Totals) -> &mut Self {
        let fact = Fact::Totals(Box::new(Totals { since: self.init().started, ..totals }));
        let sums = Observation::of_container(self.now, PodUid::default(), self.attempt().id, fact);
        let samples = sampler.observe(&sums, Some(&PodSpec::default()));
        self.history.extend(samples.into_iter().chain([sums]));
        self
    }

    pub(crate) fn report(&mut self, state: ContainerState, ready: bool) -> &mut Self {
        self.deliver(Delivery::Watched, state, ready)
    }

    pub(crate) fn list_running(&mut self, ready: bool) -> &mut Self {
        self.deliver(Delivery::Listed, ContainerState::Running(self.init().started), ready)
    }

    fn deliver(&mut self, delivery: Delivery, state: ContainerState, ready: bool) -> &mut Self {
        let Attempt { name, id, restarts, .. } = self.attempt();
        let status = ContainerStatus {
            delivery,
            name,
            id: Some(id),
            restarts,
            ready,
            started: ready,
            state,
            last: None,
            image_digest: None,
        };
        self.see(Fact::Container(Box::new(status)))
    }

    pub(crate) fn report_running(&mut self, ready: bool) -> &mut Self {
        self.report(ContainerState::Running(self.init().started), ready)
    }

    pub(crate) fn report_end(&mut self, exit_code: i32, reason: &str) -> &mut Self {
        self.report_end_with(exit_code, reason, "")
    }

    pub(crate) fn report_end_with(&mut self, exit_code: i32, reason: &str, message: &str) -> &mut Self {
        let (id, started, finished) = (Some(self.attempt().id), Some(self.init().started), Some(self.now));
        let end = Terminated { id, exit_code, reason: reason.into(), message: message.into(), started, finished };
        self.report(ContainerState::Terminated(end), false)
    }

    pub(crate) fn report_waiting(&mut self, name: &str, reason: &str, message: &str) -> &mut Self {
        let state = ContainerState::Waiting(Waiting { reason: reason.into(), message: message.into() });
        let (delivery, name, ready, started) = (Delivery::Watched, name.into(), false, false);
        let status = ContainerStatus {
            delivery,
            name,
            id: None,
            restarts: 0,
            ready,
            started,
            state,
            last: None,
            image_digest: None,
        };
        self.see(Fact::Container(Box::new(status)))
    }

    pub(crate) fn set_status(&mut self, change: impl FnOnce(&mut PodStatus)) -> &mut Self {
        change(&mut self.status);
        self.see(Fact::Status(Box::new(self.status.clone())))
    }

    pub(crate) fn condition(&mut self, kind: &str, holds: bool, reason: &str) -> &mut Self {
        let (kind, since, reason) = (kind.into(), Some(self.now), reason.into());
        self.status.conditions.retain(|condition| condition.kind != kind);
        self.set_status(|status| {
            status.conditions.push(Condition { kind, holds, since, reason, message: String::new() })
        })
    }

    pub(crate) fn delete(&mut self, grace: i64) -> &mut Self {
        let deletion = Deletion { requested: self.now, grace: Span::secs(grace) };
        self.set_status(|status| status.deletion = Some(deletion))
    }

    pub(crate) fn remove(&mut self) -> &mut Self {
        self.see(Fact::Removed(Delivery::Watched))
    }

    pub(crate) fn event(&mut self, kind: KubeEventKind, container: Option<&str>, message: &str) -> &mut Self {
        let (container, message) = (container.map(Name::from), message.into());
        self.see(Fact::Event(Box::new(KubeEvent { kind, container, message, count: 1, first: self.now })))
    }

    pub(crate) fn gap(&mut self, reason: GapReason, start: f64, end: Option<f64>) -> &mut Self {
        self.see(Fact::Gap(Gap::new(time(start), end.map(time), reason)))
    }

    /// The same history as another pod's.
    pub(crate) fn copy(&self, uid: &str) -> PodHistory {
        let mut copy = PodHistory::new(PodUid::new(uid));
        copy.extend(self.history.observations().iter().cloned());
        copy
    }

    pub(crate) fn timeline(&self) -> Timeline {
        self.history.timeline(self.now)
    }

    /// The codes of the findings above `info`.
    pub(crate) fn alarms(&self) -> Vec<Code> {
        let findings = self.timeline().findings;
        findings.iter().filter(|finding| finding.severity > Severity::Info).map(|finding| finding.code).collect()
    }

    pub(crate) fn finding(&self, code: Code) -> Option<Finding> {
        self.timeline().findings.into_iter().find(|finding| finding.code == code)
    }

    /// All that the finding says. It must be there.
    #[track_caller]
    pub(crate) fn words(&self, code: Code) -> String {
        let Some(finding) = self.finding(code) else { panic!("no {code} in {:#?}", self.timeline().findings) };
        [finding.summary, finding.evidence.join("\n"), finding.fix].join("\n")
    }

    pub(crate) fn first_run(&self, name: &str) -> Run {
        self.timeline().runs.into_iter().find(|run| run.container == name).expect("a run")
    }

    pub(crate) fn verdict(&self, name: &str) -> (Trigger, Option<Ending>) {
        let run = self.first_run(name);
        (run.trigger, run.ending)
    }
}
