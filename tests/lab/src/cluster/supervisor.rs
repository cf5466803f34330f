//! The one process that owns a running lab. It is PID 1 of a PID namespace and the only holder of a network
//! namespace, so however it ends, the kernel removes every process and device of the lab.

use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::{self, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sched::{CloneFlags, unshare};
use serde::{Deserialize, Serialize};

use super::services::{API_SERVER, HOST, NODE, PODS, PROMETHEUS, Service};
use crate::shell::{Run, command};

/// The first connection sends [`Request`]s, one a line, and ends the lab if it closes without having sent `Keep`.
/// A second connection ends the lab at once.
pub(super) const CONTROL_SOCKET: &str = "control.sock";
/// Leads to the node's root shell.
pub(super) const NODE_SOCKET: &str = "node.sock";
/// Holds the [`State`], and is locked for as long as the lab runs.
pub(super) const STATE_FILE: &str = "state.json";
/// How long the command that started the supervisor has to claim it.
const CLAIM_TIME: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    Start(Service),
    Keep,
}

/// How to reach the lab from the host. Ports are on its loopback address.
#[derive(Serialize, Deserialize)]
pub(super) struct State {
    pub(super) pid: u32,
    pub(super) api_server: u16,
    pub(super) prometheus: u16,
    pub(super) agent: u16,
    pub(super) hub: u16,
}

/// Owns the lab in `dir` until it ends. The program that starts a lab must call this when run as `lab supervise DIR`.
pub fn supervise(dir: &Path) -> Result<()> {
    std::env::set_current_dir(dir)?;
    let owner = fs::metadata(".")?;
    let (uid, gid) = (owner.uid(), owner.gid());

    // A socket stays in the network namespace that it was made in.
    let listen = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    let [api_server, prometheus, agent, hub] = [listen()?, listen()?, listen()?, listen()?];
    unshare(CloneFlags::CLONE_NEWNET).context("cannot make a network namespace")?;
    set_up_network()?;

    let state = State {
        // /proc is still the host's, so this is the PID that the host sees.
        pid: fs::read_link("/proc/self")?.to_string_lossy().parse()?,
        api_server: forward(api_server, API_SERVER.into())?,
        prometheus: forward(prometheus, PROMETHEUS.into())?,
        agent: forward(agent, format!("{NODE}:9441"))?,
        hub: forward(hub, format!("{NODE}:9442"))?,
    };
    let mut state_file = File::create(STATE_FILE)?;
    state_file.set_permissions(Permissions::from_mode(0o644))?;
    state_file.write_all(&serde_json::to_vec(&state)?)?;
    state_file.lock()?;

    let node = listen_at(NODE_SOCKET)?;
    thread::spawn(move || relay_all(node.incoming(), &format!("{NODE}:2323"), UnixStream::shutdown));

    let control = listen_at(CONTROL_SOCKET)?;
    let (claim, claimed) = std::sync::mpsc::channel();
    thread::spawn(move || claimed.recv_timeout(CLAIM_TIME).map_err(|_| end("nobody claimed the lab")));
    let (starter, _) = control.accept()?;
    claim.send(())?;
    thread::spawn(move || serve(starter, uid, gid).unwrap_or_else(|error| end(&format!("{error:#}"))));
    control.accept()?;
    end("the lab was told to stop")
}

fn end(reason: &str) -> ! {
    eprintln!("{reason}");
    process::exit(0)
}

fn set_up_network() -> Result<()> {
    let commands = [
        "link set lo up".to_owned(),
        "tuntap add tap0 mode tap".to_owned(),
        format!("address add {HOST}/24 dev tap0"),
        "link set tap0 up".to_owned(),
        format!("route add {PODS} via {NODE}"),
    ];
    command("ip").args(["-batch", "-"]).feed(commands.join("\n").as_bytes())?;
    fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0").context("cannot open port 53 to the DNS server")
}

/// The cache directory above keeps other users out.
fn listen_at(path: &str) -> Result<UnixListener> {
    let listener = UnixListener::bind(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o666))?;
    Ok(listener)
}

fn serve(connection: UnixStream, uid: u32, gid: u32) -> Result<()> {
    for line in BufReader::new(connection).lines() {
        match serde_json::from_str(&line?)? {
            Request::Start(service) => start(service, uid, gid)?,
            Request::Keep => return Ok(()),
        }
    }
    end("the command that started the lab has ended")
}

/// Half a lab gives wrong answers, so a service's exit ends the lab.
fn start(service: Service, uid: u32, gid: u32) -> Result<()> {
    let (uid, gid) = if service.as_root { (0, 0) } else { (uid, gid) };
    let log_path = format!("log/{}.log", service.name);
    let log = File::create(&log_path)?;
    log.set_permissions(Permissions::from_mode(0o644))?;
    let mut child = command("setpriv")
        .args([format!("--reuid={uid}"), format!("--regid={gid}"), "--init-groups".into()])
        .args(service.command)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log)
        .spawn()?;
    thread::spawn(move || {
        child.wait().ok();
        let log = fs::read(log_path).unwrap_or_default();
        end(&format!("{} exited:\n{}", service.name, crate::shell::tail(&String::from_utf8_lossy(&log))))
    });
    Ok(())
}

/// Leads a port of the host to `target` in the lab, and returns its number.
fn forward(listener: TcpListener, target: String) -> Result<u16> {
    let port = listener.local_addr()?.port();
    thread::spawn(move || {
        let clients = listener.incoming().map(|client| client.and_then(without_delay));
        relay_all(clients, &target, TcpStream::shutdown);
    });
    Ok(port)
}

fn without_delay(stream: TcpStream) -> io::Result<TcpStream> {
    stream.set_nodelay(true).map(|()| stream)
}

fn relay_all<S: Send + Sync>(
    clients: impl Iterator<Item = io::Result<S>>,
    target: &str,
    shutdown: fn(&S, Shutdown) -> io::Result<()>,
) where
    for<'a> &'a S: Read + Write,
{
    thread::scope(|scope| {
        for client in clients.flatten() {
            scope.spawn(move || {
                let Ok(server) = TcpStream::connect(target).and_then(without_delay) else { return };
                thread::scope(|scope| {
                    scope.spawn(|| {
                        io::copy::<&S, &TcpStream>(&mut &client, &mut &server).ok();
                        server.shutdown(Shutdown::Write).ok();
                    });
                    io::copy::<&TcpStream, &S>(&mut &server, &mut &client).ok();
                    shutdown(&client, Shutdown::Both).ok();
                });
            });
        }
    });
}
