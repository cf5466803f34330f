//! What a pod's annotations say about its findings. One that cannot be read counts as absent.

use crate::lifecycle::Pod;
use podvitals_model::{Code, Severity, Span};

/// How long anything waits before that is a finding.
pub(super) const PATIENCE: Span = Span::secs(30);

impl Pod<'_> {
    /// `podvitals/mute: "cpu_throttled, zombies"`
    pub(super) fn mutes(&self, code: Code) -> bool {
        let muted = self.spec.settings.get("mute").into_iter().flat_map(|codes| codes.split([',', ' ', '\n']));
        muted.into_iter().any(|word| word.trim().parse() == Ok(code))
    }

    /// `podvitals/threshold.zombies: "500"`
    pub(super) fn threshold(&self, code: Code) -> Option<f64> {
        let is_for_code = |key: &str| key.strip_prefix("threshold.").is_some_and(|word| word.parse() == Ok(code));
        let (_, number) = self.spec.settings.iter().find(|(key, _)| is_for_code(key))?;
        number.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
    }

    /// The threshold of a code that is about time, in seconds.
    pub(super) fn patience(&self, code: Code) -> Span {
        self.threshold(code).map_or(PATIENCE, Span::from)
    }

    /// A long start is only news if the pod has been ready before, or its workload is usually far quicker.
    pub(super) fn severity_of_wait(&self, was_ready: bool) -> Severity {
        let waited = self.scheduled().map(|scheduled| self.gave_up().unwrap_or(self.now) - scheduled);
        let far_longer = self.facts.usual_start.map(|usual| (usual * 3.0).max(usual + Span::secs(120)));
        let is_overdue = waited.zip(far_longer).is_some_and(|(waited, far_longer)| waited > far_longer);
        if was_ready || is_overdue { Severity::Warning } else { Severity::Info }
    }
}
