//! One entry of a recorder, in the model's terms.

use podvitals_abi::{self as abi, Failure, HAS_DIRECTORIES, IS_ADDRESS, IS_ROOTED, Recorder, TEXT_BYTES, UNWATCHED};
use podvitals_model::observation::{Call, FailedCall, Target};
use podvitals_model::{Errno, mask};

use crate::clock::Clock;
use crate::{record, syscalls};

/// By number.
#[rustfmt::skip]
const CAPABILITIES: [&str; 41] = [
    "CHOWN", "DAC_OVERRIDE", "DAC_READ_SEARCH", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID", "SETPCAP",
    "LINUX_IMMUTABLE", "NET_BIND_SERVICE", "NET_BROADCAST", "NET_ADMIN", "NET_RAW", "IPC_LOCK", "IPC_OWNER", "SYS_MODULE",
    "SYS_RAWIO", "SYS_CHROOT", "SYS_PTRACE", "SYS_PACCT", "SYS_ADMIN", "SYS_BOOT", "SYS_NICE", "SYS_RESOURCE", "SYS_TIME",
    "SYS_TTY_CONFIG", "MKNOD", "LEASE", "AUDIT_WRITE", "AUDIT_CONTROL", "SETFCAP", "MAC_OVERRIDE", "MAC_ADMIN", "SYSLOG",
    "WAKE_ALARM", "BLOCK_SUSPEND", "AUDIT_READ", "PERFMON", "BPF", "CHECKPOINT_RESTORE",
];

/// Those that nothing has made good.
pub(super) fn standing(recorder: &Recorder) -> impl Iterator<Item = &Failure> {
    recorder.failures.iter().filter(|failure| failure.count > 0 && failure.is_recovered == 0)
}

/// The recorder is read a moment after `time`, and what failed in that moment is dated to it.
pub(super) fn describe(
    failure: &Failure,
    recorder: &Recorder,
    armed_since: Option<u64>,
    time: u64,
    clock: &Clock,
) -> Option<FailedCall> {
    let (call, errno) = (call(abi::Call::from_code(failure.call)?), Errno(failure.errno));
    let work = u32::try_from(recorder.work.saturating_sub(failure.work)).unwrap_or(u32::MAX);
    let was_watched = failure.flags & UNWATCHED == 0 && armed_since.is_some_and(|since| since <= failure.last);
    let capability = usize::from(failure.capability).checked_sub(1).and_then(|number| CAPABILITIES.get(number));
    // The kernel looks for these whenever a file's mode refuses someone, and only root is expected to have them.
    let capability = capability.filter(|name| failure.user == 0 || !name.starts_with("DAC_"));
    let has_syscall = matches!(call, Call::Change | Call::Other) && failure.syscall != u16::MAX;
    Some(FailedCall {
        call,
        errno,
        target: target(failure, call),
        program: record::name(failure.name),
        pid: failure.pid,
        role: record::role(failure.role)?,
        user: failure.user,
        first: clock.wall(failure.first.min(time)),
        last: clock.wall(failure.last.min(time)),
        count: failure.count,
        work_after: (was_watched || work > 0).then_some(work),
        has_recovered: failure.has_recovered != 0,
        is_usual: false,
        capability: capability.map(|name| (*name).into()),
        syscall: has_syscall.then(|| syscalls::name(failure.syscall)),
        limit: (errno == Errno::MFILE).then_some(failure.detail),
    })
}

fn call(call: abi::Call) -> Call {
    match call {
        abi::Call::Open => Call::Open,
        abi::Call::Create => Call::Create,
        abi::Call::Stat => Call::Stat,
        abi::Call::Change => Call::Change,
        abi::Call::Write => Call::Write,
        abi::Call::Exec => Call::Exec,
        abi::Call::Interpreter => Call::Interpreter,
        abi::Call::Connect => Call::Connect,
        abi::Call::Bind => Call::Bind,
        abi::Call::Resolve => Call::Resolve,
        abi::Call::Fork => Call::Fork,
        abi::Call::Other => Call::Other,
    }
}

fn target(failure: &Failure, call: Call) -> Target {
    let words = failure.text.map(u64::to_ne_bytes);
    let text = words.as_flattened();
    if failure.flags & IS_ADDRESS != 0 {
        let address = text.first_chunk().copied().unwrap_or_default();
        return Target::Address(record::socket_address(address, failure.text[2] as u16));
    }
    match if call == Call::Resolve { host(text) } else { path(text, failure.flags) } {
        text if text.is_empty() => Target::None,
        text if call == Call::Resolve => Target::Host(mask(&text)),
        text => Target::Path(mask(&text)),
    }
}

/// From labels that each follow their length.
fn host(text: &[u8]) -> String {
    let (mut rest, mut labels) = (record::until_nul(text), Vec::new());
    while let Some((length, after)) = rest.split_first() {
        let (label, after) = after.split_at(after.len().min((*length).into()));
        labels.push(String::from_utf8_lossy(label));
        rest = after;
    }
    labels.join(".")
}

/// From the path as the program gave it, and then the names of its directories, the innermost first.
fn path(text: &[u8], flags: u8) -> String {
    let given = record::text(text);
    let cut = if record::until_nul(text).len() >= TEXT_BYTES - 1 { "…" } else { "" };
    if flags & HAS_DIRECTORIES == 0 {
        return format!("{given}{cut}");
    }
    let is_rooted = flags & IS_ROOTED != 0;
    let mut directories: Vec<_> = text.split(|byte| *byte == 0).skip(1).map(String::from_utf8_lossy).collect();
    // Unless a NUL follows it, the last name is only a part of one.
    directories.truncate(directories.len().saturating_sub((!is_rooted).into()));
    let mut names = vec![if is_rooted { "" } else { "…" }];
    for name in directories.iter().rev().map(AsRef::as_ref).chain(given.split('/')) {
        match name {
            "" | "." => {}
            ".." if names.len() > 1 => drop(names.pop()),
            name => names.push(name),
        }
    }
    if names == [""] { "/".into() } else { names.join("/") + cut }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_put_together_from_its_directories() {
        let long = "x".repeat(TEXT_BYTES - 1);
        for (text, flags, expected) in [
            ("conf/app.yaml", 0, "conf/app.yaml"),
            ("./lock\0db\0data", HAS_DIRECTORIES | IS_ROOTED, "/data/db/lock"),
            ("../lock\0db\0data", HAS_DIRECTORIES | IS_ROOTED, "/data/lock"),
            ("\0lock\0data", HAS_DIRECTORIES | IS_ROOTED, "/data/lock"),
            (".", HAS_DIRECTORIES | IS_ROOTED, "/"),
            ("lock\0db", HAS_DIRECTORIES, "…/db/lock"),
            (&format!("lock\0db\0{long}"), HAS_DIRECTORIES, "…/db/lock"),
            (&long, 0, &format!("{long}…")),
        ] {
            let mut bytes = text.as_bytes().to_vec();
            bytes.resize(TEXT_BYTES, 0);
            assert_eq!(path(&bytes, flags), expected);
        }
    }

    #[test]
    fn a_name_is_read_from_its_labels_whatever_their_lengths_claim() {
        assert_eq!([host(b"\x02db\x04shop\0"), host(b"\x02db\x7fshop\0")], ["db.shop", "db.shop"]);
    }
}
