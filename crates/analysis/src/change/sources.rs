//! Where a difference between two revisions comes from: the hub's look-up, or else the specs of their pods.

use std::collections::BTreeMap;

use podvitals_model::observation::{Answer, Difference, Inquiry, PodSpec, Question, Revision, Revisions};
use podvitals_model::rollout::Rollout;
use podvitals_model::{Fact, Name, PodHistory, Time, Timeline};

use super::{fields, health};
use crate::render;

/// The question for the hub about a pod in trouble, until it has an answer. A pod that was refused has no revision, so
/// it asks about the latest.
pub fn inquiry(history: &PodHistory, timeline: &Timeline) -> Option<Inquiry> {
    let pod = &timeline.pod;
    let trouble = health::troubles(timeline).map(|finding| finding.time).min()?;
    let since = if pod.name.is_empty() { trouble } else { pod.revision.as_ref().map(|_| pod.created)? };
    let has_revisions = matches!(pod.workload.kind.as_str(), "Deployment" | "StatefulSet" | "DaemonSet");
    let is_answered = answer(history).is_some_and(|(time, _)| !pod.name.is_empty() || time >= since);
    let question = Question::Revisions { workload: pod.workload.clone(), revision: pod.revision.clone() };
    (has_revisions && pod.deleted.is_none() && !is_answered).then_some(Inquiry { question, since, until: None })
}

/// The latest answer, with its time.
pub(super) fn answer(history: &PodHistory) -> Option<(Time, &Revisions)> {
    history.observations().iter().rev().find_map(|seen| {
        let Fact::Lookup(lookup) = &seen.fact else { return None };
        let Answer::Revisions(Some(revisions)) = &lookup.answer else { return None };
        Some((seen.time, revisions))
    })
}

/// What one workload's histories say of its revisions, by hash.
pub(crate) struct Sources<'a> {
    answers: BTreeMap<&'a Name, &'a Revisions>,
    /// That of each revision's first pod, which later changes to pods alone have least touched.
    specs: BTreeMap<&'a Name, &'a PodSpec>,
}

impl<'a> Sources<'a> {
    /// `histories` are sorted by creation.
    pub(crate) fn new(histories: impl IntoIterator<Item = &'a PodHistory>) -> Self {
        let (mut answers, mut specs) = (Vec::new(), BTreeMap::new());
        for history in histories {
            answers.extend(answer(history));
            if let Some((revision, spec)) = history.spec().and_then(|spec| Some((spec.revision.as_ref()?, spec))) {
                specs.entry(revision).or_insert(spec);
            }
        }
        answers.sort_by_key(|(time, _)| *time);
        Self { answers: answers.into_iter().map(|(_, revisions)| (&revisions.own.hash, revisions)).collect(), specs }
    }

    /// Adds to each rollout what it changed.
    pub(crate) fn describe(&self, rollouts: &mut [Rollout]) {
        for rollout in rollouts {
            let Revision { number, change_cause, .. } = self.revision(&rollout.revision);
            (rollout.number, rollout.change_cause) = (number, change_cause);
            if let Some(previous) = &rollout.previous {
                let difference = self.difference(previous, &rollout.revision);
                (rollout.changes, rollout.changes_complete) = render::change::changes(difference);
            }
        }
    }

    pub(super) fn answer(&self, hash: &Name) -> Option<&'a Revisions> {
        self.answers.get(hash).copied()
    }

    pub(super) fn has_pods(&self, hash: &Name) -> bool {
        self.specs.contains_key(hash)
    }

    pub(super) fn revision(&self, hash: &Name) -> Revision {
        let mut earlier = self.answers.values().flat_map(|answer| &answer.earlier).map(|earlier| &earlier.revision);
        // Only an answer about the revision itself has checked that the cause is its own.
        let named = earlier.find(|it| it.hash == *hash).map(|it| Revision { change_cause: None, ..it.clone() });
        self.answer(hash).map(|answer| answer.own.clone()).or(named).unwrap_or_else(|| Revision {
            hash: hash.clone(),
            created: self.specs.get(hash).map(|spec| spec.created),
            ..Revision::default()
        })
    }

    pub(super) fn difference(&self, from: &Name, to: &Name) -> Difference {
        let told = self.answer(to).and_then(|answer| answer.earlier.iter().find(|it| it.revision.hash == *from));
        let of_pods = || Some(fields::of(self.specs.get(to)?).since(&fields::of(self.specs.get(from)?)));
        told.map(|earlier| earlier.difference.clone()).or_else(of_pods).unwrap_or_default()
    }
}
