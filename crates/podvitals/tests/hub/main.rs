//! `podvitals hub` as a process: bad requests under a cap on its memory, and its benchmark.

#![cfg(test)]

mod bench;
mod process;

use futures::future::join_all;
use podvitals_hub::testing::ApiServer;
use process::{Hub, answer, batch_head};
use rustls::{CipherSuite, HandshakeKind, NamedGroup};
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

const CAP_MEBIBYTES: u64 = 256;
const OBSERVATION: &str = "{\"time\":\"2026-01-01T00:00:00Z\",\"pod\":\"web\",\"fact\":\"created\"}\n";

async fn start() -> Hub {
    Hub::start(&ApiServer::start().await, CAP_MEBIBYTES).await
}

/// Whether the hub hangs up before it has taken far more than the sockets' buffers hold.
async fn is_cut_off(mut stream: impl AsyncWrite + Unpin, part: &str) -> bool {
    for _ in 0..(64 << 20) / part.len() {
        if stream.write_all(part.as_bytes()).await.is_err() {
            return true;
        }
    }
    false
}

#[tokio::test]
async fn endless_requests_from_many_clients_are_cut_off() {
    let hub = start().await;
    let (client, batch, filler) = (hub.client(), batch_head("NODE", 0, 1), "x".repeat(1 << 16));
    let (chunked, chunk) = ("Transfer-Encoding: chunked\r\n\r\n", format!("{:x}\r\n{filler}\r\n", filler.len()));
    let cases = [
        (batch.clone() + chunked, &chunk),
        (batch.clone() + "Content-Length: 99999999999\r\n\r\n", &filler),
        (batch.replace("agent.NODE", "nobody") + chunked, &chunk),
        (format!("GET /api/v1/pods HTTP/1.1\r\nHost: hub\r\n{chunked}"), &chunk),
        ("GET /api/v1/pods?search=".into(), &filler),
        ("GET / HTTP/1.1\r\nAuthorization: Bearer ".into(), &filler),
    ];
    for (head, part) in cases {
        let mut clients = Vec::new();
        // More than the hub reads batches from at once.
        for node in 0..20 {
            clients.push(is_cut_off(client.begin(&head.replace("NODE", &node.to_string())).await.unwrap(), part));
        }
        assert_eq!(join_all(clients).await, [true; 20], "{head:?}");
    }
    assert_eq!(client.ship("honest", 0, OBSERVATION).await.0, 200);
    assert!(hub.metric("podvitals_hub_refused_batches_total{reason=\"malformed\"}") >= 20.0);
}

/// At a thousand calls a second, nothing costs the hub more than a slow handshake would.
#[tokio::test]
async fn an_agents_later_calls_have_the_cheapest_handshake() {
    let hub = start().await;
    let client = hub.client();
    assert_eq!(client.ship("a", 0, OBSERVATION).await.0, 200);
    let stream = client.begin("").await.unwrap();
    let (_, tls) = stream.get_ref();
    let exchange = tls.negotiated_key_exchange_group().unwrap().name();
    assert_eq!((tls.handshake_kind(), exchange), (Some(HandshakeKind::Resumed), NamedGroup::X25519));
    assert_eq!(tls.negotiated_cipher_suite().unwrap().suite(), CipherSuite::TLS13_AES_128_GCM_SHA256);
}

#[tokio::test]
async fn malformed_requests_are_refused() {
    let hub = start().await;
    let (client, batch) = (hub.client(), batch_head("a", 0, 1));
    let cases = [
        ("\0\u{1} not http\r\n\r\n".into(), 400),
        (format!("{batch}Content-Length: -1\r\n\r\n"), 400),
        (format!("{batch}Content-Length: 1\r\nContent-Length: 2\r\n\r\n"), 400),
        (format!("{batch}Transfer-Encoding: chunked\r\n\r\nzz\r\n"), 400),
        (batch.replace("after=0", "after=99999999999999999999") + "\r\n", 400),
        (batch.replace("POST", "PUT") + "\r\n", 405),
    ];
    for (request, status) in cases {
        assert_eq!(client.send(&request).await.0, status, "{request:?}");
    }
    let mut plain = TcpStream::connect(hub.tls).await.unwrap();
    plain.write_all(b"GET / HTTP/1.1\r\nHost: hub\r\n\r\n").await.unwrap();
    assert_eq!(answer(plain).await.0, 0);

    let nested = format!("{}\n{OBSERVATION}", "[".repeat(1 << 20));
    let (status, acknowledgement) = client.ship("a", 0, &nested).await;
    assert!(status == 200 && acknowledgement.contains("\"refused\":1"), "{acknowledgement}");
    assert_eq!(hub.get("/api/v1/pods/web").0, 200);
}

#[tokio::test]
async fn slow_requests_are_dropped_and_hold_up_no_other_node() {
    let hub = start().await;
    let client = hub.client();
    let silent = join_all((0..200).map(|_| TcpStream::connect(hub.tls))).await;
    let slow_head = client.begin("GET / HTTP/1.1\r\nHost: h").await.unwrap();
    let slow_batch = batch_head("slow", 0, 1) + "Expect: 100-continue\r\nContent-Length: 100\r\n\r\n";
    let mut slow_batch = client.begin(&slow_batch).await.unwrap();
    // From here on it has its turn.
    slow_batch.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();

    assert_eq!(client.ship("slow", 0, OBSERVATION).await.0, 429);
    assert_eq!(client.ship("other", 0, OBSERVATION).await.0, 200);
    assert_eq!((answer(slow_head).await.0, answer(slow_batch).await.0), (0, 408));
    for stream in silent {
        assert_eq!(answer(stream.unwrap()).await.0, 0);
    }
    assert_eq!(client.ship("slow", 0, "").await.0, 200);
}
