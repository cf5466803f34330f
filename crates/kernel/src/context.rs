//! What containers share.

use podvitals_abi::Hook;
use podvitals_model::Observation;

use crate::clock::Clock;
use crate::tracer::Tracer;
use crate::{Config, Health};

pub(crate) struct Context {
    pub(crate) config: Config,
    pub(crate) tracer: Option<Tracer>,
    /// The hooks that are attached.
    pub(crate) hooks: Vec<Hook>,
    pub(crate) clock: Clock,
    pub(crate) health: Health,
    /// Waiting to be sent.
    pub(crate) observations: Vec<Observation>,
}

impl Context {
    pub(crate) fn has(&self, hook: Hook) -> bool {
        self.hooks.contains(&hook)
    }

    /// One with nothing in the kernel, which takes these hooks for attached.
    #[cfg(test)]
    pub(crate) fn pretending(mount: &std::path::Path, hooks: &[Hook]) -> Self {
        let config = Config {
            cgroup_root: mount.into(),
            container_logs: mount.into(),
            command_key: podvitals_model::CommandKey([0; 16]),
            capture_args: false,
            probe: crate::ProbeMode::Off,
        };
        let (clock, health) = (Clock::new(), Health::new(Vec::new(), None));
        Self { config, tracer: None, hooks: hooks.into(), clock, health, observations: Vec::new() }
    }
}
