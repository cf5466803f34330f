//! One attempt of one container.

use std::cell::OnceCell;

use super::facts::{At, FactsById, RunFacts};
use super::pod::sharpen;
use super::state::{Pod, Run, Verdict};
use podvitals_model::observation::{
    Action, ContainerState, Delivery, Exec, Exit, GapReason, KubeEvent, KubeEventKind, LastWords, Origin, Process,
    Role, SignalSent, WordsSource,
};
use podvitals_model::program;
use podvitals_model::{ContainerId, Digest, Ending, ExecKind, Name, ProbeKind, Signal, Span, Time, Trigger};

/// How long a restarted agent may take to adopt a container that is still there.
const ADOPTION: Span = Span::secs(30);

/// Tells runs from sandboxes, and gives each run its start, end and attempt.
pub(super) fn gather<'a>(pod: &Pod<'a>, by_id: FactsById<'a>) -> (Vec<Run<'a>>, Vec<RunFacts<'a>>) {
    let has_own_kernel = pod.spec.runtime_class.as_deref().is_some_and(program::is_sandboxing) || is_sandboxed(&by_id);
    let (mut runs, mut sandboxes) = (Vec::new(), Vec::new());
    for (id, facts) in by_id.0 {
        match facts.name {
            None => sandboxes.push(facts),
            Some(_) if has_own_kernel => runs.extend(Run::new(pod, id, facts.without_kernel())),
            Some(_) => runs.extend(Run::new(pod, id, facts)),
        }
    }
    runs.retain(|run| {
        let mut elided = pod.facts.elided.iter().filter(|elided| elided.container == run.spec.name);
        !elided.any(|elided| (elided.start..elided.end).contains(&run.start))
    });
    runs.sort_by_key(|run| (run.start, run.facts.attempt, run.id));
    for place in 0..runs.len() {
        let (earlier, rest) = runs.split_at_mut(place);
        let run = &mut rest[0];
        let previous = earlier.iter_mut().rfind(|other| other.spec.name == run.spec.name);
        let at_least = previous.as_ref().map_or(0, |previous| previous.attempt.saturating_add(1));
        run.attempt = run.facts.attempt.unwrap_or(0).max(at_least);
        if let Some(previous) = previous {
            previous.is_latest = false;
            previous.end.get_or_insert(run.start);
        }
    }
    (runs, sandboxes)
}

/// Whether the pod's cgroups hold gVisor's or Kata's processes in place of its own.
fn is_sandboxed(by_id: &FactsById) -> bool {
    let mut is_shown = false;
    for (_, facts) in &by_id.0 {
        let targets = facts.signals.iter().map(|signal| &signal.fact.target);
        let mut others = facts.exits.iter().map(|exit| &exit.fact.process).chain(targets);
        let first = facts.init_exec().map(|exec| &exec.fact.program);
        let init = first.or_else(|| others.find(|process| process.role == Role::Init).map(|init| &init.name));
        if init.is_some_and(|init| !program::is_sandbox_process(init)) {
            return false;
        }
        // A container's own command can be QEMU or virtiofsd, as in KubeVirt, but the sandbox's cannot.
        let is_gvisor = |init: &Name| init.starts_with("runsc") || *init == "exe" && facts.created.is_some();
        is_shown |= if facts.name.is_none() { init.is_some() } else { first.is_some_and(is_gvisor) };
        is_shown |= facts.signals.iter().any(|signal| signal.is_from_runtime() && signal.sender.starts_with("runsc"));
    }
    is_shown
}

impl<'a> RunFacts<'a> {
    pub(crate) fn init_exec(&self) -> Option<At<'a, Exec>> {
        self.execs.iter().copied().find(|exec| exec.process.role == Role::Init)
    }

    pub(crate) fn init_exit(&self) -> Option<At<'a, Exit>> {
        self.exits.iter().copied().find(|exit| exit.process.role == Role::Init)
    }

    fn start(&self) -> Option<Time> {
        let running = self.statuses.iter().find_map(|status| match status.state {
            ContainerState::Running(since) => Some(since),
            _ => None,
        });
        let reported = running.or(self.terminated.and_then(|terminated| terminated.started));
        // After an adoption, an exec by the first process is not its first.
        let exec = self.init_exec().filter(|_| self.created.is_some() || reported.is_none()).map(|exec| exec.time);
        let never_started = self.terminated.map(|end| self.created.or(end.finished).unwrap_or(end.time));
        exec.or(reported.max(self.created).filter(|_| reported.is_some())).or(never_started).or(self.adopted)
    }
}

impl<'a> Run<'a> {
    fn new(pod: &Pod<'a>, id: ContainerId, facts: RunFacts<'a>) -> Option<Self> {
        let (name, start, exit) = (facts.name?, facts.start()?, facts.init_exit());
        let reported = facts.terminated.map(|end| end.finished.map_or(end.time, |time| sharpen(time, end.time)));
        let end = exit.map(|exit| exit.time).or(reported).or(facts.released).or_else(|| vanished(pod, &facts));
        let specs = pod.facts.specs.iter().filter_map(|spec| Some((spec.time, spec.fact.container(name)?)));
        let (_, spec) =
            specs.reduce(|older, newer| if end.is_none_or(|end| newer.0 <= end) { newer } else { older })?;
        let (end, verdict) = (end.map(|end| end.max(start)), Verdict::default());
        Some(Self {
            id,
            spec,
            attempt: 0,
            start,
            end,
            is_latest: true,
            facts,
            exit,
            stop: None,
            verdict,
            series: OnceCell::new(),
            readiness: OnceCell::new(),
        })
    }

    pub(crate) fn trigger(&self) -> Trigger {
        self.stop.as_ref().map_or(self.verdict.trigger, |stop| stop.trigger)
    }

    pub(crate) fn ended(&self, ending: Ending) -> bool {
        self.verdict.ending == Some(ending)
    }

    /// When its cgroup was made, or else its start.
    pub(crate) fn created(&self) -> Time {
        self.facts.created.unwrap_or(self.start).min(self.start)
    }

    /// When it was asked to stop.
    pub(crate) fn asked(&self) -> Option<Time> {
        self.stop.as_ref().map(|stop| stop.requested)
    }

    /// When it was asked to stop or ended, or else `now`. What goes wrong later is part of stopping.
    pub(crate) fn working_until(&self, now: Time) -> Time {
        self.asked().or(self.end).unwrap_or(now)
    }

    pub(crate) fn last_words(&self, source: WordsSource) -> Option<At<'a, LastWords>> {
        self.facts.last_words.iter().copied().rfind(|words| words.source == source)
    }

    /// Whether the kernel was watching it at all.
    pub(crate) fn is_traced(&self) -> bool {
        self.facts.created.or(self.facts.adopted).is_some() || self.init().is_some()
    }

    /// Its first process, as last seen.
    pub(crate) fn init(&self) -> Option<&'a Process> {
        let signaled = || self.signals_to_init().next_back().map(|signal| &signal.fact.target);
        let started = || self.facts.init_exec().map(|exec| &exec.fact.process);
        self.exit.map(|exit| &exit.fact.process).or_else(signaled).or_else(started)
    }

    /// Whether its first process is a shell. One that runs a script is named after that, cut to 15 bytes.
    pub(crate) fn init_is_shell(&self) -> bool {
        let exec = self.facts.execs.iter().rfind(|exec| exec.process.role == Role::Init);
        let by_exec = exec.is_some_and(|exec| program::runs_in_shell(&exec.program, exec.loaded.as_deref()));
        // A name other than that of its last exec comes of an exec that was not seen.
        let is_settled =
            |init: &Process| exec.is_some_and(|exec| exec.loaded.is_some() && exec.process.name == init.name);
        by_exec || self.init().is_some_and(|init| !is_settled(init) && program::is_shell(&init.name))
    }

    /// What an exec started. A program that runs itself anew through /proc/self/exe gives its name only afterwards.
    pub(crate) fn program_of<'e>(&'e self, exec: &'e Exec) -> &'e Name {
        if exec.program != "exe" {
            return &exec.program;
        }
        let exited = self.facts.exits.iter().map(|exit| &exit.fact.process);
        let mut seen = exited.chain(self.facts.signals.iter().map(|signal| &signal.fact.target));
        let same = seen.find(|process| (process.pid, process.started) == (exec.process.pid, exec.process.started));
        same.map_or(&exec.program, |process| &process.name)
    }

    pub(crate) fn signals_to_init(&self) -> impl DoubleEndedIterator<Item = At<'a, SignalSent>> {
        self.facts.signals.iter().copied().filter(|signal| signal.target.role == Role::Init)
    }

    /// The SIGKILLs that its other processes got because the first had ended.
    pub(crate) fn taken_down(&self) -> impl Iterator<Item = At<'a, SignalSent>> {
        self.facts.signals.iter().copied().filter(|signal| {
            // Without a PID namespace of its own, it is the runtime that clears up.
            let by_runtime = signal.is_from_runtime() && self.exit.is_some_and(|exit| exit.time <= signal.time);
            let is_child_kill = signal.signal == Signal::KILL && signal.target.role == Role::Child;
            is_child_kill && (signal.origin == Origin::Teardown || by_runtime)
        })
    }

    /// When a status first showed it running, which kubelet allows only once postStart has returned.
    pub(crate) fn reported_running(&self) -> Option<Time> {
        let status = self.facts.statuses.iter().find(|status| matches!(status.state, ContainerState::Running(_)))?;
        Some(if status.delivery == Delivery::Listed { self.start } else { status.time })
    }

    /// When its startup probe, if any, had passed.
    pub(crate) fn started_up(&self) -> Option<Time> {
        let status = self.facts.statuses.iter().find(|status| status.started)?;
        Some(if status.delivery == Delivery::Listed { self.start } else { status.time })
    }

    /// Each time that it became ready (true) or unready again (false).
    pub(crate) fn readiness(&self, pod: &Pod) -> &[(Time, bool)] {
        self.readiness.get_or_init(|| self.read_readiness(pod))
    }

    fn read_readiness(&self, pod: &Pod) -> Vec<(Time, bool)> {
        let mut changes: Vec<(Time, bool)> = Vec::new();
        for status in self.facts.statuses.iter().filter(|status| matches!(status.state, ContainerState::Running(_))) {
            let (last_change, was_ready) = changes.last().copied().unwrap_or((self.start, false));
            // A list says nothing of when, but the pod's condition in the same list does.
            let of_pod = || pod.facts.statuses.iter().rfind(|of_pod| of_pod.time <= status.time);
            let listed = (status.delivery == Delivery::Listed).then(of_pod).flatten();
            let condition = listed.and_then(|of_pod| of_pod.fact.condition("ContainersReady"));
            let since = condition.filter(|condition| condition.holds == status.ready).and_then(|c| c.since);
            if status.ready != was_ready {
                let time = if status.delivery == Delivery::Listed { since.unwrap_or(last_change) } else { status.time };
                changes.push((time.max(last_change), status.ready));
            } else if status.delivery == Delivery::Listed && changes.is_empty() {
                // The condition can only have turned false during this run if it was true before.
                let lost = since.filter(|since| *since > self.start + Span::secs(2));
                changes.extend(lost.into_iter().flat_map(|lost| [(self.start, true), (lost, false)]));
            }
        }
        changes
    }

    pub(crate) fn first_ready(&self, pod: &Pod) -> Option<Time> {
        self.readiness(pod).first().map(|(time, _)| *time)
    }

    /// What the spec says that a command is for. Of probes with one command, the one that can do most harm is named.
    pub(crate) fn purpose(&self, digest: Digest) -> (ExecKind, Option<ProbeKind>) {
        let mut probes = [ProbeKind::Liveness, ProbeKind::Readiness, ProbeKind::Startup].into_iter();
        let runs_it = |action: &Action| action.digest() == Some(digest);
        match probes.find(|kind| self.spec.probe(*kind).is_some_and(|probe| runs_it(&probe.action))) {
            Some(kind) => (ExecKind::Probe, Some(kind)),
            None if self.spec.post_start.iter().chain(&self.spec.pre_stop).any(runs_it) => (ExecKind::Hook, None),
            None => (ExecKind::Exec, None),
        }
    }

    /// Which probe a process was. Those with one command differ in when they run, and in when they are cut off.
    pub(crate) fn probe_behind(&self, digest: Digest, started: Time, cut_off_after: Option<Span>) -> Option<ProbeKind> {
        let is_starting =
            self.spec.probe(ProbeKind::Startup).is_some() && self.started_up().is_none_or(|up| started < up);
        let same_command = self.spec.probes.iter().filter(|probe| probe.action.digest() == Some(digest));
        let likeliest = same_command.min_by_key(|probe| {
            let is_its_turn = (probe.kind == ProbeKind::Startup) == is_starting;
            let is_due = started + Span::secs(2) >= self.start + probe.initial_delay;
            let misfit = cut_off_after.map(|took| (probe.timeout - took).abs());
            (!is_its_turn, !is_due, misfit, probe.kind != ProbeKind::Liveness)
        });
        likeliest.map(|probe| probe.kind)
    }

    /// The digest of an exec hook, unless a probe or the other hook runs the same command and could be taken for it.
    pub(crate) fn hook_digest(&self, hook: &Action) -> Option<Digest> {
        let probes = self.spec.probes.iter().map(|probe| &probe.action);
        let actions = probes.chain(&self.spec.post_start).chain(&self.spec.pre_stop);
        hook.digest().filter(|digest| actions.filter(|action| action.digest() == Some(*digest)).count() == 1)
    }

    pub(crate) fn hook_exec(&self, hook: &Action) -> Option<At<'a, Exec>> {
        let digest = self.hook_digest(hook)?;
        self.facts.execs.iter().copied().rfind(|exec| exec.digest == Some(digest))
    }

    pub(crate) fn hook_exit(&self, hook: &Action) -> Option<At<'a, Exit>> {
        let exec = self.hook_exec(hook)?;
        self.exits_of(exec.digest?).find(|exit| exit.time >= exec.time)
    }

    /// The reported exits of one probe or hook command.
    pub(crate) fn exits_of(&self, digest: Digest) -> impl DoubleEndedIterator<Item = At<'a, Exit>> {
        self.facts
            .exits
            .iter()
            .copied()
            .filter(move |exit| exit.session.as_ref().is_some_and(|run| run.digest == digest))
    }

    /// When the runtime tried to start a command in the container and could not.
    pub(crate) fn failed_entries(&self) -> impl DoubleEndedIterator<Item = At<'a, Exit>> {
        self.facts.exits.iter().copied().filter(|exit| exit.process.role == Role::Runtime)
    }

    /// The Events about its container, of the kinds that `wanted` picks, from its own time.
    pub(crate) fn events<'p>(
        &self,
        pod: &Pod<'p>,
        wanted: impl Fn(KubeEventKind) -> bool,
    ) -> impl DoubleEndedIterator<Item = At<'p, KubeEvent>> {
        let lifetime = self.start..=self.end.unwrap_or(Time::MAX);
        pod.events(wanted)
            .filter(move |event| event.container.as_ref() == Some(&self.spec.name) && lifetime.contains(&event.time))
    }
}

/// When a container whose end nobody reported can no longer be there.
fn vanished(pod: &Pod, facts: &RunFacts) -> Option<Time> {
    let is_traced = facts.created.or(facts.adopted);
    let restarts = pod.facts.gaps.iter().filter(|gap| gap.reason == GapReason::AgentDown);
    let not_found_again = restarts
        .filter(|gap| is_traced.is_some() && facts.created.max(facts.adopted) < Some(gap.start))
        .find_map(|gap| gap.end.filter(|end| pod.now - *end >= ADOPTION));
    // Processes can outlive the API object, so it only speaks for those that the kernel does not see.
    let with_the_pod = pod.finished().or(pod.gone()).filter(|_| is_traced.is_none());
    [not_found_again.filter(|_| pod.gone().is_some()), with_the_pod, pod.node_removed()].into_iter().flatten().min()
}
