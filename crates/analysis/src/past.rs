//! Findings that outlive their evidence, so that compaction changes no verdict and no count.
//!
//! Before it drops anything, compaction writes down the findings that rest on it. Up to its time that list decides
//! what there was, and a rule's own finding only lends its evidence to an entry or carries one on.

use std::collections::BTreeMap;

use podvitals_model::observation::{Elided, PastFinding, PastFindings};
use podvitals_model::timeline::Finding;
use podvitals_model::{CauseCode, Confidence, Time};

use crate::draft::{Cause, Draft, Kind};
use crate::lifecycle::{At, Pod, QUIET, Run};

/// So many recurring findings that are over stay apart. Older ones become counts.
const KEPT_APART: usize = 24;

/// The evidence is no longer kept.
pub(crate) struct Dropped;

/// Of its cause only the code is kept.
pub(crate) struct DroppedCause(pub CauseCode);

/// Brings what the rules found in line with what was written down.
pub(crate) fn restore(pod: &Pod, drafts: &mut Vec<Draft>) {
    for list in &pod.facts.past {
        restore_list(pod, *list, drafts);
    }
    for elided in &pod.facts.elided {
        let inferred = if elided.short_runs.is_none() { infer(pod, elided, drafts) } else { Vec::new() };
        drafts.extend(elided.findings.iter().chain(&inferred).map(|entry| draft(entry, Kind::Elided)));
    }
}

/// The list of the recurring findings that need the hub, or of the others.
pub(crate) fn list<'d>(drafts: impl Iterator<Item = &'d Draft<'d>>, from_hub: bool) -> PastFindings {
    let listed = drafts
        .filter(|draft| draft.kind == Kind::Recurring && draft.finding.settled && draft.finding.from_hub == from_hub);
    let (mut findings, mut over): (Vec<_>, Vec<_>) = listed.map(entry).partition(|entry| entry.active);
    over.sort_by_key(|entry| entry.end);
    findings.extend(over.drain(over.len().saturating_sub(KEPT_APART)..));
    findings.extend(fold(over, |entry| entry.attempt));
    findings.sort();
    PastFindings { from_hub, findings }
}

/// The findings of one container's dropped runs, as a count for each code, cause and severity.
pub(crate) fn counts<'d>(drafts: impl Iterator<Item = &'d Draft<'d>>) -> Vec<PastFinding> {
    fold(drafts.map(|draft| PastFinding { active: false, ..entry(draft) }), |_| None).collect()
}

fn fold(
    entries: impl IntoIterator<Item = PastFinding>,
    run: fn(&PastFinding) -> Option<u32>,
) -> impl Iterator<Item = PastFinding> {
    let mut folded = BTreeMap::new();
    for entry in entries {
        let key = (entry.code, entry.cause, entry.container.clone(), run(&entry), entry.severity);
        let add = |sum: &mut PastFinding| {
            (sum.start, sum.end, sum.attempt) = (sum.start.min(entry.start), sum.end.max(entry.end), run(&entry));
            (sum.count, sum.confidence) = (sum.count.saturating_add(entry.count), sum.confidence.max(entry.confidence));
        };
        folded.entry(key).and_modify(add).or_insert(entry);
    }
    folded.into_values()
}

fn restore_list(pod: &Pod, list: At<PastFindings>, drafts: &mut Vec<Draft>) {
    let is_governed = |draft: &mut Draft| {
        draft.kind == Kind::Recurring && draft.finding.from_hub == list.from_hub && draft.finding.time <= list.time
    };
    let mut found: Vec<_> = drafts.extract_if(.., is_governed).collect();
    // The findings of a run that has been dropped since are counted with that.
    let is_of_run = |entry: &PastFinding, run: &Run| {
        (entry.container.as_ref(), entry.attempt) == (Some(&run.spec.name), Some(run.attempt))
    };
    let mut entries: Vec<_> = list
        .fact
        .findings
        .iter()
        .filter(|entry| entry.attempt.is_none() || pod.runs.iter().any(|run| is_of_run(entry, run)))
        .collect();
    entries.sort_by_key(|entry| std::cmp::Reverse((entry.active, entry.end)));
    for entry in &entries {
        let reach = if entry.active { entry.end - QUIET } else { entry.end };
        let candidates = found
            .iter()
            .enumerate()
            .filter(|(_, draft)| entry.count == 1 && overlaps(entry, draft) && draft.last_seen >= reach);
        let best = candidates.max_by_key(|(_, draft)| {
            (draft.finding.time == entry.start, draft.finding.severity == entry.severity, draft.last_seen)
        });
        drafts.push(match best.map(|(place, _)| place) {
            Some(place) => carry_on(found.swap_remove(place), entry, list.time),
            None => draft(entry, Kind::Recurring).needs_hub(list.from_hub),
        });
    }
    // What is left is a fragment of an entry, or an artefact of the cut, unless it was too new to be listed.
    let is_fragment =
        |draft: &Draft| entries.iter().any(|entry| overlaps(entry, draft) && entry.severity >= draft.finding.severity);
    drafts.extend(
        found
            .into_iter()
            .filter(|draft| draft.finding.active || (draft.last_seen > list.time - QUIET && !is_fragment(draft))),
    );
}

fn overlaps(entry: &PastFinding, draft: &Draft) -> bool {
    let Finding { code, container, attempt, time, .. } = &draft.finding;
    (code, container, attempt) == (&entry.code, &entry.container, &entry.attempt)
        && *time <= entry.end
        && draft.last_seen >= entry.start
}

fn carry_on<'a>(mut draft: Draft<'a>, entry: &PastFinding, listed: Time) -> Draft<'a> {
    (draft.finding.time, draft.finding.severity) = (entry.start, draft.finding.severity.max(entry.severity));
    if !entry.active && draft.last_seen <= listed {
        (draft.last_seen, draft.finding.active) = (entry.end, false);
        if draft.cause.as_ref().map(|cause| cause.code) != entry.cause {
            draft.set_cause(cause(entry));
        }
    }
    draft.settled(true)
}

/// Older histories have only the endings of dropped runs. Each gets the finding that all kept runs with its ending share.
fn infer(pod: &Pod, elided: &Elided, drafts: &[Draft]) -> Vec<PastFinding> {
    let verdict = |run: &Run| {
        let is_its = |draft: &&Draft| {
            draft.finding.container.as_ref() == Some(&elided.container) && draft.finding.attempt == Some(run.attempt)
        };
        drafts.iter().filter(is_its).find(|draft| draft.finding.code.traits().ends_run)
    };
    let inferred = elided.endings.iter().filter_map(|(ending, &count)| {
        let mut verdicts =
            pod.runs_of(&elided.container).filter(|run| run.ended(*ending) && run.verdict.settled).map(verdict);
        let first = entry(verdicts.next()??);
        let (start, end, confidence) = (elided.start, elided.end, Confidence::Inferred);
        let agree = verdicts.all(|other| other.is_some_and(|other| other.finding.code == first.code));
        agree.then_some(PastFinding {
            start,
            end,
            active: false,
            cause: None,
            attempt: None,
            confidence,
            count,
            ..first
        })
    });
    inferred.collect()
}

fn entry(draft: &Draft) -> PastFinding {
    let Finding { time: start, active, code, attempt, severity, confidence, count, .. } = draft.finding;
    let container = draft.finding.container.clone();
    let cause = draft.finding.cause.as_ref().map(|cause| cause.code);
    PastFinding { start, end: draft.last_seen, active, code, cause, container, attempt, severity, confidence, count }
}

fn draft<'a>(entry: &PastFinding, kind: Kind) -> Draft<'a> {
    let mut draft = Draft::of_pod(entry.code, entry.severity, entry.start, Dropped).confidence(entry.confidence);
    (draft.finding.container, draft.finding.attempt) = (entry.container.clone(), entry.attempt);
    (draft.finding.count, draft.last_seen, draft.kind) = (entry.count, entry.end, kind);
    draft.because(cause(entry))
}

fn cause<'a>(entry: &PastFinding) -> Option<Cause<'a>> {
    entry.cause.map(|code| Cause::new(code, Confidence::Inferred, DroppedCause(code)))
}
