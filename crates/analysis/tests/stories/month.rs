//! Plays a pod for weeks, with calm stretches and faults, as its node would report them.

use podvitals_analysis::Sampler;
use podvitals_model::observation::*;
use podvitals_model::*;

use crate::story::*;

pub(crate) const MINUTE: f64 = 60.0;
pub(crate) const DAY: f64 = 86_400.0;
/// How often a node reports a container's sums, and how often its probes run.
const TICK: f64 = 10.0;
const READINESS: u32 = 1;
const LIVENESS: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    Throttling,
    WorkersCrash,
    ProbeTimesOut,
    LivenessFails,
    Unready,
    Flapping,
    Zombies,
    ChildOom,
    CrashLoop,
}

impl Fault {
    pub(crate) const ALL: [Self; 9] = {
        use Fault::*;
        [Throttling, WorkersCrash, ProbeTimesOut, LivenessFails, Unready, Flapping, Zombies, ChildOom, CrashLoop]
    };

    pub(crate) fn code(self) -> Code {
        match self {
            Self::Throttling => Code::CpuThrottled,
            Self::WorkersCrash => Code::WorkerCrashing,
            Self::ProbeTimesOut => Code::ProbeTimeout,
            Self::LivenessFails => Code::ProbeFailing,
            Self::Unready | Self::Flapping => Code::NotReady,
            Self::Zombies => Code::Zombies,
            Self::ChildOom => Code::OomChild,
            Self::CrashLoop => Code::CrashLoop,
        }
    }
}

pub(crate) struct OldPod {
    pub story: Story,
    /// Seconds since its creation.
    pub age: f64,
    totals: Totals,
    sampler: Sampler,
    is_ready: bool,
    /// For each probe, how many checks in a row have had the same outcome.
    alike: [u32; 2],
}

impl OldPod {
    pub(crate) fn new() -> Self {
        let liveness = Probe { failure_threshold: 100_000, ..probe(ProbeKind::Liveness, exec(LIVENESS)) };
        let probes = vec![probe(ProbeKind::Readiness, exec(READINESS)), liveness];
        let resources = Resources { cpu_limit: Some(250), ..Resources::default() };
        let story = Story::new(spec([ContainerSpec { probes, resources, ..container("app") }]));
        let (totals, sampler) = (Totals::default(), Sampler::default());
        let mut pod = Self { story, age: 1.0, totals, sampler, is_ready: true, alike: [0; 2] };
        pod.start();
        pod
    }

    pub(crate) fn calm(&mut self, seconds: f64) {
        let (start, end) = (self.age, self.age + seconds);
        self.set_ready(true);
        self.totals.zombies = 0;
        while self.age < end {
            // Far from a fault, fewer reports say the same.
            let is_far = self.age - start > 15.0 * MINUTE && end - self.age > 2.0 * MINUTE;
            let ticks = if is_far { ((end - self.age - MINUTE).min(DAY) / TICK) as u32 } else { 1 };
            self.tick(ticks, [None; 2]);
        }
    }

    /// It is still going on when this returns.
    pub(crate) fn suffer(&mut self, fault: Fault, seconds: f64) {
        let (end, mut episode) = (self.age + seconds, (self.age, 2.0));
        for step in 0.. {
            if self.age >= end {
                break;
            }
            let mut outcomes = [None; 2];
            match fault {
                Fault::Throttling => self.throttle(&mut episode, end),
                Fault::WorkersCrash => {
                    // The kernel's budget lets only some through.
                    if step < 4 || step % 6 == 0 {
                        let worker = self.story.process("worker", Role::Child);
                        self.story.ends(&worker, WaitStatus::Signaled(Signal::SEGV));
                    }
                    self.totals.child_crashes += 1;
                }
                Fault::ProbeTimesOut => outcomes[0] = Some(WaitStatus::Signaled(Signal::KILL)),
                Fault::LivenessFails => outcomes[1] = Some(WaitStatus::Exited(1)),
                Fault::Unready => self.set_ready(false),
                Fault::Flapping => self.set_ready(step % 4 >= 2),
                // They cross the threshold again and again.
                Fault::Zombies => self.totals.zombies = if step % 6 == 3 && end - self.age > MINUTE { 18 } else { 25 },
                Fault::ChildOom if step % 6 == 0 => {
                    let worker = self.story.process("worker", Role::Child);
                    self.story.oom(&worker, OomScope::Container, 60 * MIB);
                }
                Fault::CrashLoop if step % 3 == 0 => {
                    self.story.exit(1).trace(Fact::Released);
                    self.age += 1.0;
                    self.start();
                }
                Fault::ChildOom | Fault::CrashLoop => {}
            }
            self.tick(1, outcomes);
        }
    }

    fn start(&mut self) {
        self.story.at(self.age).start("app", "server").report_running(true);
        let command = |digest| CommandTotals { latest: time(self.age), ..CommandTotals::new(Digest(digest)) };
        self.totals = Totals { commands: [READINESS, LIVENESS].map(command).into(), ..Totals::default() };
        (self.sampler, self.is_ready, self.alike) = (Sampler::default(), true, [0; 2]);
    }

    fn set_ready(&mut self, is_ready: bool) {
        if std::mem::replace(&mut self.is_ready, is_ready) != is_ready {
            self.story.report_running(is_ready);
        }
    }

    /// Episodes double in length, up to five minutes.
    fn throttle(&mut self, (start, length): &mut (f64, f64), end: f64) {
        self.totals.throttled_periods += 100;
        self.totals.throttled = self.totals.throttled + Span::from(0.75 * TICK);
        self.totals.cpu = self.totals.cpu + Span::from(0.24 * TICK);
        let now = self.age + TICK;
        if now - *start >= *length || now >= end {
            let episode = Throttled { end: time(now), throttled: Span::from(0.75 * (now - *start)) };
            self.story.at(*start).trace(Fact::Throttled(episode));
            (*start, *length) = (now, (*length * 2.0).min(300.0));
        }
    }

    fn tick(&mut self, ticks: u32, failures: [Option<WaitStatus>; 2]) {
        self.age += TICK * f64::from(ticks);
        self.totals.periods += 100 * u64::from(ticks);
        self.totals.cpu = self.totals.cpu + Span::from(0.01 * TICK * f64::from(ticks));
        for ((sums, failure), alike) in self.totals.commands.iter_mut().zip(failures).zip(&mut self.alike) {
            let is_cut_off = failure == Some(WaitStatus::Signaled(Signal::KILL));
            let took = if is_cut_off { 1.0 } else { 0.02 };
            *alike = if failure.is_some() == (sums.streak > 0) { *alike + 1 } else { 1 };
            if *alike <= 3 && (failure.is_some() || sums.failures > 0) {
                let check = self.story.at(self.age - took - 0.1).process("check", Role::ExecSession);
                self.story.at(self.age - 0.1).session_ends(
                    &check,
                    sums.digest.0,
                    failure.unwrap_or(WaitStatus::Exited(0)),
                );
            }
            sums.runs += ticks;
            sums.failures += u32::from(failure.is_some());
            sums.cut_off += u32::from(is_cut_off);
            sums.streak = if failure.is_some() { sums.streak + 1 } else { 0 };
            sums.took = sums.took + Span::from(took * f64::from(ticks));
            (sums.slowest, sums.latest) = (sums.slowest.max(Span::from(took)), time(self.age - 0.1));
        }
        self.story.at(self.age).sample(&mut self.sampler, self.totals.clone());
    }
}
