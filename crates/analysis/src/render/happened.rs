//! A finding in a few words, for a sentence about other pods.

use podvitals_model::Code;

/// The words that follow a pod or a workload, or several pods.
pub(super) fn happened(code: Code, are_several: bool) -> String {
    let was = if are_several { "were" } else { "was" };
    match code {
        Code::OomLimit | Code::OomTmpfs | Code::OomNode => format!("{was} OOM-killed"),
        Code::Evicted | Code::Preempted => format!("{was} {code}"),
        Code::NodeLost => "went down with the node".into(),
        Code::Crashed => "crashed".into(),
        Code::KilledByProcess => format!("{was} killed by another process"),
        Code::ExitedWithError => "exited with an error".into(),
        Code::CrashLoop => format!("{was} in a crash loop"),
        Code::LivenessFailed => "failed the liveness probe".into(),
        Code::StartupFailed => "failed the startup probe".into(),
        Code::KilledWhileStarting => format!("{was} killed by a probe while starting"),
        Code::StartFailed => "could not start".into(),
        Code::NotReady => "failed the readiness probe".into(),
        Code::Unschedulable => "could not be scheduled".into(),
        Code::ImagePullFailed => "could not pull an image".into(),
        other => format!("had the finding `{other}`"),
    }
}
