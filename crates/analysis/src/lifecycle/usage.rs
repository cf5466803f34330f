//! What a run used, summed over the agents that have watched it.

use super::Run;
use podvitals_model::observation::{Action, CommandTotals};
use podvitals_model::timeline::{CommandUsage, Usage};
use podvitals_model::{Span, Time};

impl Run<'_> {
    pub(crate) fn usage(&self) -> Option<Usage> {
        let mut usage = Usage { sampled: self.facts.totals.last()?.time, ..Usage::default() };
        for totals in &self.facts.totals {
            usage.watched_seconds = usage.watched_seconds + (totals.time - totals.since);
            usage.cpu_seconds = usage.cpu_seconds + totals.cpu;
            usage.cpu_peak_millicores = usage.cpu_peak_millicores.max(totals.cpu_peak);
            usage.throttled_seconds = usage.throttled_seconds + totals.throttled;
            usage.periods = usage.periods.saturating_add(totals.periods);
            usage.throttled_periods = usage.throttled_periods.saturating_add(totals.throttled_periods);
            usage.memory_peak_bytes = usage.memory_peak_bytes.max(totals.memory_peak);
            usage.tmpfs_peak_bytes = usage.tmpfs_peak_bytes.max(totals.shmem_peak);
            usage.child_execs = usage.child_execs.saturating_add(totals.child_execs);
            usage.skipped_events = usage.skipped_events.saturating_add(totals.skipped);
            for command in &totals.commands {
                let more = self.command_usage(command);
                match usage.commands.iter_mut().find(|known| (known.kind, known.probe) == (more.kind, more.probe)) {
                    Some(known) => *known = add(known.clone(), more),
                    None => usage.commands.push(more),
                }
            }
        }
        Some(usage)
    }

    /// The sums for one exec probe or hook.
    pub(crate) fn command_totals(&self, action: &Action) -> Option<CommandUsage> {
        let digest = action.digest()?;
        let commands = self.facts.totals.iter().flat_map(|totals| &totals.fact.commands);
        commands.filter(|command| command.digest == digest).map(|command| self.command_usage(command)).reduce(add)
    }

    /// About how much of the time between `from` and `to` it stood throttled.
    pub(crate) fn throttled_between(&self, from: Time, to: Time) -> Span {
        let overlaps = self.facts.throttles.iter().map(|episode| {
            let (length, overlap) = (episode.end - episode.time, episode.end.min(to) - episode.time.max(from));
            // Time summed over CPUs can exceed the time that passed.
            episode.throttled.min(length) * overlap.max(Span::ZERO).share_of(length)
        });
        overlaps.sum()
    }

    fn command_usage(&self, totals: &CommandTotals) -> CommandUsage {
        let (kind, probe) = self.purpose(totals.digest);
        CommandUsage {
            kind,
            probe,
            runs: totals.runs,
            failures: totals.failures,
            timeouts: totals.cut_off,
            seconds: totals.took,
            slowest_seconds: totals.slowest,
            latest: totals.latest,
        }
    }
}

fn add(sum: CommandUsage, more: CommandUsage) -> CommandUsage {
    CommandUsage {
        runs: sum.runs.saturating_add(more.runs),
        failures: sum.failures.saturating_add(more.failures),
        timeouts: sum.timeouts.saturating_add(more.timeouts),
        seconds: sum.seconds + more.seconds,
        slowest_seconds: sum.slowest_seconds.max(more.slowest_seconds),
        latest: sum.latest.max(more.latest),
        ..sum
    }
}
