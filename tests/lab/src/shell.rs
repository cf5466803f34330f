//! Running other programs.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::{env, thread};

use anyhow::{Context, Result, ensure};

/// How many of a failed command's last lines go into its error.
const ERROR_LINES: usize = 30;

/// The `PATH` with `dir` in front.
pub fn path_with(dir: &Path) -> OsString {
    OsString::from_iter([dir.as_os_str(), ":".as_ref(), &env::var_os("PATH").unwrap_or_default()])
}

/// A program of the host. Debian keeps some, such as `mke2fs`, off an ordinary user's path.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    let mut path = env::var_os("PATH").unwrap_or_default();
    path.push(":/usr/sbin:/sbin");
    command.env("PATH", path);
    command
}

/// A program run as root, through sudo if need be. Give it variables as arguments of `env`: sudo drops the others.
pub fn as_root(program: impl AsRef<OsStr>) -> Command {
    if nix::unistd::geteuid().is_root() {
        return command(program);
    }
    let mut sudo = command("sudo");
    sudo.arg(program);
    sudo
}

/// Ways to run a command to its end. A status other than 0 is an error that names the command.
pub trait Run {
    /// Lets it print as it goes.
    fn run(&mut self) -> Result<()>;
    /// Returns what it printed. Its error output shows only if it fails.
    fn read(&mut self) -> Result<String>;
    /// As [`Run::read`], with `input` as its standard input.
    fn feed(&mut self, input: &[u8]) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| format!("cannot run `{}`", describe(self)))?;
        ensure!(status.success(), "`{}` failed ({status})", describe(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self.output().with_context(|| format!("cannot run `{}`", describe(self)))?;
        printed(self, &output)
    }

    fn feed(&mut self, input: &[u8]) -> Result<String> {
        self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.spawn().with_context(|| format!("cannot run `{}`", describe(self)))?;
        let mut stdin = child.stdin.take().context("the child has no input")?;
        let output = thread::scope(|scope| {
            // A program that stops reading early says why in its status.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output()
        })?;
        printed(self, &output)
    }
}

fn printed(command: &Command, output: &Output) -> Result<String> {
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    ensure!(
        output.status.success(),
        "`{}` failed ({}):\n{}",
        describe(command),
        output.status,
        format!("{}\n{}", tail(&stdout), tail(&stderr)).trim()
    );
    Ok(stdout.into_owned())
}

/// The last lines of a program's output or log.
pub fn tail(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(ERROR_LINES)..].join("\n")
}

fn describe(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_carries_the_status_and_what_the_program_said() {
        let error = command("sh").args(["-c", "tr a-z A-Z >&2; exit 3"]).feed(b"no space").unwrap_err().to_string();
        assert!(error.contains("exit status: 3") && error.ends_with("NO SPACE"), "{error}");
    }

    #[test]
    fn input_larger_than_a_pipe_does_not_deadlock() {
        assert_eq!(command("cat").feed(&vec![b'x'; 1 << 20]).unwrap().len(), 1 << 20);
    }
}
