//! A reduced history gives the same verdict, rollout, advice and figures.

use podvitals_analysis::{Analyze, workload};
use podvitals_model::figures::Figures;
use podvitals_model::observation::Totals;
use podvitals_model::{Fact, Observation, PodHistory, Span};

use crate::{Case, check_each};

fn reduced(mut history: PodHistory, case: &Case) -> PodHistory {
    history.reduce(case.as_of);
    history
}

#[test]
fn only_a_pod_that_ended_with_no_finding_is_reduced_and_its_workload_reads_the_same() {
    check_each(|case| {
        let (whole, less) = (case.timeline(), reduced(case.history.clone(), case));
        let answers = |history: &PodHistory| {
            let report = workload::report(std::slice::from_ref(history), case.as_of);
            (report.rollouts, report.advice, Figures::of(&history.outline(case.as_of), true))
        };
        let may_differ = whole.is_final() && whole.findings.is_empty();
        let faults = [
            (!may_differ && less != case.history, "it must stay whole"),
            (answers(&less) != answers(&case.history), "its workload's answer has changed"),
            (less.outline(case.as_of).reduced != (less != case.history), "its timeline does not say so"),
        ];
        faults.into_iter().filter(|(holds, _)| *holds).map(|(_, fault)| fault.to_owned()).collect()
    });
    let case = Case::named("tini-stops-cleanly");
    let less = reduced(case.history.clone(), case);
    let gone = case.history.observations().iter().filter(|seen| !less.contains(seen));
    // Eight of the sandbox, and the signal to the child. The child's exit stays, since it tells which signal ended the run.
    assert_eq!(gone.count(), 9);
}

#[test]
fn a_thinned_series_keeps_its_highest_point() {
    let case = Case::named("tini-stops-cleanly");
    let run = &case.timeline().runs[0];
    let is_sums = |seen: &&Observation| seen.container == run.id && matches!(seen.fact, Fact::Totals(_));
    let sums = case.history.observations().iter().find(is_sums).unwrap();
    let Fact::Totals(totals) = &sums.fact else { unreachable!() };
    let point = |(place, memory): (usize, u64)| Observation {
        time: run.start + Span::millis(100 * place as i64),
        fact: Fact::Sample(Box::new(Totals { memory, ..(**totals).clone() })),
        ..sums.clone()
    };
    let mut history = case.history.clone();
    history.extend([10, 30, 20].into_iter().enumerate().map(point));
    let less = reduced(history, case);
    let points = less.observations().iter().filter(|seen| matches!(seen.fact, Fact::Sample(_)));
    assert_eq!(Vec::from_iter(points), [&point((1, 30))]);
}
