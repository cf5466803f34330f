//! OOM kills as incidents: a group kill is one.

use super::ending::{AT_ONCE, FOLLOW_UP};
use super::facts::At;
use super::state::Run;
use podvitals_model::observation::{OomKill, OomScope, Role, WaitStatus};
use podvitals_model::{Signal, Span, Time};

/// The kills of one group kill are this close to that of the first process.
const GROUP: Span = Span::secs(2);
/// The kernel rounds a limit down to whole pages, which can be this large.
const PAGE: u64 = 64 << 10;

pub(crate) struct OomIncident<'a> {
    pub time: Time,
    /// The largest victim.
    pub kill: At<'a, OomKill>,
    pub victims: usize,
    /// All victims' anonymous memory, where the kernel gave it.
    pub anon: Option<u64>,
    /// Whose limit, counting a pod's that is just its container's as the container's.
    pub scope: OomScope,
    /// It ended the run.
    pub is_fatal: bool,
}

impl<'a> Run<'a> {
    pub(crate) fn oom_incidents(&self) -> Vec<OomIncident<'a>> {
        let fatal = self.fatal_oom();
        let in_group = |kill: &At<OomKill>| {
            fatal.is_some_and(|fatal| match fatal.victim.role {
                Role::Child => kill.time == fatal.time,
                _ => (kill.time - fatal.time).abs() <= GROUP,
            })
        };
        let (group, singles): (Vec<_>, Vec<_>) = self.facts.ooms.iter().copied().partition(in_group);
        let singles = singles.into_iter().filter_map(|kill| self.incident(&[kill], false));
        singles.chain(self.incident(&group, true)).collect()
    }

    /// The kill that ended the run: of its first process, or of a main program whose death that passed on.
    pub(super) fn fatal_oom(&self) -> Option<At<'a, OomKill>> {
        let never_ran = self.facts.created.is_some() && self.facts.init_exec().is_none();
        let is_first = |role| role == Role::Init || (role == Role::Runtime && never_ran);
        let kills = || self.facts.ooms.iter().copied();
        kills().find(|kill| is_first(kill.victim.role)).or_else(|| {
            let exit = self.exit?;
            kills().rfind(|kill| {
                // Freeing a large process takes a while, so count from its exit.
                let died =
                    self.facts.exits.iter().find(|exit| exit.process.pid == kill.victim.pid && exit.time >= kill.time);
                let after = exit.time - died.map_or(kill.time, |died| died.time);
                // The cgroup files count kills without naming the victim.
                let (is_anonymous, is_child) = (kill.victim.pid == 0, kill.victim.role == Role::Child);
                match exit.status {
                    WaitStatus::Signaled(signal) => signal == Signal::KILL && is_anonymous && after <= FOLLOW_UP,
                    WaitStatus::Exited(0) => false,
                    status if status.exit_code() == Signal::KILL.exit_code() => {
                        (is_anonymous || is_child) && after <= FOLLOW_UP
                    }
                    // As after `program || exit 1`.
                    WaitStatus::Exited(_) => is_child && kill.scope != OomScope::Nested && after <= AT_ONCE,
                }
            })
        })
    }

    fn incident(&self, kills: &[At<'a, OomKill>], is_fatal: bool) -> Option<OomIncident<'a>> {
        let first = kills.first()?;
        let size = |kill: &&At<OomKill>| kill.rss.map(|rss| rss.anon.saturating_add(rss.shmem));
        let kill = *kills.iter().rev().max_by_key(size)?;
        let own_limit = self.spec.resources.memory_limit;
        let scope = match first.scope {
            OomScope::Pod if own_limit.zip(first.limit).is_some_and(|(own, pod)| own.abs_diff(pod) < PAGE) => {
                OomScope::Container
            }
            scope => scope,
        };
        let anon = kills.iter().filter_map(|kill| kill.rss).map(|rss| rss.anon).reduce(u64::saturating_add);
        Some(OomIncident { time: first.time, kill, victims: kills.len(), anon, scope, is_fatal })
    }
}
