//! What shows that a run was still starting.

use podvitals_model::observation::{Probe, Role};
use podvitals_model::{Name, Span, Time};

use super::activity::{Bottleneck, Samples};
use crate::lifecycle::Run;

/// The share of one CPU, or of the time spent throttled, that no idle server reaches.
const BUSY: f64 = 0.25;

pub(crate) struct StillStarting<'a> {
    pub probe: &'a Probe,
    pub sign: StartingSign<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum StartingSign<'a> {
    /// It had not opened this port yet, or else any.
    NoPort(Option<u16>),
    /// It opened the probe's port only after the last check.
    LatePort(u16),
    /// As a share of one CPU.
    Busy(f64),
    Throttled,
    Disk,
    /// It had only just started this program.
    Started(&'a Name),
}

/// The work that it did between these times. `samples` are from then.
pub(super) fn work<'a>(
    run: &'a Run<'a>,
    samples: Option<Samples<'a>>,
    from: Time,
    to: Time,
) -> Option<StartingSign<'a>> {
    let Some(samples) = samples else {
        // The time series is coarser, and the burst of a quick start must not count.
        let interval =
            run.series().iter().rfind(|it| it.start < to && it.end > from && it.start > run.start + Span::secs(1));
        let cpu = interval.map_or(0.0, |it| it.cpu_seconds.share_of(it.end - it.start));
        let is_throttled = run.throttled_between(from, to).share_of(to - from) >= BUSY;
        return if is_throttled {
            Some(StartingSign::Throttled)
        } else {
            (cpu >= BUSY).then_some(StartingSign::Busy(cpu))
        };
    };
    let latest = samples.latest();
    match latest.cpu_limit().or(latest.cpu_starved()).or(samples.disk()) {
        Some(Bottleneck::CpuLimit(_)) => Some(StartingSign::Throttled),
        Some(Bottleneck::Disk(_)) => Some(StartingSign::Disk),
        Some(_) => Some(StartingSign::Busy(latest.cpu())),
        None => (latest.cpu() >= BUSY).then(|| StartingSign::Busy(latest.cpu())),
    }
}

/// A program that it ran for the first time between these times. Its very first ones show nothing.
pub(super) fn new_program<'a>(run: &'a Run<'a>, from: Time, to: Time) -> Option<StartingSign<'a>> {
    let late = from.max(run.start + (to - run.start) * 0.5)..=to;
    let is_its_own = |role| matches!(role, Role::Init | Role::Child);
    let exec = run.facts.execs.iter().rfind(|exec| is_its_own(exec.process.role) && late.contains(&exec.time))?;
    Some(StartingSign::Started(run.program_of(exec.fact)))
}
