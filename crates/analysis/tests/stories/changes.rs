//! What changed since a workload last worked, and whether a rollback will help.

use podvitals_analysis::change::{self, ConfigRead};
use podvitals_analysis::{Analyze, workload};
use podvitals_model::change::RollbackReason::*;
use podvitals_model::change::{BaselineState, ConfigKind, ConfigState, Regression, Rollback};
use podvitals_model::observation::SignalResult::Caught;
use podvitals_model::observation::*;
use podvitals_model::workload::WorkloadReport;
use podvitals_model::*;

use crate::story::*;

const NOW: f64 = 5000.0;

fn template(revision: &str, image: &str, created: f64) -> PodSpec {
    let workload = Workload { kind: "Deployment".into(), name: "web".into() };
    let (revision, name) = (Some(revision.into()), format!("pod-{created}").into());
    let app = ContainerSpec { image: image.into(), ..container("app") };
    PodSpec { workload, revision, name, created: time(created), ..spec([app]) }
}

/// With no readiness probe, it is ready 2 s after it is created.
fn started(spec: PodSpec) -> Story {
    let created = (spec.created - time(0.0)).as_secs();
    let mut pod = Story::new(spec);
    pod.at(created + 1.0).start("app", "server").at(created + 2.0).report_running(true).condition("Ready", true, "");
    pod
}

fn well(revision: &str, image: &str, created: f64) -> Story {
    started(template(revision, image, created))
}

fn exited(mut pod: Story, at: f64) -> Story {
    pod.at(at).exit(1).condition("Ready", false, "");
    pod
}

fn crashing(revision: &str, image: &str, created: f64) -> Story {
    exited(well(revision, image, created), created + 3.0)
}

fn gone(mut pod: Story, at: f64) -> Story {
    pod.at(at).delete(30).stop_signal(Caught).at(at + 4.0).exit(0).remove();
    pod
}

fn with_digest(mut pod: Story, digest: &str) -> Story {
    let mut observations = pod.history.observations().to_vec();
    for observation in &mut observations {
        if let Fact::Container(status) = &mut observation.fact {
            status.image_digest = Some(digest.into());
        }
    }
    pod.history.retain(|_| false);
    pod.history.extend(observations);
    pod
}

/// The hub has found that its revision, `b`, differs from `a` in one field.
fn compared(mut pod: Story, kind: ChangeKind, field: &str) -> Story {
    let revision = |hash: &str, number| Revision { hash: hash.into(), number: Some(number), ..Revision::default() };
    let (container, action) = (Some("app".into()), ChangeAction::Changed);
    let changes = vec![FieldChange { kind, container, field: field.into(), action, from: None, to: None }];
    let difference = Difference { changes, is_complete: true };
    let earlier = vec![EarlierRevision { revision: revision("a", 6), is_serving: false, difference }];
    let question = Question::Revisions { workload: Workload::default(), revision: Some("b".into()) };
    let answer = Answer::Revisions(Some(Revisions { own: revision("b", 7), earlier }));
    pod.see(Fact::Lookup(Lookup { question, answer }.into()));
    pod
}

fn report(pods: &[Story]) -> WorkloadReport {
    let pods: Vec<_> = pods.iter().enumerate().map(|(index, pod)| pod.copy(&index.to_string())).collect();
    workload::report(&pods, time(NOW))
}

#[track_caller]
fn regression(pods: &[Story]) -> Regression {
    report(pods).regression.expect("it fails")
}

/// With a ConfigMap that was created long ago and last written at `written`.
fn with_config(mut regression: Regression, written: f64, is_shared: bool) -> Regression {
    let times = Ok((time(-9000.0), time(written)));
    let read = ConfigRead { kind: ConfigKind::ConfigMap, name: "settings".into(), is_shared, times, touched: None };
    change::add_config(&mut regression, vec![read], time(NOW));
    regression
}

#[test]
fn a_new_image_that_crashes_beside_serving_pods_is_to_be_rolled_back() {
    let report = report(&[well("a", "web:1", 0.0), crashing("b", "web:2", 4000.0)]);
    assert_eq!(report.rollouts[0].changes[0].summary, "app: image web:1 → web:2");
    let found = report.regression.unwrap();
    assert_eq!((found.rollback, found.baseline.unwrap().state), (Rollback::Helps, BaselineState::Serving));
    assert_eq!(found.summary, "revision b (16m40s ago) replaced revision a, the last that worked");
    assert!(found.evidence.contains(&"Only revision b fails: revision a is still serving".to_owned()));
    assert!(!found.changes_complete && found.rollback_summary.contains("unless a ConfigMap"));
}

#[test]
fn a_workload_that_works_now_has_no_regression_whatever_its_old_revision_does() {
    assert_eq!(report(&[crashing("a", "web:1", 0.0), well("b", "web:2", 4000.0)]).regression, None);
    let undone = [well("a", "web:1", 0.0), gone(crashing("b", "web:2", 100.0), 200.0)];
    assert_eq!(report(&undone).regression, None);
}

#[test]
fn a_revision_that_was_ready_only_between_crashes_is_no_baseline() {
    let lucky = gone(well("b", "web:2", 102.0), 110.0);
    let mut broken = crashing("b", "web:2", 100.0);
    broken.at(110.0).delete(30).remove();
    let found = regression(&[well("a", "web:1", 0.0), broken, lucky, crashing("c", "web:3", 4000.0)]);
    assert_eq!(found.baseline.unwrap().revision.hash, "a");
    assert_eq!(found.changes[0].summary, "app: image web:1 → web:3");
    assert_eq!(regression(&[crashing("a", "web:1", 0.0)]).rollback_reason, NoBaseline);
}

#[test]
fn the_hubs_answer_names_variables_even_when_the_old_pods_are_forgotten() {
    let new = || compared(crashing("b", "web:1", 4000.0), ChangeKind::Variable, "env[PORT]");
    let found = regression(&[gone(well("a", "web:1", 0.0), 3990.0), new()]);
    assert_eq!((found.rollback_reason, found.evidence), (NewRevisionFails, vec!["app: variable PORT changed".into()]));
    let alone = regression(&[new()]);
    assert_eq!(
        (alone.rollback_reason, alone.summary.as_str()),
        (BaselineUnseen, "revision 7 replaced revision 6, the one before")
    );
    assert_eq!(alone.changes[0].field, "env[PORT]");
    // The pods' own specs show no variable.
    assert_eq!(regression(&[well("a", "web:1", 0.0), crashing("b", "web:1", 4000.0)]).rollback_reason, ChangesUnknown);
}

#[test]
fn the_hub_is_asked_once_and_only_about_a_pod_in_trouble() {
    let asks = |pod: &Story| change::inquiry(&pod.history, &pod.history.outline(time(NOW))).is_some();
    let failing = || crashing("b", "web:1", 4000.0);
    let pods = [failing(), compared(failing(), ChangeKind::Image, "image"), well("a", "web:1", 0.0)];
    assert_eq!(pods.each_ref().map(asks), [true, false, false]);
}

#[test]
fn a_rollback_does_not_help_where_the_old_revision_fails_too() {
    let old = exited(well("a", "web:1", 0.0), 3900.0);
    assert_eq!(regression(&[old, crashing("b", "web:2", 4000.0)]).rollback_reason, BaselineFails);
}

#[test]
fn a_changed_config_map_is_blamed_only_if_no_pod_started_well_after_it() {
    let same = || regression(&[gone(well("a", "web:1", 0.0), 3990.0), crashing("a", "web:1", 4000.0)]);
    let blamed = with_config(same(), 3000.0, true);
    assert_eq!((blamed.rollback, blamed.rollback_reason), (Rollback::WillNotHelp, ConfigChanged));
    assert_eq!(blamed.summary, "ConfigMap settings, since it last worked");

    let before = with_config(same(), -10.0, true);
    assert_eq!((before.rollback_reason, before.config), (WorkedBefore, Some(Vec::new())));
    let after = with_config(same(), 4500.0, true);
    assert_eq!((after.rollback_reason, after.config.unwrap()[0].state), (WorkedBefore, ConfigState::ChangedLater));
}

#[test]
fn a_config_map_beside_a_new_revision_is_weighed_against_what_that_changed() {
    let of = |kind| regression(&[well("a", "web:1", 0.0), compared(crashing("b", "web:1", 4000.0), kind, "field")]);
    assert_eq!(of(ChangeKind::Restart).rollback_reason, OnlyRestarted);
    assert_eq!(with_config(of(ChangeKind::Restart), 3000.0, true).rollback_reason, ConfigChanged);
    assert_eq!(with_config(of(ChangeKind::Image), 3000.0, true).rollback_reason, SeveralChanges);
    // One with a hash in its name goes away with the template that names it.
    assert_eq!(with_config(of(ChangeKind::Volume), 3000.0, false).rollback_reason, NewRevisionFails);
}

#[test]
fn a_tag_that_moved_is_not_undone_by_a_rollback() {
    let of = |old: &str, (revision, image): (&str, &str), new: &str| {
        regression(&[with_digest(well("a", "web:1", 0.0), old), with_digest(crashing(revision, image, 4000.0), new)])
    };
    let moved = of("@sha256:aa", ("a", "web:1"), "@sha256:bb");
    assert_eq!(moved.rollback_reason, TagMoved);
    assert!(moved.rollback_summary.ends_with("Pin web:1@sha256:aa."), "{}", moved.rollback_summary);
    assert_eq!(of("@sha256:aa", ("a", "web:1"), "@sha256:aa").rollback_reason, WorkedBefore);
    assert_eq!(of("sha256:cc", ("a", "web:1"), "@sha256:bb").rollback_reason, WorkedBefore);
    let retagged = of("@sha256:aa", ("b", "web:2"), "@sha256:bb");
    assert_eq!((retagged.rollback_reason, retagged.images[0].to.as_str()), (NewRevisionFails, "@sha256:bb"));
}

#[test]
fn a_node_is_named_only_if_the_revision_works_on_the_others() {
    let on = |node: &str, created| started(PodSpec { node: Some(node.into()), ..template("a", "web:1", created) });
    let found = regression(&[on("n1", 0.0), exited(on("n2", 1.0), 4000.0), exited(on("n2", 2.0), 4000.0)]);
    assert_eq!((found.rollback_reason, found.node.as_deref()), (OneNode, Some("n2")));
    assert_eq!(regression(&[on("n2", 0.0), exited(on("n2", 1.0), 4000.0)]).node, None);
    assert_eq!(regression(&[on("n1", 0.0), exited(on("n2", 1.0), 4000.0), exited(on("n3", 2.0), 4000.0)]).node, None);
}

#[test]
fn a_revision_that_worked_for_a_while_is_blamed_only_for_its_memory() {
    let old = || gone(well("a", "web:1", 0.0), 4003.0);
    let mut leaking = well("b", "web:2", 4000.0);
    let init = leaking.init();
    leaking.at(4200.0).oom(&init, OomScope::Container, 60 * MIB).die(Signal::KILL);
    assert_eq!(regression(&[old(), leaking]).rollback_reason, NewRevisionFails);
    assert_eq!(regression(&[old(), exited(well("b", "web:2", 4000.0), 4200.0)]).rollback_reason, WorkedBefore);
}

#[test]
fn revisions_are_compared_by_their_median_pod() {
    let used = |mut pod: Story, at, mebibytes, throttled_periods| {
        pod.at(at).totals(Totals {
            memory_peak: mebibytes * MIB,
            periods: 100,
            throttled_periods,
            ..Totals::default()
        });
        pod
    };
    let old = |created, mebibytes| gone(used(well("a", "web:1", created), 50.0, mebibytes, 0), 105.0);
    let rollouts =
        report(&[old(0.0, 10), old(1.0, 12), old(2.0, 90), used(well("b", "web:2", 100.0), 150.0, 30, 4)]).rollouts;
    let (new, old) = (&rollouts[0].per_pod, &rollouts[1].per_pod);
    let rounded = |span: Option<Span>| span.map(|span| span.as_secs().round());
    assert_eq!((old.pods, old.memory_peak_bytes, rounded(old.stop_seconds)), (3, Some(12 * MIB), Some(4.0)));
    assert_eq!((rounded(new.start_seconds), new.stop_seconds, new.throttled_share), (Some(2.0), None, Some(0.04)));
}
