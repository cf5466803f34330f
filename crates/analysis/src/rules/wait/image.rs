use crate::lifecycle::Pod;
use crate::rules::Draft;
use podvitals_model::observation::{ContainerSpec, KubeEventKind};
use podvitals_model::{Code, Severity};

const REASONS: [&str; 7] = [
    "ErrImagePull",
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "InvalidImageName",
    "ImageInspectError",
    "RegistryUnavailable",
    "SignatureValidationFailed",
];

/// The container's image cannot be pulled.
pub(in crate::rules) fn check(pod: &Pod, container: &ContainerSpec) -> Option<Draft> {
    let (since, latest) = pod.stuck_on(&container.name, &REASONS)?;
    // The back-off's message need not repeat the cause.
    let error = pod.obstacles(&container.name).rfind(|wait| wait.reason == "ErrImagePull").unwrap_or(latest);
    let event = pod
        .events(|kind| kind == KubeEventKind::PullFailed)
        .rfind(|event| event.container.as_ref() == Some(&container.name));
    let event = event.filter(|_| error.reason == "ImagePullBackOff");
    let cause = event.map_or(&error.message, |event| &event.fact.message).to_lowercase();
    let has = |signs: &[&str]| signs.iter().any(|sign| cause.contains(sign));
    let fix = match error.reason.as_str() {
        "ErrImageNeverPull" => "Load the image onto the node, or change imagePullPolicy from Never.",
        _ if has(&["unauthorized", "denied", "forbidden", "authoriz"]) => {
            "Add imagePullSecrets for that registry, and check the repository's name in `image`."
        }
        _ if has(&["toomanyrequests", "too many requests"]) => {
            "The registry limits pulls: add imagePullSecrets, or take the `image` from a mirror."
        }
        _ if has(&["no match for platform"]) => {
            "Build the `image` for this node's architecture, or add a nodeSelector."
        }
        _ if has(&["dial tcp", "timeout", "x509", "no such host"]) => {
            "Check the registry's address in `image`, and that the node can reach and trusts it."
        }
        _ => "Check the name and tag in `image`.",
    };
    let draft = Draft::of_obstacle(Code::ImagePullFailed, pod, since)
        .severity(Severity::Critical)
        .in_container(&container.name)
        .summary(format!("The image {} of {} cannot be pulled", container.image, container.name))
        .at(error.time, format!("{}: {}", error.reason, error.message))
        .events(event)
        .fix(fix);
    Some(draft)
}
