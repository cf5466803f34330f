//! A run's time series: what it used between each two of the points at which its sums were kept.
//!
//! The sums only grow, so any subset of the points gives a true, coarser series.

use podvitals_model::observation::{CommandTotals, Pressure, Throttled, Totals};
use podvitals_model::timeline::{CommandUsage, Interval};
use podvitals_model::{Span, Time};

use super::episode::{QUIET, episodes};
use super::facts::At;
use super::state::{Run, Series, Stall};

/// The length of a CPU quota period, unless kubelet is told otherwise.
pub(crate) const PERIOD: Span = Span::millis(100);
/// Episodes say when an interval's throttling was only if they hold this share of it.
const LOCATED: f64 = 0.8;

impl Run<'_> {
    /// Its intervals, oldest first. There is a hole where no agent watched.
    pub(crate) fn series(&self) -> &[Interval] {
        &self.series.get_or_init(|| self.read_series()).intervals
    }

    /// Its episodes of throttling, oldest first.
    pub(crate) fn stalls(&self) -> &[Stall] {
        if self.facts.throttles.is_empty() { &[] } else { &self.series.get_or_init(|| self.read_series()).stalls }
    }

    /// About how much of the time between `from` and `to` it stood throttled.
    pub(crate) fn throttled_between(&self, from: Time, to: Time) -> Span {
        self.stalls().iter().map(|stall| stall.within(from, to)).sum()
    }

    fn read_series(&self) -> Series {
        let mut points: Vec<_> = self.facts.samples.iter().chain(&self.facts.totals).copied().collect();
        points.sort_by_key(|point| (point.since, point.time));
        points.dedup_by_key(|point| (point.since, point.time));
        let (mut intervals, mut corrections, nothing) = (Vec::new(), Vec::new(), Totals::default());
        for (place, point) in points.iter().enumerate() {
            let earlier = points[..place].last().filter(|earlier| earlier.since == point.since);
            let mut interval =
                self.between(earlier.copied().unwrap_or(At { time: point.since, fact: &nothing }), *point);
            let (counted, factor) = (interval.throttled_seconds, self.correction(&interval));
            interval.throttled_seconds = counted * factor;
            corrections.push((interval.end, factor));
            if interval.end - interval.start > QUIET {
                intervals.extend(self.split(&interval, counted, point));
            } else {
                intervals.push(interval);
            }
        }
        let stall = |episode: &At<Throttled>| {
            let correction = corrections.iter().find(|(end, _)| *end >= episode.end).or(corrections.last());
            // Time summed over CPUs can exceed the time that passed.
            let stood =
                (episode.throttled * correction.map_or(1.0, |(_, factor)| *factor)).min(episode.end - episode.time);
            Stall { start: episode.time, end: episode.end, stood }
        };
        Series { intervals, stalls: self.facts.throttles.iter().map(stall).collect() }
    }

    fn between(&self, from: At<Totals>, to: At<Totals>) -> Interval {
        let grown = |from: Span, to: Span| (to - from).max(Span::ZERO);
        let command = |now: &CommandTotals| {
            let sums = self.command_usage(now);
            let Some(then) = from.commands.iter().find(|then| then.digest == now.digest) else { return sums };
            let (runs, seconds) = (now.runs.saturating_sub(then.runs), grown(then.took, now.took));
            // Only a new record shows how slow the slowest was.
            let slowest_seconds =
                if now.slowest > then.slowest { now.slowest } else { seconds * (1.0 / f64::from(runs.max(1))) };
            let (failures, timeouts) =
                (now.failures.saturating_sub(then.failures), now.cut_off.saturating_sub(then.cut_off));
            CommandUsage { runs, failures, timeouts, seconds, slowest_seconds, ..sums }
        };
        let then = from.pressure.unwrap_or_default();
        Interval {
            start: from.time,
            end: to.time.max(from.time),
            cpu_seconds: grown(from.cpu, to.cpu),
            throttled_seconds: grown(from.throttled, to.throttled),
            periods: to.periods.saturating_sub(from.periods),
            throttled_periods: to.throttled_periods.saturating_sub(from.throttled_periods),
            memory_bytes: to.memory,
            memory_peak_bytes: to.memory_peak,
            refaulted_bytes: to.refaulted.saturating_sub(from.refaulted),
            child_crashes: to.child_crashes.saturating_sub(from.child_crashes),
            zombies: to.zombies,
            pressure: to.pressure.map(|now| Pressure {
                cpu: grown(then.cpu, now.cpu),
                memory: grown(then.memory, now.memory),
                io: grown(then.io, now.io),
            }),
            commands: to.commands.iter().map(command).filter(|command| command.runs > 0).collect(),
        }
    }

    /// How far short the counted time is. A container's own count misses what its pod's equal quota held back, but
    /// one that is throttled in most periods stands for nearly all of each that its limit does not cover.
    fn correction(&self, interval: &Interval) -> f64 {
        let Some(limit) = self.spec.resources.cpu_limit else { return 1.0 };
        let implied = PERIOD * interval.throttled_periods as f64 * (1.0 - f64::from(limit) / 1000.0);
        let factor = implied.share_of(interval.throttled_seconds);
        let quota = PERIOD * interval.periods as f64 * (f64::from(limit) / 1000.0);
        let is_saturated =
            interval.throttled_periods >= interval.periods / 2 && interval.cpu_seconds >= quota * LOCATED;
        if factor > 2.0 && is_saturated { factor } else { 1.0 }
    }

    /// Cuts a long interval where other facts show a change: at the edges of throttling, and where a probe's current
    /// streak of failures began.
    fn split(&self, whole: &Interval, counted: Span, last: &Totals) -> Vec<Interval> {
        let inside =
            self.facts.throttles.iter().filter(|episode| episode.end > whole.start && episode.end <= whole.end);
        let seen: Span = inside.clone().map(|episode| episode.throttled).sum();
        let located = inside.filter(|_| seen > Span::ZERO && seen >= counted * LOCATED);
        let throttled = episodes(located, |episode| (episode.time, episode.end));
        let streaks: Vec<_> =
            whole.commands.iter().map(|command| self.last_streak(command, last, whole.start)).collect();
        let edges = throttled.iter().flat_map(|episode| [episode.start, episode.end]);
        let edges = edges.chain(streaks.iter().flatten().map(|(start, _)| *start));
        let mut edges: Vec<_> =
            edges.filter(|edge| (whole.start..whole.end).contains(edge)).chain([whole.start, whole.end]).collect();
        edges.sort();
        edges.dedup();

        let share = |from: Time, to: Time, time: Time| (time - from).share_of(to - from).clamp(0.0, 1.0);
        let elapsed = |time: Time| share(whole.start, whole.end, time);
        let throttled_by = |time: Time| {
            let over = throttled.iter().flat_map(|episode| &episode.parts).filter(|episode| episode.end <= time);
            if throttled.is_empty() {
                elapsed(time)
            } else {
                over.map(|episode| episode.throttled).sum::<Span>().share_of(seen)
            }
        };
        let quota = PERIOD * (f64::from(self.spec.resources.cpu_limit.unwrap_or(0)) / 1000.0);
        let cpu_at_limit = (quota * whole.throttled_periods as f64).min(whole.cpu_seconds);
        let piece = |&[start, end]: &[Time; 2]| {
            let (time, throttling) = (elapsed(end) - elapsed(start), throttled_by(end) - throttled_by(start));
            let throttled_periods = (whole.throttled_periods as f64 * throttling).round() as u64;
            let free = (whole.periods.saturating_sub(whole.throttled_periods) as f64 * time) as u64;
            let room = ((end - start).share_of(PERIOD) as u64).saturating_sub(throttled_periods);
            let used_freely =
                (whole.cpu_seconds - cpu_at_limit) * time * if free > room { room as f64 / free as f64 } else { 1.0 };
            let crashes_by = |time: Time| (f64::from(whole.child_crashes) * elapsed(time)).round() as u32;
            let commands = whole.commands.iter().zip(&streaks).map(|(command, streak)| match streak {
                Some((began, failing)) if start >= *began => {
                    failing.part(share(*began, whole.end, start)..share(*began, whole.end, end))
                }
                Some((began, failing)) => {
                    without(command, failing).part(share(whole.start, *began, start)..share(whole.start, *began, end))
                }
                None => command.part(elapsed(start)..elapsed(end)),
            });
            Interval {
                start,
                end,
                cpu_seconds: cpu_at_limit * throttling + used_freely,
                throttled_seconds: whole.throttled_seconds * throttling,
                periods: throttled_periods.saturating_add(free.min(room)),
                throttled_periods,
                refaulted_bytes: (whole.refaulted_bytes as f64 * time) as u64,
                child_crashes: crashes_by(end).saturating_sub(crashes_by(start)),
                pressure: whole.pressure.map(|all| Pressure {
                    cpu: all.cpu * time,
                    memory: all.memory * time,
                    io: all.io * time,
                }),
                commands: commands.collect(),
                ..*whole
            }
        };
        if edges.len() > 2 { edges.array_windows().map(piece).collect() } else { vec![whole.clone()] }
    }

    /// When a probe's streak of failures began and its part of the sums, if it began after `since` and still lasts.
    fn last_streak(&self, command: &CommandUsage, last: &Totals, since: Time) -> Option<(Time, CommandUsage)> {
        let probe = self.spec.probe(command.probe?)?;
        let sums = last.commands.iter().find(|sums| Some(sums.digest) == probe.action.digest())?;
        let runs =
            Some(sums.streak).filter(|streak| (1..command.runs).contains(streak) && *streak <= command.failures)?;
        let (began, timeouts) = (sums.latest - probe.period * f64::from(runs), command.timeouts.min(runs));
        let in_time = command.seconds * (f64::from(runs - timeouts) / f64::from(command.runs));
        let seconds = (probe.timeout * f64::from(timeouts) + in_time).min(command.seconds);
        (began > since).then_some((began, CommandUsage { runs, failures: runs, timeouts, seconds, ..*command }))
    }
}

impl Stall {
    /// About how much of it falls between the two times.
    pub(crate) fn within(&self, from: Time, to: Time) -> Span {
        self.stood * (self.end.min(to) - self.start.max(from)).max(Span::ZERO).share_of(self.end - self.start)
    }
}

fn without(all: &CommandUsage, part: &CommandUsage) -> CommandUsage {
    let (runs, failures, timeouts) = (all.runs - part.runs, all.failures - part.failures, all.timeouts - part.timeouts);
    CommandUsage { runs, failures, timeouts, seconds: all.seconds - part.seconds, ..*all }
}
