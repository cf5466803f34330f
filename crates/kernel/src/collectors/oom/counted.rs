//! OOM kills from the cgroup's count of them, where no hook tells.

use podvitals_model::Name;
use podvitals_model::observation::{OomKill, Process, Role};

use super::files::charged;
use super::limits::Verdict;
use crate::clock::{Clock, SECOND};
use crate::container::Container;

/// A victim that is throttled can take seconds to die.
const DYING_TIME: u64 = 4 * SECOND;

/// The counts of kills in the container and its pod, and a kill whose victim has yet to show who it was.
pub(super) struct CountedKills {
    own: u64,
    pod: u64,
    pending: Option<(u64, OomKill)>,
}

impl CountedKills {
    pub(super) fn new(container: &Container) -> Self {
        let own = container.cgroup.oom_kills().filter(|_| !container.is_new).unwrap_or(0);
        Self { own, pod: container.pod().and_then(|pod| pod.oom_kills()).unwrap_or(0), pending: None }
    }

    /// Returns a kill that is due, with its time. Its nameless victim was init if the cgroup is empty soon after.
    pub(super) fn count(
        &mut self,
        now: u64,
        container: &Container,
        clock: &Clock,
        explain: impl FnOnce() -> Verdict,
    ) -> Option<(u64, OomKill)> {
        let (own, pod) = (container.cgroup.oom_kills(), container.pod().and_then(|pod| pod.oom_kills()));
        // The cgroup may go with its victim, and then only the pod has the count.
        let has_risen = own.map_or(pod > Some(self.pod), |own| own > self.own);
        (self.own, self.pod) = (own.unwrap_or(self.own), pod.unwrap_or(self.pod));
        if has_risen && self.pending.is_none() {
            let ((scope, limit), started) = (explain(), clock.wall(container.since));
            let victim = Process { pid: 0, inner_pid: 0, name: Name::default(), role: Role::Child, started };
            let kill = OomKill {
                victim,
                scope,
                limit,
                rss: None,
                charged: charged(container),
                score_adjust: 0,
                curve: Vec::new(),
            };
            self.pending = Some((now, kill));
        }
        let is_empty = || container.cgroup.tasks().unwrap_or(0) == 0;
        let (time, mut kill) = self.pending.take_if(|(time, _)| now >= *time + DYING_TIME || is_empty())?;
        if is_empty() {
            kill.victim.role = Role::Init;
        }
        Some((time, kill))
    }
}
