//! What `advise` answers.

use podvitals_model::advice::Advice;
use podvitals_model::observation::Workload;
use podvitals_model::{Name, Severity};
use serde::Serialize;

/// The advice on one workload.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Advised {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub namespace: Option<Name>,
    pub workload: Workload,
    pub revision: Option<Name>,
    pub advice: Vec<Advice>,
}

impl Advised {
    /// That of its most pressing advice; none if it has nothing to change.
    pub(super) fn severity(&self) -> Option<Severity> {
        self.advice.iter().filter_map(|advice| advice.severity).max()
    }
}
