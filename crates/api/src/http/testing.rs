//! A bare client, which can also send what no real one would, and the settings for fuzzing.

#![allow(clippy::unwrap_used, reason = "only tests use it")]

use std::net::SocketAddr;

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

/// Sends the bytes, and returns the status and the body. The status is 0 if the server just hung up.
pub async fn exchange(mut stream: impl AsyncRead + AsyncWrite + Unpin, request: &[u8]) -> (u16, String) {
    // A server that refuses early may reset the connection under either call.
    stream.write_all(request).await.ok();
    let mut reply = Vec::new();
    stream.read_to_end(&mut reply).await.ok();
    let reply = String::from_utf8(reply).unwrap();
    let Some((head, body)) = reply.split_once("\r\n\r\n") else { return (0, reply) };
    (head[9..12].parse().unwrap(), body.to_owned())
}

/// The status and the body of a GET.
pub async fn get_text(address: SocketAddr, path: &str) -> (u16, String) {
    let request = format!("GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
    exchange(TcpStream::connect(address).await.unwrap(), request.as_bytes()).await
}

/// The same, for JSON.
pub async fn get(address: SocketAddr, path: &str) -> (u16, Value) {
    let (status, body) = get_text(address, path).await;
    (status, serde_json::from_str(&body).unwrap())
}

/// The same cases in every run, unless `PROPTEST_RNG_SEED` or `PROPTEST_CASES` asks for others.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), cases: 1000, failure_persistence: None, ..Config::default() }
}
