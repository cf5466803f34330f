//! All that can happen to the agent, besides time passing.

use podvitals_cluster::PodUpdate;
use podvitals_model::Observation;

pub(crate) enum Input {
    Kernel(Observation),
    Watch(PodUpdate),
}

impl From<Observation> for Input {
    fn from(observation: Observation) -> Self {
        Self::Kernel(observation)
    }
}

impl From<PodUpdate> for Input {
    fn from(update: PodUpdate) -> Self {
        Self::Watch(update)
    }
}
