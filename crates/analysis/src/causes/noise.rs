//! Which failed calls healthy programs make all the time, and which they seldom do.

use podvitals_model::Errno;
use podvitals_model::observation::{Call, FailedCall, Target};

use super::mount::is_under;
use crate::lifecycle::Run;

/// Caches, terminals and optional files of C libraries and language runtimes.
const PARTS: [&str; 14] = [
    "__pycache__",
    "hsperfdata",
    "/.npm",
    "/.cache",
    "/nscd/",
    "/locale",
    "/gconv/",
    "/zoneinfo",
    "/etc/localtime",
    "/etc/ld.so.",
    "/etc/ld-musl",
    "/glibc-hwcaps/",
    "/dev/tty",
    "/dev/log",
];

/// Whether programs go on after it as a matter of course. `others` are the failures that stand beside it.
pub(super) fn is_noise(run: &Run, call: &FailedCall, others: &[FailedCall]) -> bool {
    match (&call.target, call.call, call.errno) {
        (Target::Path(path), ..) => {
            is_under(path, "/proc") || is_under(path, "/sys") || PARTS.iter().any(|part| path.contains(part))
        }
        // A test for IPv6, or the second of two address families.
        (Target::Address(address), Call::Bind, errno) => {
            let is_its_own = || run.facts.listeners.iter().any(|own| own.port == address.port());
            address.port() == 0 || matches!(errno, Errno::ADDRINUSE | Errno::ADDRNOTAVAIL) && is_its_own()
        }
        // A name's IPv6 address fails at once, and the other says more.
        (_, Call::Connect, Errno::NETUNREACH) => others
            .iter()
            .any(|other| other.call == Call::Connect && matches!(other.errno, Errno::CONNREFUSED | Errno::TIMEDOUT)),
        // Node tries the one, and a gunicorn that is not root the other.
        _ => match call.syscall.as_deref() {
            Some("setgroups") => call.program == "gunicorn",
            syscall => syscall == Some("io_uring_setup"),
        },
    }
}

/// Whether a failure of its kind is usually trouble. A missing file is not.
pub(super) fn is_seldom_harmless(call: &FailedCall) -> bool {
    match (call.call, call.errno) {
        (Call::Stat, _) => false,
        (Call::Resolve | Call::Interpreter, _) => true,
        (_, Errno::NOENT | Errno::NOTDIR | Errno::ISDIR) => false,
        _ => true,
    }
}

/// Whether it only says that there has been no answer so far.
pub(super) fn is_unanswered(call: &FailedCall) -> bool {
    call.errno == Errno::TIMEDOUT && matches!(call.call, Call::Connect | Call::Resolve)
}
