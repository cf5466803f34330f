//! The probe's records, in the core's terms.

use std::borrow::Cow;

use podvitals_abi as abi;
use podvitals_model::observation::{Exit, Origin, Process, Role, SignalResult, SignalSent, WaitStatus};
use podvitals_model::{CommandKey, Digest, Name, Signal, SignalSet};

use crate::clock::Clock;

pub(crate) fn process(process: &abi::Process, clock: &Clock) -> Option<Process> {
    let role = match abi::Role::from_code(process.role)? {
        abi::Role::Init => Role::Init,
        abi::Role::Child => Role::Child,
        abi::Role::Guest => Role::ExecSession,
        abi::Role::GuestChild => Role::ExecChild,
        abi::Role::Runtime => Role::Runtime,
    };
    let started = clock.wall(process.started);
    Some(Process { pid: process.pid, inner_pid: process.inner_pid, name: name(process.name), role, started })
}

pub(crate) fn exit(exit: &abi::Exit, clock: &Clock) -> Option<Exit> {
    let status = match (exit.status & 0x7f) as u8 {
        0 => WaitStatus::Exited((exit.status >> 8) as u8),
        signal => WaitStatus::Signaled(Signal(signal)),
    };
    Some(Exit { process: process(&exit.process, clock)?, status, parent: name(exit.parent), session: None })
}

pub(crate) fn signal(signal: &abi::Signal, clock: &Clock) -> Option<SignalSent> {
    let origin = match abi::Origin::from_code(signal.origin)? {
        abi::Origin::Host => Origin::Host,
        abi::Origin::OtherContainer => Origin::OtherContainer,
        abi::Origin::Container => Origin::Container,
        abi::Origin::Guest => Origin::ExecSession,
        abi::Origin::Teardown => Origin::Teardown,
        abi::Origin::Kernel => Origin::Kernel,
    };
    let result = match abi::Fate::from_code(signal.fate)? {
        abi::Fate::Dropped => SignalResult::Dropped,
        abi::Fate::Ignored => SignalResult::Ignored,
        abi::Fate::Caught => SignalResult::Caught,
        abi::Fate::Awaited => SignalResult::Awaited,
        abi::Fate::Default => SignalResult::Default,
    };
    Some(SignalSent {
        signal: Signal(signal.number),
        target: process(&signal.target, clock)?,
        origin,
        sender: name(signal.sender),
        sender_pid: signal.sender_pid,
        result,
        handles: SignalSet(signal.handles),
    })
}

/// The name of the file that was run.
pub(crate) fn program(exec: &abi::Exec) -> Name {
    text(&exec.path).rsplit('/').next().unwrap_or_default().into()
}

/// What follows the program's own name on a command line.
pub(crate) struct Arguments<'a> {
    path: &'a [u8],
    /// As much of it as was read.
    start: &'a [u8],
    length: usize,
}

impl<'a> Arguments<'a> {
    pub(crate) fn of(record: &'a abi::ExecWithArguments) -> Self {
        let (path, length) = (until_nul(&record.exec.path), record.length as usize);
        let line = record.arguments.get(..length).unwrap_or(&record.arguments);
        let mut words = line.split_inclusive(|byte| *byte == 0);
        let first = words.next().map_or(0, <[u8]>::len);
        // For a script the kernel has put the interpreter, and maybe an option, before the script's path.
        let mut through_script = first;
        let is_script = record.interpreted != 0
            && words.any(|word| {
                through_script += word.len();
                until_nul(word) == path
            });
        let skipped = if is_script { through_script } else { first };
        Self { path, start: &line[skipped..], length: length - skipped }
    }

    pub(crate) fn digest(&self, key: &CommandKey) -> Digest {
        key.of_exec(self.path, self.start, self.length)
    }

    pub(crate) fn text(&self) -> String {
        let words = String::from_utf8_lossy(self.start.strip_suffix(b"\0").unwrap_or(self.start)).replace('\0', " ");
        if self.start.len() < self.length { words + "…" } else { words }
    }
}

/// A C string.
pub(crate) fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(until_nul(bytes))
}

fn name(comm: abi::Comm) -> Name {
    text(comm.map(u64::to_ne_bytes).as_flattened()).into()
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|byte| *byte == 0).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use podvitals_abi::Plain;

    use super::*;

    const KEY: CommandKey = CommandKey([7; 16]);

    fn digest(path: &str, interpreted: bool, line: &[&str]) -> Digest {
        let line: Vec<u8> = line.iter().flat_map(|word| word.bytes().chain([0])).collect();
        let mut record = abi::ExecWithArguments::ZERO;
        record.arguments.fill(b'?');
        record.arguments.iter_mut().zip(&line).for_each(|(into, byte)| *into = *byte);
        record.exec.path[..path.len()].copy_from_slice(path.as_bytes());
        (record.length, record.interpreted) = (line.len() as u32, interpreted.into());
        Arguments::of(&record).digest(&KEY)
    }

    #[test]
    fn an_exec_has_the_digest_of_its_command() {
        let long = "x".repeat(5000);
        for command in [&["cat"][..], &["cat", "", "/bin/cat"], &["cat", &long, "end"]] {
            assert_eq!(digest("/bin/cat", false, command), KEY.of_command(command), "{command:?}");
        }
    }

    #[test]
    fn a_script_has_it_whatever_its_interpreter() {
        let expected = KEY.of_command(&["check", "-q"]);
        assert_eq!(digest("/bin/check", true, &["/bin/sh", "/bin/check", "-q"]), expected);
        assert_eq!(digest("/bin/check", true, &["/usr/bin/env", "bash", "/bin/check", "-q"]), expected);
    }
}
