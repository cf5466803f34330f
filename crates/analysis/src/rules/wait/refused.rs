use podvitals_model::observation::{Answer, Candidates, ControllerChange, ControllerState, Inquiry, Question, Refusal};
use podvitals_model::{Code, Confidence, Severity, Span, Time};

use crate::causes::refusal::Refuser;
use crate::draft::{Cause, Draft};
use crate::lifecycle::{At, Pod};

/// A controller doubles its wait between tries, up to a little less than this.
const LONGEST_WAIT: Span = Span::secs(20 * 60);
/// A quota is this slow to notice that an old pod has made room.
const QUOTA_LAG: Span = Span::secs(2);
/// Objects that are applied together come this far apart.
const APPLY_LAG: Span = Span::secs(5);

pub(crate) struct Refused<'a> {
    pub first: At<'a, Refusal>,
    pub last: At<'a, Refusal>,
    pub count: usize,
}

pub(crate) struct RefusedBy<'a> {
    pub refusal: &'a Refusal,
    pub candidates: Option<&'a Candidates>,
}

/// The API server keeps a controller from creating a pod.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>) -> Vec<Draft<'a>> {
    let kind = |refusal: &Refusal| {
        let refuser = Refuser::of(&refusal.message);
        (matches!(refuser, Refuser::Quota(_)), refuser.cause())
    };
    let spells = pod.facts.refusals.chunk_by(|a, b| {
        b.time - a.time < LONGEST_WAIT * 2.0 && kind(a) == kind(b) && !had_its_pods(pod, a.time, b.time)
    });
    let mut before = None;
    spells.filter_map(|refusals| draft(pod, refusals, std::mem::replace(&mut before, refusals.last()))).collect()
}

/// Whether the workload got a pod between the two times, and the controller then wanted no more.
fn had_its_pods(pod: &Pod, from: Time, to: Time) -> bool {
    pods_created(pod).find(|time| *time > from).is_some_and(|created| {
        let mut answers = pod.facts.lookups.iter().filter(|lookup| (created..to).contains(&lookup.time));
        answers.any(|lookup| lookup.answer == Answer::Controller(ControllerState::Satisfied))
    })
}

fn pods_created(pod: &Pod) -> impl DoubleEndedIterator<Item = Time> {
    let events = pod.facts.controller_events.iter();
    events.filter(|event| event.change == ControllerChange::PodCreated).map(|event| event.time)
}

/// `before` is the last refusal of the spell before.
fn draft<'a>(pod: &'a Pod<'a>, refusals: &[At<'a, Refusal>], before: Option<&At<Refusal>>) -> Option<Draft<'a>> {
    let (first, last) = (*refusals.first()?, *refusals.last()?);
    let refuser = Refuser::of(&last.fact.message);
    let is_quota = matches!(refuser, Refuser::Quota(_));
    let (code, passing) = if is_quota { (Code::QuotaExceeded, QUOTA_LAG) } else { (Code::CreateRefused, APPLY_LAG) };
    // An Event that comes back goes on counting.
    let counted = before.filter(|it| it.first.is_some() && it.first == last.first).map_or(0, |it| it.count);
    let (lasted, count) = (last.time - first.time, refusals.len().max(last.count.saturating_sub(counted) as usize));
    let severity = if lasted < passing && refusals.len() >= count { Severity::Info } else { Severity::Critical };

    let created = pods_created(pod).rfind(|time| *time > last.time);
    // Each refusal and each new pod makes the earlier answers old.
    let since = created.unwrap_or(last.time);
    let controller =
        last.controller.clone().map(|it| Inquiry { question: Question::Controller(it), since, until: None });
    let state = controller.as_ref().and_then(|inquiry| pod.answer(inquiry)).and_then(|answer| {
        if let Answer::Controller(state) = answer.fact { Some((answer.time, *state)) } else { None }
    });
    // With no word from the controller, only the lack of a further refusal shows that it is over.
    let is_unsure = state.is_none() && refusals.len() >= count;
    let next_try = if is_unsure { (lasted * 2.0 + Span::secs(60)).min(LONGEST_WAIT) } else { LONGEST_WAIT };
    let is_superseded = pod.facts.refusals.last().is_some_and(|latest| !std::ptr::eq(latest.fact, last.fact));
    let end: Option<Time> = match state {
        _ if is_superseded => Some(last.time),
        Some((_, ControllerState::Failing)) => None,
        Some((time, ControllerState::Satisfied)) => Some(created.unwrap_or(time)),
        Some((_, ControllerState::Short)) | None => created.or((pod.now - last.time >= next_try).then_some(last.time)),
    };

    // A hub that was not there at the start has only the Event's latest occurrence.
    let is_earliest = pod.facts.refusals.first().is_some_and(|earliest| std::ptr::eq(earliest.fact, first.fact));
    let start = first.first.filter(|_| is_earliest).unwrap_or(first.time);
    let draft = Draft::of_state(code, severity, pod, (start, end), Refused { first, last, count });
    let wanted = refuser.wanted().map(|wanted| draft.inquiry(Question::Candidates(wanted)));
    let candidates = wanted
        .as_ref()
        .and_then(|inquiry| pod.answer(inquiry))
        .and_then(|answer| if let Answer::Candidates(candidates) = answer.fact { Some(candidates) } else { None });
    let cause = refuser
        .cause()
        .map(|code| Cause::new(code, Confidence::Observed, RefusedBy { refusal: last.fact, candidates }));
    // A new pod may be one of several that are wanted, so the controller is asked once more.
    let is_open = end.is_none() || (state.is_none() && !is_superseded && pod.now - since < Inquiry::LATEST_ANSWER);
    Some(draft.because(cause).asks(controller.filter(|_| is_open).into_iter().chain(wanted)).needs_hub(true))
}
