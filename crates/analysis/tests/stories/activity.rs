//! Samples of what a container was doing.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use podvitals_model::observation::*;
use podvitals_model::*;

use crate::story::Story;

pub(crate) const DATABASE: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(10, 0, 0, 7)), 5432);

/// Five seconds without CPU, with threads of `server`.
pub(crate) fn sample(threads: &[(ThreadState, u32)], sockets: &[Socket]) -> Activity {
    let threads = threads.iter().map(|&(state, count)| Threads { program: "server".into(), state, count }).collect();
    Activity { window: Span::secs(5), threads, sockets: sockets.to_vec(), ..Activity::default() }
}

pub(crate) fn listener(port: u16) -> Socket {
    let (state, local) = (SocketState::Listening, (Ipv6Addr::UNSPECIFIED, port).into());
    Socket { state, local, peer: None, idle: Span::ZERO, is_unanswered: false, count: 0 }
}

/// A client's connection to port 80, or the container's to the database.
pub(crate) fn socket(state: SocketState, idle: f64, is_unanswered: bool) -> Socket {
    let (port, peer) =
        if state == SocketState::Inbound { (80, ([10, 1, 0, 1], 50000).into()) } else { (40000, DATABASE) };
    Socket { state, local: ([10, 1, 0, 4], port).into(), peer: Some(peer), idle: idle.into(), is_unanswered, count: 1 }
}

impl Story {
    /// Three samples alike, `step` apart and up to `last`.
    pub(crate) fn samples(&mut self, last: f64, step: f64, activity: &Activity) -> &mut Self {
        for at in [last - step * 2.0, last - step, last] {
            self.at(at).trace(Fact::Activity(Box::new(activity.clone())));
        }
        self
    }

    #[track_caller]
    pub(crate) fn patch(&self, code: Code) -> Option<serde_json::Value> {
        self.finding(code).expect("the finding").patch
    }
}
