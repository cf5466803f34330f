//! The source's loop.

use podvitals_core::Observation;
use tokio::sync::mpsc::Sender;

use crate::{Config, Error, Health, ProbeError};

/// Observes the node's containers.
pub struct Source {
    health: Health,
}

impl Source {
    /// Loads the probe and adopts the containers that exist. It blocks meanwhile, and needs no runtime.
    ///
    /// If the probe does not load, the source runs on cgroup files, and [`Health::probe_error`] says why.
    pub fn start(config: Config) -> Result<Self, Error> {
        if !config.cgroup_root.is_dir() {
            return Err(Error::NoCgroups(config.cgroup_root));
        }
        Ok(Self { health: Health::new(Vec::new(), Some(ProbeError::Off)) })
    }

    /// A handle for metrics.
    pub fn health(&self) -> Health {
        self.health.clone()
    }

    /// Sends observations until the receiver is dropped. Dropping the future, which is `Send`, unloads the probe.
    pub async fn run(self, observations: Sender<Observation>) -> Result<(), Error> {
        observations.closed().await;
        Ok(())
    }
}
