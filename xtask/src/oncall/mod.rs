//! Checks of the commands on the lab, typed as the person on call types them: `kubectl vitals …`.

mod advice;
mod desk;
mod plugin;
pub(crate) mod requests;
mod rollout;

pub(crate) use advice::cures_three_workloads;
pub(crate) use plugin::answers_through_the_kubeconfig;
pub(crate) use rollout::loses_no_request_as_advised;
