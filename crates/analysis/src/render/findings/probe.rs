//! Probes and readiness in words.

use podvitals_model::observation::{Probe, WaitStatus};
use podvitals_model::timeline::Finding;
use podvitals_model::{Code, Span};

use crate::causes::probe::ProbeFailure;
use crate::draft::{Evidence, Explanation};
use crate::lifecycle::{Pod, QUIET};
use crate::render::amounts::count;
use crate::render::causes::probe::fix_by_ports;
use crate::render::explanation::{SHOWN, lasted, log, tense};
use crate::render::facts;
use crate::render::wait::list;
use crate::rules::probe::failing::ProbeFailing;
use crate::rules::probe::killed::ProbeKill;
use crate::rules::probe::not_ready::NotReady;
use crate::rules::probe::readiness_gate::ReadinessGate;
use crate::rules::probe::timeout::ProbeTimeout;

impl Evidence for ProbeKill<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let Self { stop, ref diagnosis } = *self;
        let ProbeFailure { run, probe, has_passed, .. } = diagnosis.failure;
        let (name, Probe { kind, action, .. }, lived) = (&run.spec.name, probe, stop.requested - run.start);
        let summary = match finding.code {
            Code::StartupFailed => {
                format!("{name} did not pass its startup probe ({action}) in {lived}, so kubelet stopped it")
            }
            Code::KilledWhileStarting => {
                format!("The liveness probe ({action}) stopped {name} after {lived}, before it had finished starting")
            }
            _ => format!("{name} failed its liveness probe ({action}) after {lived}, so kubelet stopped it"),
        };
        let fix = match (fix_by_ports(diagnosis), finding.code) {
            (by_ports, Code::StartupFailed) => format!(
                "{} If it only needs more than {} to start, raise startupProbe.failureThreshold.",
                by_ports.as_deref().unwrap_or("Check the probe's settings."),
                probe.budget()
            ),
            (Some(by_ports), _) => by_ports,
            _ if !has_passed => format!(
                "Check that livenessProbe matches what the app serves, then read its log ({}) to see what it was \
                 waiting for.",
                log(pod, run)
            ),
            _ => "Find out why it stopped answering. If it was only slow, or a dependency was down, raise \
                 livenessProbe.timeoutSeconds or failureThreshold, and have the probe check only the process itself."
                .into(),
        };
        let exits = action.digest().into_iter().flat_map(|digest| run.exits_of(digest).rev());
        let failures =
            exits.filter(|exit| exit.time <= stop.requested).take_while(|exit| exit.status != WaitStatus::Exited(0));
        Explanation::new(summary)
            .start(run)
            .moments(run.first_ready(pod).map(|time| (time, "ready".into())))
            .exits(run, failures.take(SHOWN))
            .events(run.probe_events(pod, *kind).next_back())
            .stop(run, stop)
            .end(run)
            .diagnosis(pod, finding, diagnosis)
            .note(facts::probe(probe))
            .fix(fix)
    }
}

impl Evidence for ProbeFailing<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let Self { ref diagnosis, exit, event } = *self;
        let ProbeFailure { run, probe, .. } = diagnosis.failure;
        let (name, Probe { action, failure_threshold, .. }) = (&run.spec.name, probe);
        Explanation::new(format!(
            "{name} {} its liveness probe ({action}) for {}, without reaching its failureThreshold of \
             {failure_threshold}",
            tense(finding, "has failed", "failed"),
            lasted(pod, finding)
        ))
        .start(run)
        .exits(run, exit)
        .events(event)
        .diagnosis(pod, finding, diagnosis)
        .note(facts::probe(probe))
        .fix(format!(
            "Find out why the check fails, or correct livenessProbe. Kubelet restarts the container after {} of \
             failures.",
            probe.budget() - probe.initial_delay
        ))
    }
}

impl Evidence for NotReady<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let Self { ref diagnosis, was_ready, ref spans } = *self;
        let ProbeFailure { run, probe, .. } = diagnosis.failure;
        let (name, Probe { kind, action, .. }, lasted) = (&run.spec.name, probe, lasted(pod, finding));
        let until = finding.end.unwrap_or(pod.now);
        let summary = if spans.len() > 1 {
            // Where the evidence of earlier flaps was dropped, the figures are of the rest.
            let (unready, seen) = (spans.iter().map(|(start, end)| *end - *start).sum::<Span>(), until - spans[0].0);
            let keeps = tense(finding, "keeps", "kept");
            format!(
                "{name} {keeps} failing its {kind} probe ({action}): unready {}, for {unready} of {seen}",
                count(spans.len(), "time")
            )
        } else {
            format!(
                "{name} {} its {kind} probe ({action}) for {lasted}",
                tense(finding, "has not passed", "did not pass")
            )
        };
        let exits = action.digest().into_iter().flat_map(|digest| run.exits_of(digest));
        let failure = exits.filter(|exit| exit.time <= until && exit.status != WaitStatus::Exited(0)).last();
        let is_long_after = spans.first().is_some_and(|(since, _)| *since - run.start > QUIET);
        let explanation = if is_long_after { Explanation::new(summary) } else { Explanation::new(summary).start(run) };
        explanation
            .moments(
                spans
                    .iter()
                    .rev()
                    .take(SHOWN)
                    .filter(|_| was_ready)
                    .map(|(since, _)| (*since, "no longer ready".into())),
            )
            .exits(run, failure.filter(|exit| exit.time >= finding.time - QUIET))
            .events(run.probe_events(pod, *kind).rfind(|event| (finding.time - QUIET..=until).contains(&event.time)))
            .diagnosis(pod, finding, diagnosis)
            .note(facts::probe(probe))
            .fix(if let Some(by_ports) = fix_by_ports(diagnosis) {
                by_ports
            } else if was_ready {
                format!("It passed its {kind}Probe before. Read its log ({}) to see what went wrong.", log(pod, run))
            } else {
                format!(
                    "Check that {kind}Probe matches what the app serves, then read its log to see what it is waiting \
                     for."
                )
            })
    }
}

impl Evidence for ReadinessGate<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let states = self.gates.iter().map(|gate| match self.status.condition(gate) {
            None => format!("no controller has set the condition {gate}"),
            Some(condition) => format!("{gate} is not true: {} {}", condition.reason, condition.message),
        });
        Explanation::new(format!(
            "The containers {} ready, and the readiness gate {} {} the pod unready for {}",
            tense(finding, "are", "were"),
            list(&self.gates),
            tense(finding, "has kept", "kept"),
            lasted(pod, finding)
        ))
        .at(finding.time, "only the readiness gate is not met")
        .notes(states)
        .fix("Check the controller that sets the condition, often a load balancer's, or remove it from readinessGates.")
    }
}

impl Evidence for ProbeTimeout<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let Self { run, probe, count: times, throttled, .. } = *self;
        let (Probe { kind, action, timeout, .. }, name) = (probe, &run.spec.name);
        let what = format!("The {kind} probe of {name} ({action}) hit its {timeout} timeout {}", count(times, "time"));
        let explanation = if finding.code == Code::ProbeThrottled {
            let percent = throttled.min(1.0) * 100.0;
            Explanation::new(format!("{what}, with the container CPU-throttled for {percent:.0}% of that time")).fix(
                format!(
                    "Raise or remove resources.limits.cpu, which the probe shares with the app, or raise \
                     {kind}Probe.timeoutSeconds."
                ),
            )
        } else {
            Explanation::new(what).fix(format!("Make the check quicker, or raise {kind}Probe.timeoutSeconds."))
        };
        let explanation =
            self.diagnosis.iter().fold(explanation, |it, diagnosis| it.diagnosis(pod, finding, diagnosis));
        let shown = self.timeouts.iter().rev().take(SHOWN);
        explanation
            .exits(run, shown.clone().filter_map(|timeout| timeout.exit))
            .events(shown.filter_map(|timeout| timeout.event))
            .note(facts::probe(probe))
    }
}
