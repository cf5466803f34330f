//! Steady HTTP requests from the lab's network. Each has its own connection and waits for no other.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use anyhow::{Context, Result, ensure};
use podvitals_lab::cluster::Lab;
use serde::{Deserialize, Serialize};

/// One request of each kind is sent this often.
const INTERVAL: Duration = Duration::from_millis(200);
/// How long a slow request is in flight before the server can answer it, as an upload is.
const SLOW: Duration = Duration::from_secs(2);
/// Long, so that a slow node does not pass for a lost request.
const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Serialize, Deserialize)]
pub(super) struct Counts {
    /// Of each kind.
    sent: usize,
    failed_quick: usize,
    failed_slow: usize,
}

impl Counts {
    pub(super) fn failed(&self) -> usize {
        self.failed_quick + self.failed_slow
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sent, failed_quick, failed_slow } = self;
        write!(f, "{failed_quick} of {sent} quick and {failed_slow} of {sent} slow requests failed")
    }
}

/// Sends requests to `address` for as long as `work` takes.
pub(super) fn during(lab: &Lab, address: SocketAddr, work: impl FnOnce() -> Result<()>) -> Result<Counts> {
    let mut sender = lab.inside(env::current_exe()?);
    let sender =
        sender.args(["requests", &address.to_string()]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let worked = work();
    let output = sender.wait_with_output()?;
    worked?;
    serde_json::from_slice(&output.stdout).context("the requests were not counted")
}

/// Sends at least one request, and more until standard input ends. The program that runs the checks must call this when
/// run as `requests ADDRESS`.
pub fn run(address: SocketAddr) -> Result<()> {
    let input = thread::spawn(|| io::copy(&mut io::stdin(), &mut io::sink()));
    let (mut quick, mut slow, mut due) = (Vec::new(), Vec::new(), Instant::now());
    while quick.is_empty() || !input.is_finished() {
        quick.push(thread::spawn(move || get(address, Duration::ZERO)));
        slow.push(thread::spawn(move || get(address, SLOW)));
        due += INTERVAL;
        thread::sleep(due.saturating_duration_since(Instant::now()));
    }
    let sent = quick.len();
    let [failed_quick, failed_slow] =
        [quick, slow].map(|all| all.into_iter().map(|one| one.join()).filter(|end| !matches!(end, Ok(Ok(())))).count());
    println!("{}", serde_json::to_string(&Counts { sent, failed_quick, failed_slow })?);
    Ok(())
}

fn get(address: SocketAddr, pause: Duration) -> Result<()> {
    let mut connection = TcpStream::connect_timeout(&address, TIMEOUT)?;
    connection.set_read_timeout(Some(TIMEOUT))?;
    connection.write_all(b"GET /hostname HTTP/1.0\r\n")?;
    thread::sleep(pause);
    connection.write_all(b"\r\n")?;
    let mut answer = String::new();
    connection.read_to_string(&mut answer)?;
    ensure!(answer.starts_with("HTTP/1.1 200") && answer.contains("\r\n\r\nweb-"), "the answer is {answer}");
    Ok(())
}
