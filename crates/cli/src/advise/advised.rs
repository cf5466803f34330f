//! What `advise` answers.

use podvitals_model::Name;
use podvitals_model::advice::Advice;
use podvitals_model::observation::Workload;
use serde::Serialize;

/// The advice on one workload.
#[derive(Debug, Serialize)]
pub(super) struct Advised {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub namespace: Option<Name>,
    pub workload: Workload,
    pub revision: Option<Name>,
    pub advice: Vec<Advice>,
}
