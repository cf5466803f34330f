//! What a container does over and over while the recorder's cost is measured.

use std::fs::File;
use std::io::{Read, Write, stdin};
use std::net::{TcpListener, TcpStream};

use crate::node;

/// Does `part` so many times for each line that it reads, and prints a line when it is done.
pub(crate) fn work(part: &str, repeats: u32) {
    let (listener, mut buffer) = (TcpListener::bind("127.0.0.1:0").unwrap(), [0; 4096]);
    let address = listener.local_addr().unwrap();
    let mut nginx = (part == "request").then(|| node::poll(|| TcpStream::connect("127.0.0.1:8080").ok()).unwrap());
    let mut once = || match (part, &mut nginx) {
        ("healthy", _) => {
            let length = File::open("/tmp/index.html").unwrap().read(&mut buffer).unwrap();
            TcpStream::connect(address).unwrap().write_all(&buffer[..length]).unwrap();
            assert_eq!(listener.accept().unwrap().0.read(&mut buffer).unwrap(), length);
        }
        (_, Some(nginx)) => {
            nginx.write_all(b"GET /index.html HTTP/1.1\r\nHost: bench\r\n\r\n").unwrap();
            let length = nginx.read(&mut buffer).unwrap();
            assert!(buffer[..length].ends_with(b"\n200\n"));
        }
        _ => assert!(File::open("/etc/app/absent.conf").is_err() && TcpStream::connect("127.0.0.1:9").is_err()),
    };
    println!();
    while stdin().lines().next().is_some() {
        (0..repeats).for_each(|_| once());
        println!();
    }
}
