//! What a pod's annotations say about its findings. One that cannot be read counts as absent.

use podvitals_model::observation::PodSpec;
use podvitals_model::{Code, Span};

use super::state::Pod;

/// How long anything waits before that is a finding.
pub(crate) const LEAST_WAIT: Span = Span::secs(30);
const MANY_ZOMBIES: f64 = 20.0;

impl Pod<'_> {
    /// `podvitals/mute: "cpu_throttled, zombies"`
    pub(crate) fn mutes(&self, code: Code) -> bool {
        let muted = self.spec.settings.get("mute").into_iter().flat_map(|codes| codes.split([',', ' ', '\n']));
        muted.into_iter().any(|word| word.trim().parse() == Ok(code))
    }

    pub(crate) fn threshold(&self, code: Code) -> Option<f64> {
        threshold(self.spec, code)
    }

    /// The threshold of a code that is about time, in seconds.
    pub(crate) fn least_wait(&self, code: Code) -> Span {
        self.threshold(code).map_or(LEAST_WAIT, Span::from)
    }
}

/// Whether so many unreaped processes are a finding.
pub(crate) fn are_many_zombies(spec: &PodSpec, zombies: u32) -> bool {
    zombies > 0 && f64::from(zombies) >= threshold(spec, Code::Zombies).unwrap_or(MANY_ZOMBIES)
}

/// `podvitals/threshold.zombies: "500"`
fn threshold(spec: &PodSpec, code: Code) -> Option<f64> {
    let is_for_code = |key: &str| key.strip_prefix("threshold.").is_some_and(|word| word.parse() == Ok(code));
    let (_, number) = spec.settings.iter().find(|(key, _)| is_for_code(key))?;
    number.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}
