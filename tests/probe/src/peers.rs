//! What containers do on the network, with themselves as their peers on loopback.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::time::Duration;
use std::{process, thread};

use crate::system;

/// Asks for each `NAME=CODE` and answers with that code, or not at all if it is `-`.
pub(crate) fn resolve(names: &[&str]) {
    let (server, client) = (UdpSocket::bind("127.0.0.1:53").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    for (name, code) in names.iter().map(|name| name.split_once('=').unwrap()) {
        let labels = name.split('.').flat_map(|label| [label.len() as u8].into_iter().chain(label.bytes()));
        let mut message: Vec<_> =
            [0, 7, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0].into_iter().chain(labels).chain([0, 0, 1, 0, 1]).collect();
        client.send_to(&message, server.local_addr().unwrap()).unwrap();
        let (_, asker) = server.recv_from(&mut message).unwrap();
        if let Ok(code) = code.parse() {
            (message[2], message[3]) = (0x81, code);
            server.send_to(&message, asker).unwrap();
            client.recv(&mut message).unwrap();
        }
    }
}

/// Fills a listener's backlog, so that the next connection gets no answer, and gives up on that.
pub(crate) fn connect_in_vain() {
    let address: SocketAddr = "127.0.0.1:7100".parse().unwrap();
    let listener = TcpListener::bind(address).unwrap();
    system::shorten_backlog(&listener);
    // A second one can get in before the first is in the queue.
    let mut waiting = Vec::new();
    while let Ok(connection) = TcpStream::connect_timeout(&address, Duration::from_millis(1500)) {
        waiting.push(connection);
    }
}

/// Has a thread wait for an answer, one for a file, one for time and one for ever, beside an idle client.
pub(crate) fn wait_in_every_way() {
    let [silent, idle] = [7200, 7201].map(|port| TcpListener::bind(("127.0.0.1", port)).unwrap());
    let mut asking = TcpStream::connect(silent.local_addr().unwrap()).unwrap();
    let _held = (TcpStream::connect(idle.local_addr().unwrap()).unwrap(), idle.accept().unwrap());
    let [locked, wanted] = [(); 2].map(|()| File::create(format!("/tmp/lock{}", process::id())).unwrap());
    locked.lock().unwrap();
    asking.write_all(b"?").unwrap();
    thread::spawn(move || asking.read(&mut [0]));
    thread::spawn(move || wanted.lock());
    thread::spawn(|| thread::sleep(Duration::from_secs(3600)));
    println!();
    loop {
        thread::park();
    }
}
