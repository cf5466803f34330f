//! A recording from the lab, to be played again as any pod at any time.

use std::fs;
use std::time::Duration;

use podvitals_model::observation::{Role, Workload};
use podvitals_model::policy::Producer;
use podvitals_model::{Fact, Observation, PodUid, Span, Time, recording};

use super::{Pod, agent};

pub(super) struct Script(pub(super) Vec<Step>);

/// One observation that an agent made.
pub(super) struct Step {
    /// Since the first.
    pub(super) after: Span,
    /// How long an agent holds it back.
    pub(super) max_delay: Duration,
    pub(super) is_sums: bool,
    /// Its JSON, split at the quotes.
    pieces: Vec<Piece>,
}

enum Piece {
    Text(String),
    Time(Span),
}

impl Script {
    pub(super) fn of(scenario: &str) -> Self {
        let path = format!("{}/../../tests/recordings/{scenario}.jsonl", env!("CARGO_MANIFEST_DIR"));
        let history = recording::read(&fs::read_to_string(path).unwrap()).unwrap().pods.remove(0);
        let is_agents = |observation: &&Observation| match &observation.fact {
            Fact::Spec(spec) => spec.node.is_some(),
            fact => fact.policy().producer != Producer::Hub,
        };
        let observations: Vec<_> = history.observations().iter().filter(is_agents).collect();
        Self(observations.iter().map(|observation| Step::new(observation, observations[0].time)).collect())
    }

    pub(super) fn length(&self) -> Span {
        self.0.last().unwrap().after
    }
}

impl Step {
    fn new(observation: &Observation, first: Time) -> Self {
        let mut blank = Observation { pod: PodUid::new("@uid"), ..observation.clone() };
        if let Fact::Spec(spec) = &mut blank.fact {
            (spec.namespace, spec.name, spec.node) = ("@namespace".into(), "@name".into(), Some("@node".into()));
            spec.workload = Workload { kind: "Deployment".into(), name: "@workload".into() };
            let keys = ["name", "instance", "component", "part-of", "version"];
            spec.labels = keys.map(|key| (format!("app.kubernetes.io/{key}").into(), "@workload".into())).into();
        }
        let max_delay = match &blank.fact {
            Fact::Totals(_) | Fact::Throttled(_) => agent::HEARTBEAT,
            Fact::Exit(exit) if exit.process.role == Role::Init => agent::TICK,
            Fact::Signal(signal) if signal.target.role == Role::Init => agent::TICK,
            Fact::Oom(_) | Fact::Removed(_) => agent::TICK,
            _ => agent::GATHER,
        };
        let piece =
            |text: &str| text.parse::<Time>().map_or(Piece::Text(text.into()), |time| Piece::Time(time - first));
        let pieces = serde_json::to_string(&blank).unwrap().split('"').map(piece).collect();
        Self { after: blank.time - first, max_delay, is_sums: matches!(blank.fact, Fact::Totals(_)), pieces }
    }

    /// As a line about this pod, whose script began then.
    pub(super) fn line(&self, pod: Pod, began: Time) -> String {
        let mut line = String::new();
        for piece in &self.pieces {
            match piece {
                Piece::Time(after) => line += &(began + *after).to_string(),
                Piece::Text(text) => match text.as_str() {
                    "@uid" => line += &pod.uid(),
                    "@namespace" => line += &pod.namespace(),
                    "@name" => line += &pod.name(),
                    "@node" => line += &pod.node(),
                    "@workload" => line += &pod.workload(),
                    text => line += text,
                },
            }
            line.push('"');
        }
        line.pop();
        line + "\n"
    }
}
