//! What a run used, in all and over time. The JSON form of these types is the HTTP API, so fields are only ever added.

use crate::observation::{CommandTotals, Pressure};
use crate::{ExecKind, ProbeKind, Span, Time, answers};

answers! {
    /// What a run used while it was watched.
    #[derive(Default)]
    pub struct Usage {
        /// How long it was watched for.
        pub watched_seconds: Span,
        /// When it was last sampled.
        pub sampled: Time,
        /// CPU time.
        pub cpu_seconds: Span,
        /// The most CPU between two samples.
        pub cpu_peak_millicores: u32,
        /// Time throttled, summed over CPUs.
        pub throttled_seconds: Span,
        /// CPU quota periods in which it ran.
        pub periods: u64,
        /// Those in which it was throttled.
        pub throttled_periods: u64,
        /// The most memory at any sample, without reclaimable cache.
        pub memory_peak_bytes: u64,
        /// The most tmpfs and shared memory at any sample.
        pub tmpfs_peak_bytes: u64,
        /// Programs started by its own processes.
        pub child_execs: u64,
        /// Kernel events that its budget left out.
        pub skipped_events: u64,
        /// Its exec probes, hooks and exec sessions.
        pub commands: Vec<CommandUsage>,
        /// For each exec probe, how many runs fell in each bucket of `podvitals_exec_probe_duration_seconds`.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub probe_durations: Vec<ProbeDurations>,
    }

    /// How long the runs of an exec probe took.
    pub struct ProbeDurations {
        /// Which probe.
        pub probe: ProbeKind,
        /// The runs of up to 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5 and 10 s, and the slower. Each is in one bucket.
        pub buckets: [u64; CommandTotals::BUCKETS.len() + 1],
    }

    /// Sums over the finished runs of one exec probe, of the hooks, or of the exec sessions.
    pub struct CommandUsage {
        /// `probe`, `hook` or `exec`.
        pub kind: ExecKind,
        /// Which probe.
        pub probe: Option<ProbeKind>,
        /// How often it ran.
        pub runs: u32,
        /// How often it failed.
        pub failures: u32,
        /// How many of the failures were timeouts.
        pub timeouts: u32,
        /// The time that all runs took.
        pub seconds: Span,
        /// The slowest.
        pub slowest_seconds: Span,
        /// When the latest ended.
        pub latest: Time,
    }

    /// What a run used between two points of its time series.
    #[derive(Default)]
    pub struct Interval {
        /// The earlier point.
        pub start: Time,
        /// The later one.
        pub end: Time,
        /// CPU time.
        pub cpu_seconds: Span,
        /// Time throttled, summed over CPUs.
        pub throttled_seconds: Span,
        /// CPU quota periods in which it ran.
        pub periods: u64,
        /// Those in which it was throttled.
        pub throttled_periods: u64,
        /// Memory at the end, without reclaimable cache.
        pub memory_bytes: u64,
        /// The most of that since the run was first watched.
        pub memory_peak_bytes: u64,
        /// Bytes of files that it read from disk again after they had been reclaimed.
        #[serde(default)]
        pub refaulted_bytes: u64,
        /// Child processes that died of a fault or an abort.
        pub child_crashes: u32,
        /// Unreaped processes at the end.
        pub zombies: u32,
        /// Seconds in which it stalled, where the kernel keeps that.
        pub pressure: Option<Pressure>,
        /// Its exec probes, hooks and exec sessions.
        pub commands: Vec<CommandUsage>,
    }
}

impl Usage {
    /// Adds to the sums of the same probe, or of the hooks or the exec sessions.
    pub fn add_command(&mut self, more: CommandUsage) {
        match self.commands.iter_mut().find(|known| (known.kind, known.probe) == (more.kind, more.probe)) {
            Some(known) => *known = known.clone().plus(more),
            None => self.commands.push(more),
        }
    }

    /// Adds to the durations of the same probe.
    pub fn add_durations(&mut self, probe: ProbeKind, counts: &[u32]) {
        if !counts.is_empty() && self.probe_durations.iter().all(|known| known.probe != probe) {
            self.probe_durations.push(ProbeDurations { probe, buckets: Default::default() });
        }
        for known in self.probe_durations.iter_mut().filter(|known| known.probe == probe) {
            known.buckets.iter_mut().zip(counts).for_each(|(sum, count)| *sum += u64::from(*count));
        }
    }

    /// The part of these sums that `series` puts after `time`. Counts that have no series are left whole.
    pub(crate) fn since(&self, series: &[Interval], time: Time) -> Option<Self> {
        let first = series.iter().position(|interval| interval.end > time)?;
        if series[0].start >= time {
            return Some(self.clone());
        }
        let Self { sampled, tmpfs_peak_bytes, child_execs, skipped_events, .. } = *self;
        let mut usage = Self { sampled, tmpfs_peak_bytes, child_execs, skipped_events, ..Self::default() };
        let mut known_peak = first.checked_sub(1).map_or(0, |earlier| series[earlier].memory_peak_bytes);
        for interval in &series[first..] {
            let (length, watched) = (interval.end - interval.start, interval.end - interval.start.max(time));
            let share = watched.share_of(length);
            let part = |count: u64| (count as f64 * share).round() as u64;
            let millicores = (interval.cpu_seconds.share_of(length) * 1000.0) as u32;
            let new_peak = Some(interval.memory_peak_bytes).filter(|peak| *peak != known_peak).unwrap_or(0);
            known_peak = interval.memory_peak_bytes;
            usage.watched_seconds = usage.watched_seconds + watched;
            usage.cpu_seconds = usage.cpu_seconds + interval.cpu_seconds * share;
            usage.cpu_peak_millicores = usage.cpu_peak_millicores.max(millicores);
            usage.throttled_seconds = usage.throttled_seconds + interval.throttled_seconds * share;
            usage.periods = usage.periods.saturating_add(part(interval.periods));
            usage.throttled_periods = usage.throttled_periods.saturating_add(part(interval.throttled_periods));
            usage.memory_peak_bytes = usage.memory_peak_bytes.max(interval.memory_bytes).max(new_peak);
            interval.commands.iter().for_each(|command| usage.add_command(command.part(0.0..share)));
        }
        Some(usage)
    }
}

impl CommandUsage {
    /// The sums of both.
    pub fn plus(self, more: Self) -> Self {
        Self {
            runs: self.runs.saturating_add(more.runs),
            failures: self.failures.saturating_add(more.failures),
            timeouts: self.timeouts.saturating_add(more.timeouts),
            seconds: self.seconds + more.seconds,
            slowest_seconds: self.slowest_seconds.max(more.slowest_seconds),
            latest: self.latest.max(more.latest),
            ..self
        }
    }

    /// The sums between two shares of the whole. The parts of ranges that adjoin add up.
    pub fn part(&self, shares: std::ops::Range<f64>) -> Self {
        let part = |count: u32| {
            (f64::from(count) * shares.end).round() as u32
                - (f64::from(count) * shares.start.min(shares.end)).round() as u32
        };
        let seconds = self.seconds * (shares.end - shares.start);
        Self { runs: part(self.runs), failures: part(self.failures), timeouts: part(self.timeouts), seconds, ..*self }
    }
}
