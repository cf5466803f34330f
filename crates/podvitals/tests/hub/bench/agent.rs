//! An agent as the hub sees one: a new connection for each call, at the times at which a real one calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use podvitals_api::protocol::HEARTBEAT;
use podvitals_model::policy::Urgency;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep, timeout_at};

use crate::process::Client;

const TICK: Duration = Duration::from_millis(250);
const GATHER: Duration = Duration::from_secs(2);

/// Of all agents together.
#[derive(Default)]
pub(super) struct Counts {
    pub(super) calls: AtomicUsize,
    pub(super) failed_calls: AtomicUsize,
}

pub(super) struct Agent {
    pub(super) node: String,
    pub(super) client: Client,
    pub(super) counts: Arc<Counts>,
    pub(super) sequence: usize,
}

impl Agent {
    pub(super) async fn ship(&mut self, lines: &str) {
        loop {
            self.counts.calls.fetch_add(1, Relaxed);
            let (status, answer) = self.client.ship(&self.node, self.sequence, lines).await;
            if status == 200 {
                assert!(answer.contains("\"refused\":0"), "{answer}");
                self.sequence += lines.lines().count();
                return;
            }
            self.counts.failed_calls.fetch_add(1, Relaxed);
            sleep(GATHER).await;
        }
    }

    /// Ships each line as soon as its urgency asks.
    pub(super) async fn run(mut self, mut updates: UnboundedReceiver<(String, Urgency)>) {
        loop {
            let heartbeat = super::duration(HEARTBEAT * (1.0 - fastrand::f64() / 3.0));
            let (mut lines, mut deadline) = (String::new(), Instant::now() + heartbeat);
            while let Ok(received) = timeout_at(deadline, updates.recv()).await {
                let Some((line, urgency)) = received else { return };
                let delay = match urgency {
                    Urgency::Death => TICK,
                    Urgency::Prompt => TICK + GATHER,
                    Urgency::Routine => heartbeat,
                };
                (lines, deadline) = (lines + &line, deadline.min(Instant::now() + delay));
            }
            self.ship(&lines).await;
        }
    }
}
