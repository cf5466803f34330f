//! A root shell on the node. The other end is tests/lab/files/node/usr/local/bin/lab-shell.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::thread;

use anyhow::{Context, Result, bail, ensure};

use super::handle::Lab;
use super::supervisor::NODE_SOCKET;

/// How a script ended.
#[derive(Debug, PartialEq)]
pub struct Exit {
    /// Its exit status.
    pub status: i32,
    /// Its error output.
    pub errors: String,
}

impl Lab {
    /// Runs a bash script on the node and returns what it printed. A status other than 0 is an error.
    pub fn node(&self, script: &str) -> Result<String> {
        self.node_feed(script, io::empty())
    }

    /// As [`Lab::node`], with `input` as the script's standard input.
    pub fn node_feed(&self, script: &str, input: impl Read + Send + 'static) -> Result<String> {
        let mut output = Vec::new();
        let Exit { status, errors } = self.node_stream(script, input, &mut output)?;
        ensure!(status == 0, "on the node, `{script}` exited with {status}: {errors}");
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    /// Gives the node's runtime the image in an archive.
    pub fn import(&self, archive: &Path) -> Result<()> {
        self.node_feed("ctr -n k8s.io images import -", File::open(archive)?).map(drop)
    }

    /// How many of the node's CPUs are idle, on average over the next two seconds.
    pub fn idle_cpus(&self) -> Result<f64> {
        let readings = self.node("echo $(</proc/uptime); sleep 2; echo $(</proc/uptime)")?;
        match readings.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?[..] {
            [start, idle_before, end, idle_after] => Ok((idle_after - idle_before) / (end - start)),
            _ => bail!("the node's /proc/uptime gave {readings}"),
        }
    }

    /// Runs a bash script on the node, and passes on its output as it comes.
    pub fn node_stream(
        &self,
        script: &str,
        mut input: impl Read + Send + 'static,
        output: &mut impl Write,
    ) -> Result<Exit> {
        let mut connection = UnixStream::connect(self.dir.join(NODE_SOCKET))?;
        let marker = format!("\u{1e}{:016x}", RandomState::new().hash_one(script));
        write!(connection, "{marker}\0{script}\0").context("cannot reach the node")?;
        let mut sender = connection.try_clone()?;
        // Never joined: a terminal's input has no end.
        thread::spawn(move || {
            io::copy(&mut input, &mut sender).ok();
            sender.shutdown(Shutdown::Write)
        });
        let exit = receive(&connection, marker.as_bytes(), output);
        connection.shutdown(Shutdown::Both).ok();
        exit
    }
}

/// Passes on all that comes before `marker` as it arrives, then reads what follows it.
fn receive(mut reply: impl Read, marker: &[u8], output: &mut impl Write) -> Result<Exit> {
    let (mut pending, mut chunk) = (Vec::new(), vec![0; 1 << 16]);
    while !pending.starts_with(marker) {
        let length = reply.read(&mut chunk).context("lost the node")?;
        ensure!(length > 0, "lost the node before the script ended");
        pending.extend_from_slice(&chunk[..length]);
        let may_be_marker = |at: &usize| pending[*at..].iter().zip(marker).all(|(left, right)| left == right);
        let plain = (0..pending.len()).find(may_be_marker).unwrap_or(pending.len());
        output.write_all(&pending[..plain])?;
        output.flush()?;
        pending.drain(..plain);
    }
    let mut trailer = Vec::new();
    BufReader::new(pending[marker.len()..].chain(reply)).read_until(0, &mut trailer)?;
    let trailer = String::from_utf8_lossy(&trailer);
    let (status, errors) = trailer.trim_end_matches('\0').split_once('\n').context("the node sent no status")?;
    Ok(Exit { status: status.parse()?, errors: errors.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_and_status_are_told_apart_wherever_the_reply_is_split() {
        let reply = b"a\0#en#b#end7\nno\nway\0late";
        for split in 1..reply.len() {
            let mut output = Vec::new();
            let exit = receive(reply[..split].chain(&reply[split..]), b"#end", &mut output).unwrap();
            assert_eq!(output, b"a\0#en#b");
            assert_eq!(exit, Exit { status: 7, errors: "no\nway".into() });
        }
    }

    #[test]
    fn a_reply_that_breaks_off_is_no_success() {
        assert!(receive(&b"half"[..], b"#end", &mut Vec::new()).is_err());
    }
}
