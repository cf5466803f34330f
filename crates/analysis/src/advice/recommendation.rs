//! What a rule of advice yields, before it is put into words.

use podvitals_model::advice::{Basis, Change, Topic, Verdict};
use podvitals_model::observation::{ContainerKind, ContainerSpec};
use podvitals_model::timeline::Finding;
use podvitals_model::{Name, ProbeKind, Severity, Span};
use serde_json::Value;

use super::window::Window;

pub(crate) struct Recommendation<'a> {
    pub topic: Topic,
    pub container: Option<&'a ContainerSpec>,
    pub conclusion: Conclusion<'a>,
    pub basis: Basis,
    pub samples: u32,
    pub evidence: Vec<Evidence<'a>>,
    pub changes: Vec<Change>,
}

/// A memory request and limit, in bytes.
pub(crate) type Memory = (Option<u64>, Option<u64>);

/// What a rule makes of a setting. CPU is in millicores, and memory in bytes.
pub(crate) enum Conclusion<'a> {
    RaiseGrace {
        from: Span,
        seconds: u32,
    },
    SignalIgnored {
        container: &'a Name,
    },
    KillsItsChildren {
        container: &'a Name,
    },
    StopWaits {
        container: &'a Name,
    },
    GraceCovers {
        grace: Span,
        slowest: Span,
    },
    FewStops {
        seen: usize,
        needed: usize,
        slowest: Span,
    },
    NoStop,

    AddDelay(Span),
    LongDelay(Span),
    NoStopBehindService,

    AddStartupProbe {
        seconds: u32,
    },
    RaiseStartupBudget {
        from: Span,
        to: Span,
    },
    StartsInTime {
        slowest: Span,
        allowed: Span,
    },
    FewStarts {
        seen: usize,
        needed: usize,
        slowest: Span,
    },
    NoStart,
    NoReadinessProbe,

    RaiseTimeout {
        probe: ProbeKind,
        from: Span,
        seconds: u32,
    },
    ChecksInTime {
        probe: ProbeKind,
        mean: Span,
        timeout: Span,
    },
    StartupProbePasses {
        timeout: Span,
    },
    FewChecks {
        probe: ProbeKind,
        seen: u32,
        needed: u32,
    },

    RaiseMemory {
        from: Memory,
        to: Memory,
    },
    PodMemoryLimit,
    MemoryLeaks,
    LowerMemory {
        request: u64,
        enough: u64,
    },
    MemoryFits {
        peak: u64,
        settings: Memory,
    },

    RaiseCpuLimit {
        from: u32,
        to: u32,
    },
    RaiseCpuRequest {
        from: Option<u32>,
        to: u32,
    },
    PodCpuLimit,
    LowerCpu {
        request: u32,
        enough: u32,
    },
    CpuFits {
        mean: u32,
        request: Option<u32>,
    },

    /// Of the recommendation's topic, which is `memory` or `cpu`.
    WatchedBriefly {
        watched: Span,
        needed: Span,
    },
    NotSampled,

    MakeSidecar,
}

/// One line of what a conclusion rests on.
pub(crate) enum Evidence<'a> {
    LowerBound,
    EarlierRevisions,
    Fix(&'a Finding),

    KilledStopping { container: &'a Name, after: Span, stops: usize },
    Stops { container: &'a Name, needs: Spread, drain: Span },
    ShortStops(usize),

    GoneAtOnce(Spread),
    SleepAction,
    DelayCost,

    KilledStarting { runs: usize, longest: Span, window: Window },
    Starts(Spread),
    EarliestKill { probe: ProbeKind, after: Span },

    Timeouts { timeouts: u32, checks: Option<u32>, window: Window },
    Checks { mean: Span, slowest: Span, window: Window },
    ThrottledMeanwhile,
    SlowWhileStarting,

    OomKills { kills: u32, window: Window },
    OldOomKill { ago: Span },
    MayLeak,
    Thrashed { window: Window },
    Peak { bytes: u64, watched: Span, window: Window },
    Tmpfs { bytes: u64 },
    MostlyTmpfs,
    Jvm,

    HeldBack { times: usize, throttled: Span, window: Window },
    CpuUse { mean: u32, peak: u32, window: Window },

    HoldsJobOpen { pods: usize },
    StoppedFirst { stops: usize },
    HowToMakeSidecar,
}

/// How some times are spread.
pub(crate) struct Spread {
    /// None for a single one.
    pub median: Option<Span>,
    pub slowest: Span,
}

impl FromIterator<Span> for Spread {
    fn from_iter<I: IntoIterator<Item = Span>>(spans: I) -> Self {
        let mut spans = Vec::from_iter(spans);
        spans.sort();
        let median = (spans.len() > 1).then(|| spans[(spans.len() - 1) / 2]);
        Self { median, slowest: spans.pop().unwrap_or_default() }
    }
}

impl Conclusion<'_> {
    pub(crate) fn verdict(&self) -> Verdict {
        match self {
            Self::RaiseGrace { .. }
            | Self::AddDelay(_)
            | Self::AddStartupProbe { .. }
            | Self::RaiseStartupBudget { .. }
            | Self::RaiseTimeout { .. }
            | Self::RaiseMemory { .. }
            | Self::RaiseCpuLimit { .. }
            | Self::RaiseCpuRequest { .. } => Verdict::Change,
            Self::SignalIgnored { .. }
            | Self::KillsItsChildren { .. }
            | Self::StopWaits { .. }
            | Self::LongDelay(_)
            | Self::PodMemoryLimit
            | Self::MemoryLeaks
            | Self::LowerMemory { .. }
            | Self::PodCpuLimit
            | Self::LowerCpu { .. }
            | Self::MakeSidecar => Verdict::Review,
            Self::FewStops { .. }
            | Self::NoStop
            | Self::NoStopBehindService
            | Self::FewStarts { .. }
            | Self::NoStart
            | Self::NoReadinessProbe
            | Self::FewChecks { .. }
            | Self::WatchedBriefly { .. }
            | Self::NotSampled => Verdict::NotEnoughData,
            Self::GraceCovers { .. }
            | Self::StartsInTime { .. }
            | Self::ChecksInTime { .. }
            | Self::StartupProbePasses { .. }
            | Self::MemoryFits { .. }
            | Self::CpuFits { .. } => Verdict::Keep,
        }
    }
}

impl<'a> Recommendation<'a> {
    pub(super) fn new(topic: Topic, container: Option<&'a ContainerSpec>, conclusion: Conclusion<'a>) -> Self {
        let (evidence, changes) = (Vec::new(), Vec::new());
        Self { topic, container, conclusion, basis: Basis::Measured, samples: 0, evidence, changes }
    }

    /// It is critical where runs are killed for want of it.
    pub(crate) fn severity(&self) -> Option<Severity> {
        let severity = if self.basis == Basis::LowerBound { Severity::Critical } else { Severity::Warning };
        (self.conclusion.verdict() <= Verdict::Review).then_some(severity)
    }

    pub(super) fn samples(self, samples: impl TryInto<u32>) -> Self {
        Self { samples: samples.try_into().unwrap_or(u32::MAX), ..self }
    }

    pub(super) fn lower_bound(self, samples: impl TryInto<u32>) -> Self {
        Self { basis: Basis::LowerBound, ..self.samples(samples) }.because([Evidence::LowerBound])
    }

    pub(super) fn because(mut self, evidence: impl IntoIterator<Item = Evidence<'a>>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    pub(super) fn set(mut self, field: &str, value: impl Into<Value>) -> Self {
        let in_init_containers = self.container.is_some_and(|container| container.kind != ContainerKind::App);
        self.changes.push(Change { field: field.into(), value: value.into(), in_init_containers, handler_from: None });
        self
    }
}

/// In seconds, up to the next multiple of `step`. A kill comes a moment after its deadline, and that is no step more.
pub(super) fn round_up(span: Span, step: u32) -> u32 {
    (((span.as_secs() - 0.2) / f64::from(step)).ceil() as u32).max(1).saturating_mul(step)
}
