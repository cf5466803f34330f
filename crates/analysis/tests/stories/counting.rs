use podvitals_analysis::{Ledger, Settled};
use podvitals_model::observation::SignalResult::Caught;
use podvitals_model::observation::*;
use podvitals_model::*;

use crate::story::*;

/// The verdicts and OOM kills that the ledger lets through now.
fn counted(ledger: &mut Ledger, pod: &Story) -> Vec<String> {
    let timeline = pod.timeline();
    let words = ledger.advance(&timeline).into_iter().filter_map(|settled| match settled {
        Settled::Run(run) => Some(format!("{} {}", run.trigger, run.ending?)),
        Settled::Finding(finding) => Some(finding.code.to_string()),
        Settled::Event(event) => event.scope.map(|_| event.kind.to_string()),
        _ => None,
    });
    words.collect()
}

#[test]
fn a_verdict_that_changes_before_it_settles_is_counted_once() {
    let probed = ContainerSpec { probes: vec![probe(ProbeKind::Liveness, http())], ..container("app") };
    let (mut pod, mut ledger) = (Story::running(probed, "server"), Ledger::default());
    let init = pod.init();
    pod.at(500.0).stop_signal(Caught).ends(&init, WaitStatus::Exited(0)).at(502.0);
    assert_eq!((pod.alarms(), counted(&mut ledger, &pod).len()), (vec![Code::LivenessFailed], 0));

    pod.set_status(|status| (status.phase, status.reason) = (Phase::Failed, "Evicted".into()))
        .report_end(0, "Completed");
    assert_eq!(counted(&mut ledger, pod.at(510.0)), ["eviction exited", "evicted"]);
    assert_eq!(counted(&mut ledger, pod.at(600.0)).len(), 0);
    assert!(ledger.is_up_to_date());
}

#[test]
fn a_group_kill_is_one_incident_and_settles_without_a_status() {
    let (mut pod, mut ledger) = (Story::running(container("app"), "sh"), Ledger::default());
    let hog = pod.child("hog");
    pod.at(50.0).oom(&hog, OomScope::Container, 60 * MIB);
    assert_eq!(counted(&mut ledger, &pod).len(), 0);
    let init = pod.init();
    pod.oom(&init, OomScope::Container, MIB).ends(&init, WaitStatus::Signaled(Signal::KILL));
    assert_eq!(counted(&mut ledger, pod.at(60.0)), ["oom_kill"]);
    assert_eq!(counted(&mut ledger, pod.at(81.0)), ["none oom_killed", "oom_limit"]);
}

#[test]
fn what_ended_long_before_the_agent_came_is_not_counted() {
    let mut pod = Story::new(PodSpec { restart_policy: RestartPolicy::Never, ..spec([container("app")]) });
    pod.at(1.0).start_unseen("app", "job").at(5.0).report_end(1, "Error").at(86_400.0);
    assert_eq!((pod.alarms(), counted(&mut Ledger::default(), &pod).len()), (vec![Code::ExitedWithError], 0));
}

#[test]
fn sums_are_counted_by_their_growth() {
    let (mut pod, mut ledger) = (Story::running(container("app"), "server"), Ledger::default());
    let growth = [(10.0, 2), (20.0, 2), (30.0, 7)].map(|(at, seconds)| {
        let timeline = pod.at(at).totals(Totals { throttled: Span::secs(seconds), ..Totals::default() }).timeline();
        ledger.advance(&timeline).into_iter().find_map(|settled| match settled {
            Settled::Throttled { throttled, stage: Stage::Ready, .. } => Some(throttled),
            _ => None,
        })
    });
    assert_eq!(growth, [Some(Span::secs(2)), None, Some(Span::secs(5))]);
}
