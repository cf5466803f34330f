use podvitals_model::observation::Refusal;
use podvitals_model::{Code, Severity, Span};

use crate::draft::Draft;
use crate::lifecycle::{At, Pod};

/// A controller doubles its wait between tries, up to a little less than this.
const LONGEST_WAIT: Span = Span::secs(20 * 60);
/// A quota is this slow to notice that an old pod has made room.
const PASSING: Span = Span::secs(2);

pub(crate) struct QuotaExceeded<'a> {
    pub first: At<'a, Refusal>,
    pub last: At<'a, Refusal>,
    pub count: usize,
    /// The quota has room, but wants these requests or limits set.
    pub unset: Option<&'a str>,
}

/// A quota keeps the workload from creating a pod.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>) -> Vec<Draft<'a>> {
    let draft = |refusals: &[At<'a, Refusal>]| {
        let (first, last) = (*refusals.first()?, *refusals.last()?);
        let (lasted, count) = (last.time - first.time, refusals.len().max(last.count as usize));
        let severity = if lasted < PASSING && refusals.len() >= count { Severity::Info } else { Severity::Critical };
        // Only the lack of a further refusal shows that there is room again.
        let next_try = if refusals.len() < count { LONGEST_WAIT } else { lasted * 2.0 + Span::secs(60) };
        let unset = last.fact.message.split_once("must specify ").map(|(_, fields)| fields);
        let draft = Draft::of_state(
            Code::QuotaExceeded,
            severity,
            pod,
            (first.time, Some(last.time)),
            QuotaExceeded { first, last, count, unset },
        );
        Some(draft.active(pod.now - last.time < next_try.min(LONGEST_WAIT)).needs_hub(true))
    };
    pod.facts
        .refusals
        .chunk_by(|earlier, later| later.time - earlier.time < LONGEST_WAIT * 2.0)
        .filter_map(draft)
        .collect()
}
