//! A finding as Events and webhooks carry it.

use podvitals_model::observation::Workload;
use podvitals_model::timeline::Finding;
use podvitals_model::{CauseCode, Code, Death, FindingOrigin, Name, PodUid, Severity, Time, Timeline};
use serde::{Deserialize, Serialize};

/// The most bytes of a summary, and of a fix.
const SENTENCE: usize = 1000;

/// A pod's latest finding of one code and container. It has no field for evidence or last words.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notice {
    pub(crate) namespace: Name,
    /// Empty for a finding of a workload.
    pub(crate) pod: Name,
    /// Kubelet's, which for a static pod is not the API server's. Without a pod, its controller's.
    pub(crate) uid: PodUid,
    pub(crate) created: Time,
    pub(crate) node: Option<Name>,
    pub(crate) workload: Workload,
    /// Jobs with generated names are one workload, and this tells them apart.
    pub(crate) job_uid: Option<Name>,
    pub(crate) container: Option<Name>,
    pub(crate) code: Code,
    pub(crate) cause: Option<CauseCode>,
    /// The workload or Service of the same namespace whose trouble brought this about.
    pub(crate) origin: Option<Workload>,
    pub(crate) blames_node: bool,
    pub(crate) severity: Severity,
    /// When it happened or began, on the hub's clock.
    pub(crate) time: Time,
    pub(crate) summary: String,
    pub(crate) fix: String,
    /// How often it has happened since the last notice. With 0, it still lasts or more is known of it.
    pub(crate) occurrences: u32,
}

impl Notice {
    /// Of a finding that has its sentences. `uid` is the one that the pod's observations carry.
    pub fn new(uid: &PodUid, Timeline { pod, .. }: &Timeline, finding: &Finding, occurrences: u32) -> Self {
        let label = pod.labels.get("batch.kubernetes.io/controller-uid").cloned();
        let job_uid = if pod.name.is_empty() { Some(uid.as_str().into()) } else { label };
        let origin = finding.origin.as_ref().map(FindingOrigin::key);
        // A pod that is evicted for its own storage limit gets no DisruptionTarget condition.
        let is_own_limit = finding.code == Code::Evicted && pod.disruption.is_none();
        let blames_node = finding.code.traits().death == Some(Death::OfNode) && !is_own_limit;
        Self {
            namespace: pod.namespace.clone(),
            pod: pod.name.clone(),
            uid: uid.clone(),
            created: pod.created,
            node: pod.node.clone(),
            workload: pod.workload.clone(),
            job_uid: job_uid.filter(|_| pod.workload.kind == "Job"),
            container: finding.container.clone(),
            code: finding.code,
            cause: finding.cause_code(),
            origin: origin.filter(|(namespace, _)| **namespace == pod.namespace).map(|(_, workload)| workload),
            blames_node,
            severity: finding.severity,
            time: finding.time - pod.clock_offset_seconds.unwrap_or_default(),
            summary: line(&finding.summary, SENTENCE),
            fix: line(&finding.fix, SENTENCE),
            occurrences,
        }
    }
}

/// One line of at most `bytes`, with nothing that a terminal would obey.
pub(crate) fn line(text: &str, bytes: usize) -> String {
    const CUT: &str = "…";
    let mut line = text.replace(char::is_control, " ");
    if line.len() > bytes {
        line.truncate(line.floor_char_boundary(bytes.saturating_sub(CUT.len())));
        line += CUT;
    }
    line
}
