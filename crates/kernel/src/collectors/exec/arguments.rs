//! Command lines.

use podvitals_abi as abi;
use podvitals_model::{CommandKey, Digest};

use crate::record::until_nul;

/// What follows the program's own name on a command line.
pub(super) struct Arguments<'a> {
    path: &'a [u8],
    /// As much of it as was read.
    start: &'a [u8],
    length: usize,
}

impl<'a> Arguments<'a> {
    pub(super) fn of(record: &'a abi::ExecWithArguments) -> Self {
        let (path, length) = (until_nul(&record.exec.path), record.length as usize);
        let line = record.arguments.get(..length).unwrap_or(&record.arguments);
        let mut words = line.split_inclusive(|byte| *byte == 0);
        let first = words.next().map_or(0, <[u8]>::len);
        // For a script the kernel has put the interpreter, and maybe an option, before the script's path.
        let mut through_script = first;
        let is_script = record.exec.interpreter[0] != 0
            && words.any(|word| {
                through_script += word.len();
                until_nul(word) == path
            });
        let skipped = if is_script { through_script } else { first };
        Self { path, start: &line[skipped..], length: length - skipped }
    }

    pub(super) fn digest(&self, key: &CommandKey) -> Digest {
        key.of_exec(self.path, self.start, self.length)
    }

    pub(super) fn text(&self) -> String {
        let words = String::from_utf8_lossy(self.start.strip_suffix(b"\0").unwrap_or(self.start)).replace('\0', " ");
        if self.start.len() < self.length { words + "…" } else { words }
    }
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
        (record.length, record.exec.interpreter[0]) = (line.len() as u64, interpreted.into());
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
