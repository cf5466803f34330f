//! A container's TCP sockets, with like ones as a count.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use podvitals_abi::InspectedSocket;
use podvitals_model::Span;
use podvitals_model::observation::{Socket, SocketState};

use crate::record;
use crate::system::jiffy;

const ESTABLISHED: u32 = 1;
const SYN_SENT: u32 = 2;
const LISTEN: u32 = 10;
/// Linux gives a connection that it makes a port from here up, unless it is told otherwise.
const FIRST_EPHEMERAL_PORT: u16 = 32768;
/// How many rows of each state are kept.
const MAX_ROWS: usize = 8;

pub(super) fn peer(socket: &InspectedSocket) -> Option<SocketAddr> {
    (socket.state != LISTEN).then(|| address(socket.peer, socket.peer_port))
}

fn address(words: [u32; 4], port: u16) -> SocketAddr {
    record::socket_address(record::address_bytes(words), port)
}

/// The rows, and whether some were left out. `listened` has the ports that it is known to have listened on.
pub(super) fn summarize(mut found: Vec<InspectedSocket>, listened: &[u16]) -> (Vec<Socket>, bool) {
    // Workers inherit their parent's sockets.
    let ends = |socket: &InspectedSocket| (socket.local, socket.local_port, socket.peer, socket.peer_port);
    found.sort_by_key(ends);
    found.dedup_by_key(|socket| ends(socket));
    let is_served = |port: u16| {
        let listens = found.iter().any(|socket| socket.state == LISTEN && socket.local_port == port);
        listens || listened.contains(&port) || port < FIRST_EPHEMERAL_PORT
    };
    let mut rows = BTreeMap::<_, Socket>::new();
    for new in found.iter().filter_map(|socket| describe(socket, is_served(socket.local_port))) {
        let own = matches!(new.state, SocketState::Listening | SocketState::Inbound);
        let key = (new.state, !new.is_unanswered, if own { Some(new.local) } else { new.peer });
        let add =
            |row: &mut Socket| *row = Socket { count: row.count + 1, ..if new.idle < row.idle { new } else { *row } };
        rows.entry(key).and_modify(add).or_insert(new);
    }
    let (all, mut sockets) = (rows.len(), Vec::<Socket>::new());
    for row in rows.into_values() {
        if sockets.iter().filter(|kept| kept.state == row.state).count() < MAX_ROWS {
            sockets.push(row);
        }
    }
    let is_cut = sockets.len() < all;
    (sockets, is_cut)
}

/// Nothing for a connection that either end has closed.
fn describe(socket: &InspectedSocket, is_served: bool) -> Option<Socket> {
    let &InspectedSocket { sent, received, since_sent, since_received, .. } = socket;
    let idle = jiffy() * f64::from(since_sent.min(since_received));
    let (state, idle, is_unanswered) = match socket.state {
        LISTEN => (SocketState::Listening, Span::ZERO, false),
        SYN_SENT => (SocketState::Connecting, Span::millis(socket.connecting.into()), false),
        ESTABLISHED if is_served => {
            (SocketState::Inbound, idle, received > 0 && (sent == 0 || since_received < since_sent))
        }
        ESTABLISHED => (SocketState::Outbound, idle, sent > 0 && (received == 0 || since_sent < since_received)),
        _ => return None,
    };
    let count = if state == SocketState::Listening { socket.backlog } else { 1 };
    Some(Socket {
        state,
        local: address(socket.local, socket.local_port),
        peer: peer(socket),
        idle,
        is_unanswered,
        count,
    })
}
