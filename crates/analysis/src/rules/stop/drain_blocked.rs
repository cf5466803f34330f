use podvitals_model::observation::DrainBlock;
use podvitals_model::{Code, Confidence, Severity};

use crate::draft::Draft;
use crate::lifecycle::Pod;

pub(crate) struct DrainBlocked<'a>(pub &'a DrainBlock);

/// The pod's node is cordoned, and a PodDisruptionBudget allows no eviction of it.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>) -> Vec<Draft<'a>> {
    let spells = pod.facts.drains.split_inclusive(|drain| drain.fact.is_none());
    let drafts = spells.filter_map(|spell| {
        let block = spell.iter().rev().find_map(|drain| drain.fact.as_deref())?;
        let freed = spell.last().filter(|last| last.fact.is_none()).map(|last| last.time);
        let draft = Draft::of_obstacle(Code::DrainBlocked, pod, (spell.first()?.time, freed), DrainBlocked(block))?;
        // Nothing shows whether anyone drains the node, or has only cordoned it.
        Some(draft.at_most(Severity::Warning).confidence(Confidence::Inferred).needs_hub(true))
    });
    drafts.collect()
}
