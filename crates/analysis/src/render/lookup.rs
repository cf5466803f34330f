//! A look-up that gave nothing, in words.

use podvitals_model::observation::{Inquiry, LookupFailure, Question};

use crate::lifecycle::Pod;

pub(super) fn failure(pod: &Pod, inquiry: &Inquiry) -> Option<String> {
    let why = match pod.lookup_failure(inquiry)? {
        LookupFailure::Refused => "the API server refused the hub; check its ClusterRole",
        LookupFailure::Slow => "the API server did not answer in time",
        LookupFailure::Error => "the API server gave an error, which is in the hub's log",
    };
    let what = match &inquiry.question {
        Question::Claim(name) => format!("the PersistentVolumeClaim {name}"),
        Question::Revisions { workload, .. } => format!("the revisions of {}", workload.name),
        Question::Controller(controller) => format!("the {} {}", controller.kind, controller.name),
        Question::Candidates(wanted) => format!("the objects of kind {}", wanted.kind),
        Question::Update(workload) => format!("the {} {}", workload.kind, workload.name),
        Question::Job(name) => format!("the Job {name}"),
        Question::CronJob(name) => format!("the CronJob {name}"),
        Question::Peer(..) => "the Service or pod that it tried to reach".into(),
        Question::Nodes => "what runs on the nodes".into(),
    };
    Some(format!("podvitals could not look up {what}: {why}"))
}
