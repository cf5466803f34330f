//! Questions about one container across its runs.

use super::facts::At;
use super::state::{Pod, Run};
use podvitals_model::observation::{ContainerKind, ContainerSpec, ContainerState, RestartPolicy, Waiting};
use podvitals_model::{Time, Trigger};

/// Waiting reasons that only say that nothing has gone wrong yet.
const ROUTINE_WAITS: [&str; 3] = ["ContainerCreating", "PodInitializing", ""];

impl<'a> Pod<'a> {
    pub(crate) fn runs_of(&self, container: &str) -> impl DoubleEndedIterator<Item = &Run<'a>> {
        self.runs.iter().filter(move |run| run.spec.name == container)
    }

    /// The other runs that were alive at some time since `run` began.
    pub(crate) fn siblings(&self, run: &Run) -> impl Iterator<Item = &Run<'a>> {
        self.runs.iter().filter(|other| other.spec.name != run.spec.name && other.end.is_none_or(|end| end > run.start))
    }

    /// The errors that kubelet has given, since the container's last run began, for not starting the next.
    pub(crate) fn obstacles(&self, container: &str) -> impl DoubleEndedIterator<Item = At<'a, Waiting>> {
        let since = self.runs_of(container).next_back().map(|run| run.start);
        self.errors(container).filter(move |error| Some(error.time) > since)
    }

    /// Every error that kubelet has given for not starting the container.
    pub(super) fn errors(&self, container: &str) -> impl DoubleEndedIterator<Item = At<'a, Waiting>> {
        self.facts.containers.iter().filter(move |status| status.name == container).filter_map(|status| {
            let ContainerState::Waiting(fact) = &status.fact.state else { return None };
            (!ROUTINE_WAITS.contains(&&*fact.reason)).then_some(At { time: status.time, fact })
        })
    }

    /// When an init container or a sidecar let the next container start.
    pub(crate) fn made_way(&self, container: &ContainerSpec) -> Option<Time> {
        let own = self.runs_of(&container.name).find_map(|run| match container.kind {
            ContainerKind::Init => run.end.filter(|_| run.verdict.exit_code == Some(0)),
            _ => run.started_up(),
        });
        // The status that says so can come after the next container has started.
        let later = self.spec.containers.iter().skip_while(|other| other.name != container.name).skip(1);
        let later = later.filter(|other| other.kind != ContainerKind::Ephemeral);
        let next = later.filter_map(|other| self.runs_of(&other.name).next()).map(Run::created).min();
        own.into_iter().chain(next).min()
    }

    /// When the run's postStart hook returned, or else when the run began. `None` while the hook runs.
    pub(crate) fn post_start_end(&self, run: &Run) -> Option<Time> {
        let Some(hook) = &run.spec.post_start else { return Some(run.start) };
        // Kubelet does one thing at a time for a pod, so any later start means that the hook is over.
        let next_start = self.runs.iter().map(Run::created).filter(|created| *created > run.start).min();
        let ends =
            [run.hook_exit(hook).map(|exit| exit.time), run.reported_running(), next_start, run.asked(), run.end];
        ends.into_iter().flatten().min().map(|end| end.max(run.start))
    }

    /// Whether kubelet means to start the container again after this run, unless the pod ends first.
    pub(crate) fn restarts_after(&self, run: &Run) -> bool {
        let failed = run.verdict.exit_code != Some(0) || matches!(run.trigger(), Trigger::Liveness | Trigger::Startup);
        let by_policy = match (run.spec.kind, self.spec.restart_policy) {
            // It runs again only in a new sandbox, which is no restart after a back-off.
            (ContainerKind::Init, _) if !failed => return false,
            (ContainerKind::Ephemeral, _) => false,
            (ContainerKind::Sidecar, _) => run.trigger() != Trigger::PodFinished,
            (_, RestartPolicy::Never) => false,
            (ContainerKind::App, RestartPolicy::Always) => true,
            _ => failed,
        };
        // A container's own restart rules show only in what kubelet does.
        by_policy || !run.is_latest || self.obstacles(&run.spec.name).any(|wait| wait.reason == "CrashLoopBackOff")
    }
}
