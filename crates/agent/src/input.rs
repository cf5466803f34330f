//! All that can happen to the agent, besides time passing.

use podvitals_cluster::PodUpdate;
use podvitals_model::Observation;

pub(crate) enum Input {
    Kernel(Observation),
    Watch(PodUpdate),
}

impl From<PodUpdate> for Input {
    fn from(update: PodUpdate) -> Self {
        Self::Watch(update)
    }
}
