//! What a run used, summed over the agents that have watched it.

use super::state::Run;
use podvitals_model::observation::{Action, CommandTotals};
use podvitals_model::timeline::{CommandUsage, Usage};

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
                let sums = self.command_usage(command);
                if let Some(probe) = sums.probe {
                    usage.add_durations(probe, &command.buckets);
                }
                usage.add_command(sums);
            }
        }
        Some(usage)
    }

    /// The sums for one exec probe or hook.
    pub(crate) fn command_totals(&self, action: &Action) -> Option<CommandUsage> {
        let digest = action.digest()?;
        let commands = self.facts.totals.iter().flat_map(|totals| &totals.fact.commands);
        commands
            .filter(|command| command.digest == digest)
            .map(|command| self.command_usage(command))
            .reduce(CommandUsage::plus)
    }

    pub(super) fn command_usage(&self, totals: &CommandTotals) -> CommandUsage {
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
