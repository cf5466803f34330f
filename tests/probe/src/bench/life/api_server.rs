//! As much of an API server as an agent and a hub need, over TLS. Its only objects are the node's pods.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use super::control_plane::{API_ADDRESS, CERTIFICATE, KEY};

const BOOKMARK_INTERVAL: Duration = Duration::from_secs(60);

/// The watch's lines. Line N has the resource version N + 1.
static EVENTS: Mutex<Vec<String>> = Mutex::new(Vec::new());
static HAS_EVENTS: Condvar = Condvar::new();

/// Prints a line once it listens, and takes the events of the node's watch from its input, one a line.
pub(crate) fn serve() {
    let (certificate, key) = (CertificateDer::from_pem_file(CERTIFICATE), PrivateKeyDer::from_pem_file(KEY));
    let config = ServerConfig::builder_with_provider(podvitals_api::crypto::provider());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![certificate.unwrap()], key.unwrap()).unwrap());
    let listener = TcpListener::bind(API_ADDRESS).unwrap();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            stream.set_nodelay(true).unwrap();
            let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
            thread::spawn(move || {
                answer(&mut stream)?;
                stream.conn.send_close_notify();
                stream.flush()
            });
        }
    });
    println!();
    for line in io::stdin().lines() {
        let (mut event, mut events) = (line.unwrap().parse::<Value>().unwrap(), EVENTS.lock().unwrap());
        event["object"]["metadata"]["resourceVersion"] = json!((events.len() + 1).to_string());
        events.push(format!("{event}\n"));
        HAS_EVENTS.notify_all();
    }
}

fn answer(stream: &mut (impl Read + Write)) -> io::Result<()> {
    let mut request = BufReader::new(&mut *stream);
    let head: Vec<_> = request.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    request.read_exact(&mut body)?;
    let target = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();

    stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")?;
    if target.contains("watch=true") {
        return watch(target, stream);
    }
    // What is created comes back as it was sent, and every list is empty.
    let empty_list = |_| json!({"metadata": {"resourceVersion": "0"}, "items": []});
    let mut object = serde_json::from_slice(&body).unwrap_or_else(empty_list);
    if target.contains("tokenreviews") {
        let extra = json!({"authentication.kubernetes.io/node-name": ["node1"]});
        let user = json!({"username": "system:serviceaccount:podvitals:podvitals-agent", "extra": extra});
        object["status"] = json!({"authenticated": true, "audiences": object["spec"]["audiences"], "user": user});
    }
    stream.write_all(object.to_string().as_bytes())
}

fn watch(target: &str, stream: &mut impl Write) -> io::Result<()> {
    let number = |key| target.split(['?', '&']).find_map(|pair| pair.strip_prefix(key)?.parse::<usize>().ok());
    let end = Instant::now() + Duration::from_secs(number("timeoutSeconds=").unwrap_or(290) as u64);
    let (mut seen, is_of_node) = (number("resourceVersion=").unwrap_or(0), target.contains("node1"));
    while let Some(left) = end.checked_duration_since(Instant::now()) {
        let has_none = |events: &mut Vec<_>| !is_of_node || events.len() == seen;
        let wait = HAS_EVENTS.wait_timeout_while(EVENTS.lock().unwrap(), left.min(BOOKMARK_INTERVAL), has_none);
        let (events, wait) = wait.unwrap();
        let lines = if wait.timed_out() {
            let object = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"resourceVersion": seen.to_string()}});
            format!("{}\n", json!({"type": "BOOKMARK", "object": object}))
        } else {
            events[std::mem::replace(&mut seen, events.len())..].concat()
        };
        drop(events);
        stream.write_all(lines.as_bytes())?;
    }
    Ok(())
}
