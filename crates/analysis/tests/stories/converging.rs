//! Advice reaches a fixed point: once it is applied, the same healthy behaviour gets no more.

use podvitals_analysis::workload;
use podvitals_model::advice::Advice;
use podvitals_model::observation::*;
use podvitals_model::*;
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use crate::story::*;

/// What a program does, whatever its settings are.
#[derive(Clone, Debug)]
struct Behaviour {
    /// Until then, every check runs out of time.
    start: f64,
    check: f64,
    drain: f64,
    millicores: u32,
    memory: u64,
    is_served: bool,
}

const LIFE: f64 = 4000.0;

/// A pod of `template` that starts, works and is deleted.
fn live(template: &PodSpec, behaviour: &Behaviour, created: f64) -> Story {
    let app = &template.containers[0];
    let mut pod = Story::new(PodSpec { created: time(created), ..template.clone() });
    pod.at(created + 1.0).start("app", "server").report_running(false);
    if behaviour.is_served {
        pod.see(Fact::Serves(vec!["web".into()]));
    }
    let (ready, deleted) = (created + 1.0 + behaviour.start, created + LIFE);
    let mut commands = Vec::new();
    for probe in &app.probes {
        let (period, timeout) = (probe.period.max(probe.timeout).as_secs(), probe.timeout.as_secs());
        let is_held_back = probe.kind != ProbeKind::Startup && app.probe(ProbeKind::Startup).is_some();
        let ends = (0..).map(|check| created + 1.0 + timeout + period * f64::from(check));
        let timeouts: Vec<_> = ends.take_while(|end| *end < ready && !is_held_back).collect();
        for at in &timeouts {
            pod.at(*at).event(KubeEventKind::ProbeTimedOut(probe.kind), Some("app"), "");
        }
        let (cut_off, each) = (timeouts.len() as u32, Span::from(behaviour.check));
        let passed = if probe.kind == ProbeKind::Startup { 1 } else { ((deleted - ready) / period) as u32 };
        commands.extend(probe.action.digest().map(|digest| CommandTotals {
            digest,
            buckets: Vec::new(),
            runs: cut_off + passed,
            failures: cut_off,
            cut_off,
            streak: 0,
            took: probe.timeout * f64::from(cut_off) + each * f64::from(passed),
            slowest: if cut_off > 0 { probe.timeout } else { each },
            latest: time(deleted),
        }));
    }
    let (cpu, memory) = (Span::millis(behaviour.millicores.into()) * (LIFE - 1.0), behaviour.memory);
    let totals =
        Totals { cpu, cpu_peak: behaviour.millicores, memory, memory_peak: memory, commands, ..Totals::default() };
    pod.at(ready).report_running(true).condition("Ready", true, "").at(deleted).totals(totals);
    let signal = deleted + if let Some(Action::Sleep(sleep)) = app.pre_stop { sleep.as_secs() } else { 0.0 };
    pod.delete(template.grace.as_secs() as i64).at(signal).stop_signal(SignalResult::Caught);
    pod.at(signal + behaviour.drain).exit(0).remove();
    pod
}

/// As `kubectl patch` would.
fn apply(template: &mut PodSpec, advice: &[Advice]) {
    let seconds = |value: &Value| Span::secs(value.as_i64().expect("seconds"));
    let checks = |value: &Value| value.as_u64().expect("a count") as u32;
    let amount = |value: &Value| parse_quantity(value.as_str().expect("text")).expect("a quantity");
    let app = &mut template.containers[0];
    for change in advice.iter().flat_map(|advice| &advice.changes) {
        let value = &change.value;
        match change.field.as_str() {
            "terminationGracePeriodSeconds" => template.grace = seconds(value),
            "lifecycle.preStop" => app.pre_stop = Some(Action::Sleep(seconds(&value["sleep"]["seconds"]))),
            "resources.requests.cpu" => app.resources.cpu_request = Some((amount(value) * 1000.0).round() as u32),
            "resources.requests.memory" => app.resources.memory_request = Some(amount(value) as u64),
            "resources.limits.memory" => app.resources.memory_limit = Some(amount(value) as u64),
            "startupProbe" => app.probes.push(Probe {
                period: seconds(&value["periodSeconds"]),
                timeout: seconds(&value["timeoutSeconds"]),
                failure_threshold: checks(&value["failureThreshold"]),
                ..probe(
                    ProbeKind::Startup,
                    change.handler_from.and_then(|kind| app.probe(kind)).expect("a handler").action.clone(),
                )
            }),
            field => {
                let (kind, setting) = field.split_once("Probe.").expect(field);
                let probe = app.probes.iter_mut().find(|probe| probe.kind.to_string() == kind).expect(kind);
                match setting {
                    "timeoutSeconds" => probe.timeout = seconds(value),
                    "failureThreshold" => probe.failure_threshold = checks(value),
                    _ => panic!("{field}"),
                }
            }
        }
    }
}

prop_compose! {
    /// Settings that the behaviour survives, with any amount to spare.
    fn healthy()(
        start in 0.5..200.0, check in 0.001..0.95, drain in 0.05..60.0, millicores in 0..3000_u32,
        memory in MIB..4096 * MIB, is_served: bool, by_exec: bool, period in 1..20_i64,
        guard in option::of(prop_oneof![Just(ProbeKind::Startup), Just(ProbeKind::Liveness)]),
        spare in prop::array::uniform4(1.01..3.0), requested in prop::array::uniform2(option::of(0.1..=1.0)),
        is_limited: bool, is_guaranteed: bool,
    ) -> (PodSpec, Behaviour) {
        let action = |digest| if by_exec { exec(digest) } else { http() };
        let failure_threshold = (start * spare[0] / period as f64) as u32 + 2;
        let guard = guard.map(|kind| Probe { period: Span::secs(period), failure_threshold, ..probe(kind, action(2)) });
        let (cpu, bytes) = (f64::from(millicores + 1) * spare[1], memory as f64 * spare[2]);
        let share = |of: Option<f64>| if is_guaranteed { Some(1.0) } else { of };
        let resources = Resources {
            cpu_request: share(requested[0]).map(|share| (cpu * share) as u32),
            cpu_limit: is_limited.then_some(cpu as u32),
            memory_request: share(requested[1]).map(|share| (bytes * share) as u64),
            memory_limit: is_limited.then_some(bytes as u64),
        };
        let probes = guard.into_iter().chain([probe(ProbeKind::Readiness, action(1))]).collect();
        let app = ContainerSpec { probes, resources, ..container("app") };
        let (grace, revision) = (Span::secs((drain * spare[3]) as i64 + 1), Some("first".into()));
        (PodSpec { grace, revision, ..spec([app]) }, Behaviour { start, check, drain, millicores, memory, is_served })
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn advice_that_was_followed_is_not_given_again((mut template, behaviour) in healthy()) {
        let first = live(&template, &behaviour, 0.0).copy("first");
        let advice = workload::report(std::slice::from_ref(&first), time(LIFE + 100.0)).advice;
        let before = template.clone();
        apply(&mut template, &advice);
        prop_assert_eq!(template != before, advice.iter().any(|advice| !advice.changes.is_empty()));

        template.revision = Some("second".into());
        let second = live(&template, &behaviour, LIFE + 100.0).copy("second");
        let mut again = workload::report(&[first, second], time(2.0 * LIFE + 200.0)).advice;
        again.retain(|advice| !advice.changes.is_empty());
        prop_assert_eq!(again, []);
    }
}
