use crate::lifecycle::Pod;
use crate::rules::Draft;
use podvitals_model::observation::ContainerSpec;
use podvitals_model::{Code, Severity};

/// Kubelet cannot put together the container's configuration.
pub(in crate::rules) fn check(pod: &Pod, container: &ContainerSpec) -> Option<Draft> {
    let (since, error) = pod.stuck_on(&container.name, &["CreateContainerConfigError"])?;
    let fix = if error.message.contains("runAsNonRoot") {
        "Set securityContext.runAsUser to a number other than 0."
    } else {
        "Create the Secret, ConfigMap or key in the pod's namespace, or correct `env` or `envFrom`, or mark the \
         reference `optional`."
    };
    let draft = Draft::of_obstacle(Code::ConfigMissing, pod, since)
        .severity(Severity::Critical)
        .in_container(&container.name)
        .summary(format!("{} cannot be created: {}", container.name, error.message))
        .at(since, format!("{}: {}", error.reason, error.message))
        .fix(fix);
    Some(draft)
}
