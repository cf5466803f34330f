//! Each call is one run of this program. It so reads the kubeconfig afresh, prints just what a person would read, and
//! can be ended at any moment.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result};
use tokio::sync::oneshot;

use crate::options::Connection;

/// About 10,000 tokens.
pub(super) const MAX_ANSWER: usize = 40_000;
const MAX_NOTES: usize = 4_000;

pub(super) struct Program {
    path: PathBuf,
    connection: Connection,
}

pub(super) struct Printed {
    pub(super) status: ExitStatus,
    pub(super) answer: Head,
    pub(super) notes: Head,
}

/// The first lines of an output.
#[derive(Debug, PartialEq)]
pub(super) struct Head {
    pub(super) text: String,
    /// How many bytes followed.
    pub(super) left_out: u64,
}

/// Ends with the call that it serves.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

impl Program {
    pub(super) fn new(connection: &Connection) -> Result<Self> {
        Ok(Self {
            path: env::current_exe().context("cannot find this program's file")?,
            connection: connection.clone(),
        })
    }

    pub(super) async fn run(&self, words: &[String]) -> Result<Printed> {
        let child = self.command(words).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut running = Running(child.with_context(|| format!("cannot run {}", self.path.display()))?);
        let (stdout, stderr) =
            running.0.stdout.take().zip(running.0.stderr.take()).context("the command has no pipes")?;
        let (answer, notes) = tokio::try_join!(read(stdout, MAX_ANSWER), read(stderr, MAX_NOTES))?;
        // Its outputs are closed, so it is about to end.
        loop {
            if let Some(status) = running.0.try_wait()? {
                return Ok(Printed { status, answer, notes });
            }
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    fn command(&self, words: &[String]) -> Command {
        let Connection { server, token, certificate_authority, kubeconfig, context, podvitals_namespace } =
            self.connection.clone();
        let flags = [
            ("--server=", server.map(OsString::from)),
            ("--certificate-authority=", certificate_authority.map(OsString::from)),
            ("--kubeconfig=", kubeconfig.map(OsString::from)),
            ("--context=", context.map(OsString::from)),
            ("--podvitals-namespace=", podvitals_namespace.map(OsString::from)),
        ];
        let flags = flags.into_iter().filter_map(|(flag, value)| Some(OsString::from_iter([flag.into(), value?])));
        let mut command = Command::new(&self.path);
        command.args(flags).args(words).env("NO_COLOR", "1").env_remove("COLUMNS");
        // Any user of the machine can read a command line.
        command.envs(token.map(|token| ("PODVITALS_TOKEN", token)));
        command
    }
}

async fn read(pipe: impl Read + Send + 'static, limit: usize) -> Result<Head> {
    let (sender, receiver) = oneshot::channel();
    thread::Builder::new().spawn(move || sender.send(head(pipe, limit)))?;
    Ok(receiver.await??)
}

/// Reads to the end, since a note may come after the answer.
fn head(mut output: impl Read, limit: usize) -> io::Result<Head> {
    let mut bytes = Vec::new();
    output.by_ref().take(limit as u64).read_to_end(&mut bytes)?;
    let rest = io::copy(&mut output, &mut io::sink())?;
    let whole_lines = bytes.iter().rposition(|byte| *byte == b'\n').filter(|_| rest > 0).map(|end| end + 1);
    let (kept, dropped) = bytes.split_at(whole_lines.unwrap_or(bytes.len()));
    Ok(Head { text: String::from_utf8_lossy(kept).into_owned(), left_out: rest + dropped.len() as u64 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_output_is_cut_after_a_line() {
        for (limit, text, left_out) in [(9, "one\ntwo\nx", 0), (8, "one\ntwo\n", 1), (7, "one\n", 5), (2, "on", 7)] {
            assert_eq!(head(&b"one\ntwo\nx"[..], limit).unwrap(), Head { text: text.into(), left_out });
        }
    }
}
