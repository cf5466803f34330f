//! Sorts a workload's pods by the change of template that made them.

use std::collections::{BTreeMap, BTreeSet};

use podvitals_model::{Name, Span, Time, Timeline};

/// How long a controller may take over its next step.
pub(super) const REACTION: Span = Span::secs(5);

/// The pods that were created for one revision, from one change of template to the next.
pub(super) struct Batch<'a> {
    pub revision: &'a Name,
    /// By creation. There is at least one.
    pub pods: Vec<&'a Timeline>,
    deletions: BTreeSet<Time>,
    /// When the last of its pods was gone.
    until: Time,
}

/// `timelines` are sorted by creation.
pub(super) fn batches(timelines: &[Timeline]) -> Vec<Batch<'_>> {
    let (mut batches, mut latest_of) = (Vec::<Batch>::new(), BTreeMap::new());
    for timeline in timelines {
        let Some(revision) = &timeline.pod.revision else { continue };
        let goes_on = |index: &usize| match &batches[*index..] {
            [own, .., newest] => own.goes_on_beside(newest, timeline.pod.created),
            _ => true,
        };
        let index = latest_of.get(revision).copied().filter(goes_on).unwrap_or(batches.len());
        if index == batches.len() {
            latest_of.insert(revision, index);
            batches.push(Batch { revision, pods: Vec::new(), deletions: BTreeSet::new(), until: Time::default() });
        }
        let batch = &mut batches[index];
        batch.pods.push(timeline);
        batch.deletions.extend(timeline.pod.deleted);
        batch.until = batch.until.max(gone(timeline).unwrap_or(Time::MAX));
    }
    batches
}

/// When a pod stopped taking room: its API object went, or it was over for good.
pub(super) fn gone(timeline: &Timeline) -> Option<Time> {
    let over = || timeline.stages.iter().filter_map(|span| span.end).max().or(Some(timeline.pod.created));
    timeline.pod.removed.or_else(|| timeline.pod.stage.is_none().then(over).flatten())
}

pub(super) fn lasts_until(timeline: &Timeline, time: Time) -> bool {
    gone(timeline).is_none_or(|gone| gone >= time)
}

impl Batch<'_> {
    /// Whether a pod of this older revision is a replacement or a scale-up, and not the start of a rollback.
    fn goes_on_beside(&self, newer: &Self, created: Time) -> bool {
        let (before, after) = (created - REACTION, created + REACTION);
        let replaces_its_own = self.deletions.range(before..=after).next().is_some();
        let is_undisturbed = newer.deletions.first().is_none_or(|first| replaces_its_own && *first > after);
        self.until >= before && (is_undisturbed || newer.until < before)
    }
}
