//! Puts a piece of advice together.

use podvitals_model::advice::{Advice, Basis, Change, Topic, Verdict};
use podvitals_model::observation::{ContainerKind, ContainerSpec};
use serde_json::Value;

pub(super) trait Build: Sized {
    fn new(topic: Topic, container: Option<&ContainerSpec>, verdict: Verdict, summary: impl Into<String>) -> Self;
    fn measured(self, samples: usize) -> Self;
    fn lower_bound(self, samples: usize) -> Self;
    fn because(self, evidence: impl IntoIterator<Item = impl Into<String>>) -> Self;
    fn set(self, container: Option<&ContainerSpec>, field: &str, value: impl Into<Value>) -> Self;
}

impl Build for Advice {
    fn new(topic: Topic, container: Option<&ContainerSpec>, verdict: Verdict, summary: impl Into<String>) -> Self {
        Self {
            topic,
            container: container.map(|container| container.name.clone()),
            verdict,
            basis: Basis::Spec,
            samples: 0,
            summary: summary.into(),
            evidence: Vec::new(),
            changes: Vec::new(),
        }
    }

    fn measured(self, samples: usize) -> Self {
        Self { basis: Basis::Measured, samples: samples.try_into().unwrap_or(u32::MAX), ..self }
    }

    fn lower_bound(self, samples: usize) -> Self {
        let advice = Self { basis: Basis::LowerBound, ..self.measured(samples) };
        advice.because(["That is only a lower bound: apply this, let it run, and ask again."])
    }

    fn because(mut self, evidence: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.evidence.extend(evidence.into_iter().map(Into::into));
        self
    }

    fn set(mut self, container: Option<&ContainerSpec>, field: &str, value: impl Into<Value>) -> Self {
        let in_init_containers = container.is_some_and(|container| container.kind != ContainerKind::App);
        self.changes.push(Change { field: field.into(), value: value.into(), in_init_containers, handler_from: None });
        self
    }
}
