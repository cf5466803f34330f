//! Exit codes. Each description is also its row in the reference page.

use std::process::ExitCode;
use std::{fmt, io};

use super::screen;

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter, strum::EnumMessage)]
pub enum Exit {
    /// The question was answered, whatever the answer.
    Answered = 0,
    /// It could not be: a server was out of reach, access was refused, or a file was unreadable.
    Failed = 1,
    /// The command line was wrong.
    Usage = 2,
    /// `--fail-on` found something, a rollout failed its gate, or a check of `doctor` failed.
    Unhealthy = 3,
    /// Nothing is known of the target.
    NotFound = 4,
}

/// An error with an exit code of its own.
#[derive(Debug)]
pub(super) struct ExitError(pub(super) Exit, pub(super) String);

impl fmt::Display for ExitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.1)
    }
}

impl std::error::Error for ExitError {}

pub(super) fn usage(message: impl Into<String>) -> anyhow::Error {
    ExitError(Exit::Usage, message.into()).into()
}

/// How a command with `--fail-on` ends. `doubt` is why it could not pass anything. It fails even if the pipe is closed.
pub(super) fn of_gate(has_failed: bool, doubt: Option<&str>, printed: anyhow::Result<()>) -> anyhow::Result<Exit> {
    match doubt {
        _ if has_failed => Ok(Exit::Unhealthy),
        Some(doubt) => Err(anyhow::anyhow!("{doubt}")),
        None => printed.map(|()| Exit::Answered),
    }
}

/// Prints the error, if there is one, and gives the process's exit code.
pub(super) fn conclude(result: anyhow::Result<Exit>) -> ExitCode {
    let exit = result.unwrap_or_else(|error| {
        // The reader, such as `head`, has had enough.
        if error.is::<screen::Closed>() {
            return Exit::Answered;
        }
        screen::print_to_stderr("error", &describe(&error));
        error.downcast_ref::<ExitError>().map_or(Exit::Failed, |error| error.0)
    });
    ExitCode::from(exit as u8)
}

/// The API server's answer, if it gave the error.
pub(super) fn api_status(error: &anyhow::Error) -> Option<&kube::core::Status> {
    error.chain().find_map(|cause| match cause.downcast_ref() {
        Some(kube::Error::Api(status)) => Some(&**status),
        _ => None,
    })
}

pub(super) fn api_code(error: &anyhow::Error) -> Option<u16> {
    api_status(error).map(|status| status.code)
}

/// An error and its causes. Libraries repeat their causes in their own text, and those are said once.
pub(super) fn describe(error: &anyhow::Error) -> String {
    let mut message = error.to_string();
    for cause in error.chain().skip(1) {
        let text = match cause.downcast_ref::<kube::Error>() {
            Some(kube::Error::Api(status)) => return format!("{message}: {}", status.message),
            Some(kube::Error::Service(_) | kube::Error::HyperError(_)) => continue,
            _ if cause.is::<hyper_util::client::legacy::Error>() => continue,
            _ => cause.to_string(),
        };
        if !message.contains(&text) {
            message = format!("{message}: {text}");
        }
        if cause.is::<io::Error>() {
            break;
        }
    }
    message
}
