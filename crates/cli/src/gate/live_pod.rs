//! The new pods as the API server has them, which shows whether podvitals is up to date.

use std::collections::{BTreeSet, HashMap};

use podvitals_model::observation::{Collector, Gap};
use podvitals_model::timeline::PodSummary;
use podvitals_model::{Name, Stage};
use serde_json::Value;

use crate::screen::words;

/// All of a pod that must stay the same for it to have stayed healthy.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LivePod {
    name: Name,
    uid: Name,
    restarts: u64,
    /// Since when, if it is ready.
    ready: Option<Name>,
    is_finished: bool,
}

impl LivePod {
    /// None for a pod that is being deleted.
    pub(super) fn read(pod: Value) -> Option<Self> {
        let (metadata, status) = (&pod["metadata"], &pod["status"]);
        let items = move |key: &str| status[key].as_array().into_iter().flatten();
        let text = |value: &Value| Name::from(value.as_str().unwrap_or_default());
        let containers = items("initContainerStatuses").chain(items("containerStatuses"));
        let ready = items("conditions").find(|it| it["type"] == "Ready" && it["status"] == "True");
        metadata["deletionTimestamp"].is_null().then(|| Self {
            name: text(&metadata["name"]),
            uid: text(&metadata["uid"]),
            restarts: containers.filter_map(|it| it["restartCount"].as_u64()).fold(0, u64::saturating_add),
            ready: ready.map(|condition| text(&condition["lastTransitionTime"])),
            is_finished: status["phase"] == "Succeeded" || status["phase"] == "Failed",
        })
    }

    pub(super) fn is_ready(&self) -> bool {
        self.ready.is_some()
    }
}

/// What podvitals has not seen of these pods, as a clause.
pub(super) fn unseen(live: &BTreeSet<LivePod>, known: &[&PodSummary]) -> Option<String> {
    let known: HashMap<_, _> = known.iter().map(|summary| (summary.pod.uid.as_str(), *summary)).collect();
    let is_unwatched =
        |gap: &Gap| gap.end.is_none() && (gap.hides(Collector::PodWatch) || gap.hides(Collector::Cluster));
    let is_seen = |pod: &&LivePod| {
        known.get(pod.uid.as_str()).is_some_and(|summary| match pod.is_finished {
            true => summary.pod.phase.is_final(),
            false => {
                u64::from(summary.restarts) >= pod.restarts
                    && (summary.pod.stage == Some(Stage::Ready) || !pod.is_ready())
                    && !summary.assessment.gaps.iter().any(is_unwatched)
            }
        })
    };
    let names: Vec<_> = live.iter().filter(|pod| !is_seen(pod)).map(|pod| &pod.name).collect();
    (!names.is_empty()).then(|| format!("podvitals is not up to date on {}", words::some(names, 3)))
}
