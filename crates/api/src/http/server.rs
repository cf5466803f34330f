//! Serves HTTP/1.1 within limits on connections, size and time.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::extract::{ConnectInfo, Request};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use futures::FutureExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep, timeout};

use super::problem::Problem;

/// The request line and the headers together.
pub(super) const MAX_HEAD_BYTES: usize = 16 << 10;
/// For a handshake, for a request's head, and for the wait between two requests.
pub(super) const HEAD_TIMEOUT: Duration = Duration::from_secs(5);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
pub(super) const MAX_CONNECTIONS: usize = 64;
/// With no room left, an idler this old gives way to a new connection, so that none can lock out kubelet's probes.
pub(super) const GIVE_WAY_AFTER: Duration = Duration::from_millis(500);

struct Connection {
    opened: Instant,
    task: AbortHandle,
    awaits_answer: Arc<AtomicBool>,
}

impl Connection {
    /// One that awaits its answer stays: the oldest of those is next in line, so under load none would ever get there.
    fn may_give_way(&self) -> bool {
        self.opened.elapsed() >= GIVE_WAY_AFTER && !self.awaits_answer.load(Relaxed)
    }
}

/// Listens on `address`. `[::]` takes IPv4 too, and IPv4 alone on a node without IPv6.
pub fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listen = |address: SocketAddr| {
        let socket = if address.is_ipv6() { TcpSocket::new_v6() } else { TcpSocket::new_v4() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(1024)
    };
    match listen(address) {
        Err(error) if address.ip().is_unspecified() && error.kind() != io::ErrorKind::AddrInUse => {
            listen((Ipv4Addr::UNSPECIFIED, address.port()).into())
        }
        result => result,
    }
    .with_context(|| format!("cannot listen on {address}"))
}

/// Serves plain HTTP until it is dropped.
pub async fn serve(listener: TcpListener, router: Router) {
    serve_over(listener, router, MAX_CONNECTIONS, |stream| std::future::ready(Ok(stream))).await;
}

/// Serves over whatever `handshake` makes of each connection, until it is dropped.
pub async fn serve_over<S, H>(listener: TcpListener, router: Router, room: usize, handshake: impl Fn(TcpStream) -> H)
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    H: Future<Output = io::Result<S>> + Send + 'static,
{
    let router = router
        .fallback(Problem::new(StatusCode::NOT_FOUND, "there is nothing at this path"))
        .method_not_allowed_fallback(Problem::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "this path does not take that method",
        ))
        .layer(middleware::from_fn(answer_in_time));
    let (mut tasks, mut open) = (JoinSet::new(), Vec::<Connection>::new());
    loop {
        let (stream, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        while tasks.try_join_next().is_some() {}
        open.retain(|connection| !connection.task.is_finished());
        if open.len() >= room {
            let Some(oldest) = open.iter().position(Connection::may_give_way) else { continue };
            open.remove(oldest).task.abort();
        }
        stream.set_nodelay(true).ok();
        let awaits_answer = Arc::<AtomicBool>::default();
        let task = tasks.spawn(converse(handshake(stream), peer, router.clone(), awaits_answer.clone()));
        open.push(Connection { opened: Instant::now(), task, awaits_answer });
    }
}

/// Errors here are the client's, and anyone could fill the log with them.
async fn converse<S>(
    handshake: impl Future<Output = io::Result<S>>,
    peer: SocketAddr,
    router: Router,
    awaits_answer: Arc<AtomicBool>,
) where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let Ok(Ok(stream)) = timeout(HEAD_TIMEOUT, handshake).await else { return };
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD_BYTES).half_close(true);
    let router = TowerToHyperService::new(router);
    let answer = service_fn(|mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        awaits_answer.store(true, Relaxed);
        router.call(request).inspect(|_| awaits_answer.store(false, Relaxed))
    });
    let mut connection = std::pin::pin!(http.serve_connection(TokioIo::new(stream), answer));
    // A client that never reads its answer must not hold it in memory for ever.
    if timeout(3 * ANSWER_TIMEOUT, connection.as_mut()).await.is_err() {
        connection.as_mut().graceful_shutdown();
        timeout(2 * ANSWER_TIMEOUT, connection).await.ok();
    }
}

async fn answer_in_time(request: Request, next: Next) -> Response {
    let declares_body = |(name, value): (&header::HeaderName, &HeaderValue)| {
        name == header::TRANSFER_ENCODING || (name == header::CONTENT_LENGTH && value != "0")
    };
    let mut response = if request.method().is_safe() && request.headers().iter().any(declares_body) {
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "this request takes no body").into_response()
    } else {
        let late = |_| Problem::new(StatusCode::SERVICE_UNAVAILABLE, format!("no answer in {ANSWER_TIMEOUT:?}"));
        timeout(ANSWER_TIMEOUT, next.run(request)).await.map_err(late).into_response()
    };
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
