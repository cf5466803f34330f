//! Which collectors were blind, and when.

use std::collections::BTreeSet;

use podvitals_abi::{Attachment, Hook, Losses, Plain};
use podvitals_model::Time;
use podvitals_model::observation::{Collector, Gap, GapReason};

use crate::cgroup::Version;
use crate::collectors::{blind_if_skipped, blind_without, files_tell};
use crate::context::Context;
use crate::{DropReason, HookStatus, Method};

pub(crate) struct Coverage {
    /// The gaps that last as long as this run, for want of hooks.
    standing: Vec<Gap>,
    /// The kernel's counts at the last tick.
    losses: Losses,
    /// What has been lost and has yet to be reported.
    pending: Option<Loss>,
}

struct Loss {
    /// The last tick before it.
    since: u64,
    /// Whether records of any kind and any pod may be among it.
    is_of_all: bool,
    /// Whether the ring was full. The kernel has noted whose records that cost.
    has_overflowed: bool,
    collectors: BTreeSet<Collector>,
}

impl Coverage {
    pub(crate) fn new(start: Time, attached: &[Hook]) -> Self {
        let missing = Hook::ALL.iter().filter(|hook| !attached.contains(hook));
        let standing = match attached {
            [] => vec![Gap::new(start, None, GapReason::NoProbe)],
            _ => gaps(start, None, missing.flat_map(|hook| blind_without(*hook)).copied().collect()),
        };
        Self { standing, losses: Losses::ZERO, pending: None }
    }

    pub(crate) fn standing(&self) -> &[Gap] {
        &self.standing
    }

    /// The gaps of a container that a scan found: nothing of its processes was seen before.
    pub(crate) fn until_found(&self, start: Time, found: Time) -> Vec<Gap> {
        let of_processes = blind_without(Hook::Exec).iter().copied();
        let unknown = of_processes.filter(|collector| !self.standing.iter().any(|gap| gap.hides(*collector)));
        gaps(start, Some(found), unknown.collect())
    }

    pub(crate) fn is_losing(&self) -> bool {
        self.pending.is_some()
    }

    /// Counts what was lost since the last tick, which was at `ticked`.
    pub(crate) fn count_losses(&mut self, ticked: u64, context: &mut Context) {
        let Some(tracer) = &mut context.tracer else { return };
        tracer.flush_log();
        for (hook, skipped) in tracer.take_skips().filter(|(_, skipped)| *skipped > 0) {
            context.health.count_drops(DropReason::HookBusy, skipped);
            self.loss(ticked).collectors.extend(blind_if_skipped(hook));
        }
        let (before, now) = (self.losses, tracer.losses().unwrap_or(self.losses));
        self.losses = now;
        context.health.count_drops(DropReason::RingFull, now.ring_full - before.ring_full);
        context.health.count_drops(DropReason::TableFull, now.table_full - before.table_full);
        if now.ring_full > before.ring_full {
            self.loss(ticked).has_overflowed = true;
        }
        if now.owner_unknown > before.owner_unknown || now.table_full > before.table_full {
            self.loss(ticked).is_of_all = true;
        }
    }

    /// If the ring has been full, the last tick before that.
    pub(crate) fn overflowed_since(&self) -> Option<u64> {
        self.pending.as_ref().filter(|loss| loss.has_overflowed).map(|loss| loss.since)
    }

    /// The gaps that the losses so far have left to every pod.
    pub(crate) fn take_gaps(&mut self, now: u64, context: &Context) -> Vec<Gap> {
        let Some(loss) = self.pending.take() else { return Vec::new() };
        let (start, end) = (context.clock.wall(loss.since), Some(context.clock.wall(now)));
        if loss.is_of_all {
            vec![Gap::new(start, end, GapReason::RecordsLost)]
        } else {
            gaps(start, end, loss.collectors)
        }
    }

    fn loss(&mut self, since: u64) -> &mut Loss {
        self.pending.get_or_insert(Loss { since, is_of_all: false, has_overflowed: false, collectors: BTreeSet::new() })
    }
}

/// How a hook's facts are got, if at all.
pub(crate) fn status(hook: Hook, attached: &[Hook], version: Version) -> HookStatus {
    let is_stood_in_for = !attached.contains(&hook) && files_tell(hook, version);
    let method = match hook.attachment() {
        _ if is_stood_in_for => Method::CgroupFiles,
        Attachment::Tracepoint => Method::Tracepoint,
        Attachment::Fentry => Method::Fentry,
        Attachment::Fexit => Method::Fexit,
        Attachment::OnDemand => Method::OnDemand,
    };
    HookStatus { hook: hook.name(), method, attached: attached.contains(&hook) || is_stood_in_for }
}

fn gaps(start: Time, end: Option<Time>, collectors: BTreeSet<Collector>) -> Vec<Gap> {
    let gap = |collector| Gap { collector: Some(collector), ..Gap::new(start, end, GapReason::RecordsLost) };
    collectors.into_iter().map(gap).collect()
}

#[cfg(test)]
mod tests {
    use Collector::{Activity, Calls, Capability, Connect, Dns, Exec, Exit, Listen, Oom, Signal, Throttle};
    use strum::IntoEnumIterator;

    use super::*;

    fn hidden(gaps: &[Gap]) -> Vec<Collector> {
        Collector::iter().filter(|collector| gaps.iter().any(|gap| gap.hides(*collector))).collect()
    }

    #[test]
    fn a_missing_hook_hides_only_what_needs_it() {
        for (missing, expected) in [
            (&[][..], &[][..]),
            (&[Hook::OomScope, Hook::Throttle], &[]),
            (&[Hook::Exit], &[Exit]),
            (&[Hook::Listen], &[Listen]),
            (&[Hook::OomKill], &[Oom]),
            (&[Hook::Signal, Hook::OomKill], &[Signal, Oom]),
            (&[Hook::Exec], &[Exec, Exit, Signal, Oom]),
            (&[Hook::DnsQuery, Hook::Interpreter], &[Dns]),
            (Hook::ALL, &[Exec, Exit, Signal, Oom, Throttle, Listen, Calls, Connect, Dns, Capability, Activity]),
        ] {
            let attached: Vec<_> = Hook::ALL.iter().copied().filter(|hook| !missing.contains(hook)).collect();
            assert_eq!(hidden(Coverage::new(Time::default(), &attached).standing()), expected, "{missing:?}");
        }
    }

    #[test]
    fn a_skipped_run_hides_its_own_collector_and_an_unknown_loss_all() {
        let context = Context::pretending("/nowhere".as_ref(), Hook::ALL);
        let mut coverage = Coverage::new(Time::default(), Hook::ALL);
        coverage.loss(1).collectors.extend(blind_if_skipped(Hook::Exit));
        assert_eq!(hidden(&coverage.take_gaps(2, &context)), [Exit]);
        assert_eq!(coverage.take_gaps(3, &context), []);
        coverage.loss(3).is_of_all = true;
        assert_eq!(hidden(&coverage.take_gaps(4, &context)), [Exec, Exit, Signal, Oom, Throttle, Listen]);
    }
}
