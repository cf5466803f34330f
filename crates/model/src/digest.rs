//! Matches a process to a probe or hook of the spec without keeping its arguments, which may be secrets.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

/// A keyed hash of a command line. It has 32 bits, since it only tells apart the few commands of one container.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(pub u32);

/// The key behind every [`Digest`] of one node. It never leaves that node, so a digest cannot be used to test guesses.
#[derive(Clone, Copy)]
pub struct CommandKey(pub [u8; 16]);

impl CommandKey {
    /// How many bytes of the arguments a digest covers. Their whole length counts too.
    pub const ARGUMENT_BYTES: usize = 256;

    /// The digest of a command as a spec gives it, after `$(VAR)` expansion.
    pub fn of_command(&self, command: &[impl AsRef<str>]) -> Digest {
        let mut words = command.iter().map(AsRef::as_ref);
        let program = words.next().unwrap_or_default();
        let arguments: Vec<u8> = words.flat_map(|word| word.bytes().chain([0])).collect();
        self.of_exec(program.as_bytes(), &arguments, arguments.len())
    }

    /// The digest of an exec of `path`.
    ///
    /// `arguments` is the start of what follows the program's own name (for a script, the script's name), each word
    /// ending in NUL, and `length` is the size of all of it.
    pub fn of_exec(&self, path: &[u8], arguments: &[u8], length: usize) -> Digest {
        let mut hasher = SipHasher13::new_with_key(&self.0);
        hasher.write(path.rsplit(|byte| *byte == b'/').next().unwrap_or_default());
        hasher.write(&(length as u64).to_le_bytes());
        hasher.write(arguments.get(..Self::ARGUMENT_BYTES).unwrap_or(arguments));
        Digest(hasher.finish() as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_matches_its_exec_under_the_same_key_only() {
        let (key, other_key) = (CommandKey([1; 16]), CommandKey([2; 16]));
        let exec = key.of_exec(b"/usr/bin/test", b"-e\0/tmp/up\0", 11);
        assert_eq!(key.of_command(&["test", "-e", "/tmp/up"]), exec);
        assert_ne!(key.of_command(&["test", "-e", "/tmp/on"]), exec);
        assert_ne!(other_key.of_command(&["test", "-e", "/tmp/up"]), exec);
    }
}
