use podvitals_model::observation::{ContainerSpec, KubeEvent, KubeEventKind, Waiting};
use podvitals_model::{CauseCode, Code, Confidence, Severity};

use crate::draft::{Cause, Draft};
use crate::lifecycle::{At, Blocked, Pod};

const REASONS: [&str; 7] = [
    "ErrImagePull",
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "InvalidImageName",
    "ImageInspectError",
    "RegistryUnavailable",
    "SignatureValidationFailed",
];

/// The first whose words an error holds is its cause. Kubelet tries each of its credentials and reports every answer,
/// so a registry that says "not found" to one has let it in, whatever it says to the others.
const ERRORS: [(PullError, &[&str]); 8] = [
    (PullError::KubeletRate, &["pull qps exceeded"]),
    (PullError::DiskFull, &["no space left on device", "disk quota exceeded"]),
    (PullError::RegistryRate, &["toomanyrequests", "too many requests"]),
    (PullError::Platform, &["no match for platform", "no matching manifest", "no image found in"]),
    (PullError::Name, &[": not found", "manifest unknown", "code = notfound", "name unknown", "404 not found"]),
    (
        PullError::Network,
        &[
            "dial tcp",
            "timeout",
            "x509",
            "no such host",
            "connection re",
            "deadline exceeded",
            "http response to https",
        ],
    ),
    (
        PullError::Credentials,
        &["unauthorized", "denied", "forbidden", "authoriz", "authentication required", "no basic auth"],
    ),
    (PullError::Name, &["not found"]),
];

pub(crate) struct ImagePullFailed<'a> {
    pub container: &'a ContainerSpec,
    pub error: At<'a, Waiting>,
    pub event: Option<At<'a, KubeEvent>>,
    pub cause: PullError,
}

#[derive(Clone, Copy)]
pub(crate) enum PullError {
    NeverPull,
    KubeletRate,
    DiskFull,
    RegistryRate,
    Platform,
    Name,
    Network,
    Credentials,
    Unknown,
}

impl PullError {
    fn as_cause<'a>(self) -> Option<Cause<'a>> {
        let code = match self {
            Self::NeverPull | Self::Platform | Self::Name => CauseCode::ImageNotFound,
            Self::RegistryRate | Self::Credentials => CauseCode::RegistryRefused,
            Self::Network => CauseCode::RegistryUnreachable,
            Self::DiskFull => CauseCode::NoSpace,
            Self::KubeletRate | Self::Unknown => return None,
        };
        Some(Cause::new(code, Confidence::Observed, self))
    }
}

/// The container's image cannot be pulled.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, container: &'a ContainerSpec) -> Vec<Draft<'a>> {
    let draft = |blocked: Blocked<'a>| {
        // The back-off's message need not repeat the cause.
        let error =
            blocked.errors.iter().copied().rfind(|wait| wait.reason == "ErrImagePull").unwrap_or(blocked.latest());
        let is_its = |event: &At<KubeEvent>| {
            event.container.as_ref() == Some(&container.name) && blocked.cleared.is_none_or(|end| event.time <= end)
        };
        let event = pod
            .events(|kind| kind == KubeEventKind::PullFailed)
            .rfind(is_its)
            .filter(|_| error.reason == "ImagePullBackOff");
        let cause = match error.reason.as_str() {
            "ErrImageNeverPull" => PullError::NeverPull,
            "InvalidImageName" => PullError::Name,
            _ => cause(event.map_or(&error.message, |event| &event.fact.message), &container.image),
        };
        let evidence = ImagePullFailed { container, error, event, cause };
        let draft = Draft::of_obstacle(Code::ImagePullFailed, pod, (blocked.first.time, blocked.cleared), evidence)?;
        Some(draft.severity(Severity::Critical).in_container(&container.name).because(cause.as_cause()))
    };
    pod.blocked_on(&container.name, &REASONS).into_iter().filter_map(draft).collect()
}

fn cause(error: &str, image: &str) -> PullError {
    // An error repeats the image's name and its URLs, which may hold any of the words.
    let (error, image) = (error.to_lowercase(), image.to_lowercase());
    let repository = image.split([':', '@']).next().unwrap_or_default();
    let is_name = |word: &str| {
        (word.contains('/') && word != "i/o")
            || word.starts_with('"')
            || word.trim_end_matches([':', ',']) == repository
    };
    let words = error.split(' ').map(|word| {
        if !is_name(word) && !word.contains(&image) {
            word
        } else if word.ends_with(':') {
            ":"
        } else {
            ""
        }
    });
    let error = words.collect::<Vec<_>>().join(" ");
    ERRORS
        .iter()
        .find(|(_, signs)| signs.iter().any(|sign| error.contains(sign)))
        .map_or(PullError::Unknown, |(cause, _)| *cause)
}
