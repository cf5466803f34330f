//! Advice on the screen.

use podvitals_model::Severity;
use podvitals_model::advice::{Basis, Change, Verdict};
use podvitals_model::observation::Workload;

use super::advised::Advised;
use super::template::can_be_patched;
use crate::options::Output;
use crate::screen::{BOLD, CYAN, DIM, GREEN, Line, PLAIN, RED, Screen, YELLOW, words};

/// Of many workloads, only what there is to do.
pub(super) fn draw_many(screen: &mut Screen, place: &str, items: &[Advised], output: Output) {
    let (pressing, rest): (Vec<_>, Vec<_>) = items.iter().partition(|advised| advised.severity().is_some());
    let counts = format!("  {} of {} to change or review", pressing.len(), words::count(items.len(), "workload"));
    screen.indented(0, Line::of(BOLD, format!("Advice on workloads {place}")).text(counts));
    if output == Output::Wide {
        return items.iter().for_each(|advised| draw(screen, advised, output));
    }
    for advised in pressing {
        let advice = advised.advice.iter().filter(|advice| advice.severity.is_some()).cloned().collect();
        draw(screen, &Advised { advice, ..advised.clone() }, output);
    }
    if !rest.is_empty() {
        let names = words::some(rest.iter().map(|advised| words::workload(&advised.workload)), 5);
        screen.gap();
        screen.indented(
            0,
            Line::of(DIM, format!("Nothing to change so far in {names}: -o wide says what was measured.")),
        );
    }
}

pub(super) fn draw(screen: &mut Screen, advised: &Advised, output: Output) {
    let Advised { file, namespace, workload, revision, advice } = advised;
    let revision = revision.as_ref().map(|revision| format!("revision {revision}"));
    let about = [namespace.as_deref(), revision.as_deref(), file.as_deref()].into_iter().flatten();
    screen.gap();
    screen.indented(
        0,
        about.fold(Line::of(BOLD, words::workload(workload)), |line, part| line.text(format!("  {part}"))),
    );
    if advice.is_empty() {
        screen.hanging(Line::of(GREEN.bold(), "✓ "), Line::plain("The spec shows nothing to change"));
    }
    for advice in advice {
        let (style, mark, prefix) = match advice.verdict {
            Verdict::Change => (CYAN, "→ ", ""),
            Verdict::Review if advice.severity == Some(Severity::Critical) => (RED, "✗ ", ""),
            Verdict::Review => (YELLOW, "! ", ""),
            Verdict::NotEnoughData => (DIM, "? ", "Not enough data: "),
            Verdict::Keep => (GREEN, "✓ ", ""),
        };
        let is_pressing = advice.verdict <= Verdict::Review;
        let samples = words::count(advice.samples as usize, "sample");
        let basis = match advice.basis {
            Basis::LowerBound => format!(", lower bound from {samples}"),
            Basis::Measured if advice.verdict != Verdict::NotEnoughData => format!(", {samples}"),
            _ => String::new(),
        };
        let summary = Line::of(DIM, prefix).add(if is_pressing { BOLD } else { PLAIN }, &advice.summary);
        let in_full = is_pressing || output == Output::Wide;
        if in_full && file.is_none() {
            screen.gap();
        }
        screen.hanging(Line::of(style.bold(), mark), summary.add(DIM, format!("   {}{basis}", advice.topic)));
        if in_full {
            advice.evidence.iter().for_each(|line| screen.indented(4, Line::plain(line)));
            advice.changes.iter().for_each(|change| draw_change(screen, change));
            if file.is_none() {
                screen.gap();
            }
        }
    }
    if can_be_patched(workload) && advice.iter().any(|advice| !advice.changes.is_empty()) {
        screen.gap();
        screen.line(Line::of(DIM, "To apply each →:"));
        screen.line(Line::plain(format!("  {}", patch_command(namespace.as_deref().unwrap_or_default(), workload))));
    }
}

/// A recording's names can be anything, and this line is for pasting into a shell.
pub(super) fn patch_command(namespace: &str, workload: &Workload) -> String {
    let name = format!("{}/{}", workload.kind.to_lowercase(), workload.name);
    let target = shlex::Quoter::new().allow_nul(true).join(["-n", namespace, &name]).unwrap_or_default();
    format!("kubectl patch {target} -p \"$(kubectl vitals advise {target} -o patch)\"")
}

fn draw_change(screen: &mut Screen, change: &Change) {
    let value = change.value.to_string().replace('"', "").replace(':', ": ").replace(',', ", ");
    let handler = change.handler_from.map(|kind| format!(" with the {kind} probe's handler")).unwrap_or_default();
    screen.hanging(
        Line::of(GREEN.bold(), "  Set: "),
        Line::plain(format!("{}: {value}", change.field)).add(DIM, handler),
    );
}
