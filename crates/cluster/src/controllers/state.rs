//! What a controller's own spec and status say.

use std::collections::BTreeMap;

use podvitals_model::observation::{ControllerState, JobLimit, ObjectName};
use podvitals_model::{PodUid, Time};

use super::object::{Controller, resource};
use crate::convert::owner_workload;
use crate::objects::{Found, Objects};

/// Whether the controller with that name and UID still has something to create.
pub async fn state(
    objects: &Objects,
    namespace: &str,
    (ObjectName { kind, name }, uid): (&ObjectName, &PodUid),
    since: Time,
) -> Found<ControllerState> {
    if resource(kind).is_none() {
        return Ok(ControllerState::Short);
    }
    let found = Controller::get(objects, namespace, (kind, name), since).await?;
    let Some(controller) = found.filter(|it| it.metadata.uid == uid.as_str() && is_short(kind, it)) else {
        return Ok(ControllerState::Satisfied);
    };
    // An old ReplicaSet goes on trying until its successor's pods are ready.
    if let Some(own) = revision(&controller).filter(|_| kind == "ReplicaSet") {
        let deployment =
            Controller::get(objects, namespace, ("Deployment", &owner_workload(kind, name).name), since).await?;
        if deployment.is_some_and(|deployment| revision(&deployment) > Some(own)) {
            return Ok(ControllerState::Satisfied);
        }
    }
    Ok(if controller.has_condition("ReplicaFailure") { ControllerState::Failing } else { ControllerState::Short })
}

fn revision(controller: &Controller) -> Option<u64> {
    controller.metadata.annotations.revision.as_ref()?.parse().ok()
}

fn is_short(kind: &str, controller: &Controller) -> bool {
    let Controller { spec, status, .. } = controller;
    match kind {
        "CronJob" => !spec.suspend,
        "Job" => {
            let left = spec.completions.map_or(u32::MAX, |all| all.saturating_sub(status.succeeded));
            let is_over = spec.suspend || controller.has_condition("Complete") || controller.has_condition("Failed");
            !is_over && status.active.as_u64().unwrap_or(0) < u64::from(spec.parallelism.unwrap_or(1).min(left))
        }
        // Its status is empty until its first tries are over.
        "DaemonSet" => status.updated_number_scheduled < status.desired_number_scheduled.max(1),
        _ => status.replicas < spec.replicas.unwrap_or(1),
    }
}

/// The limits of the Job with that name and UID, unless it is gone.
pub async fn job_limits(
    objects: &Objects,
    namespace: &str,
    (name, uid): (&str, &PodUid),
    since: Time,
) -> Found<BTreeMap<JobLimit, u64>> {
    let job = Controller::get(objects, namespace, ("Job", name), since).await?;
    let limits = job.iter().filter(|job| job.metadata.uid == uid.as_str()).flat_map(|job| {
        [
            (JobLimit::BackoffLimit, job.spec.backoff_limit),
            (JobLimit::BackoffLimitPerIndex, job.spec.backoff_limit_per_index),
            (JobLimit::MaxFailedIndexes, job.spec.max_failed_indexes),
            (JobLimit::ActiveDeadlineSeconds, job.spec.active_deadline_seconds),
        ]
    });
    Ok(limits.filter_map(|(limit, value)| Some((limit, value?))).collect())
}

/// When a CronJob last succeeded, if it ever has. `None` if it is suspended or gone.
pub async fn last_success(objects: &Objects, namespace: &str, name: &str, since: Time) -> Found<Option<Option<Time>>> {
    let found = Controller::get(objects, namespace, ("CronJob", name), since).await?;
    Ok(found.filter(|cron| !cron.spec.suspend).map(|cron| cron.status.last_successful_time))
}
