//! As much of an API server as an agent uses, on loopback, with faults to order.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

#[derive(Clone)]
pub(crate) struct ApiServer {
    pub(crate) address: SocketAddr,
    state: Arc<Mutex<State>>,
}

type MakePod = Arc<dyn Fn(usize) -> String + Send + Sync>;

#[derive(Default)]
pub(crate) struct State {
    pods: BTreeMap<String, Value>,
    /// So many more pods are listed before those, each made from its number. They never change.
    pub(crate) finished: Option<(usize, MakePod)>,
    /// Event N has resource version N + 1.
    events: Vec<String>,
    /// A watch from before this version has expired.
    oldest: usize,
    /// While this is set, watches are cut and every request gets this status.
    pub(crate) failing: Option<u16>,
    /// The path and query of every request.
    pub(crate) requests: Vec<String>,
}

impl State {
    pub(crate) fn apply(&mut self, pod: &Value) {
        let pod = self.record("MODIFIED", pod.clone());
        self.pods.insert(pod["metadata"]["name"].as_str().unwrap().into(), pod);
    }

    pub(crate) fn delete(&mut self, name: &str) {
        let pod = self.pods.remove(name).unwrap();
        self.record("DELETED", pod);
    }

    pub(crate) fn forget_events(&mut self) {
        self.oldest = self.events.len();
    }

    fn record(&mut self, kind: &str, mut pod: Value) -> Value {
        pod["metadata"]["resourceVersion"] = (self.events.len() + 1).to_string().into();
        self.events.push(format!("{}\n", json!({"type": kind, "object": pod})));
        pod
    }
}

impl ApiServer {
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let handle = server.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                thread::spawn(move || server.answer(&stream));
            }
        });
        handle
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn answer(&self, mut stream: &TcpStream) -> io::Result<()> {
        let head: Vec<_> = BufReader::new(stream).lines().map_while(Result::ok).take_while(|l| !l.is_empty()).collect();
        let target = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
        let status = |code| json!({"kind": "Status", "status": "Failure", "code": code, "message": "not now"});
        let mut state = self.state();
        state.requests.push(target.into());
        write!(stream, "HTTP/1.1 {} Whatever\r\nConnection: close\r\n\r\n", state.failing.unwrap_or(200))?;
        if let Some(code) = state.failing {
            return writeln!(stream, "{}", status(code));
        }
        if !target.contains("watch=true") {
            // As the watch cache does, it ignores `limit`.
            let (version, finished) = (state.events.len(), state.finished.clone());
            let pods: Vec<_> = state.pods.values().map(Value::to_string).collect();
            drop(state);
            write!(stream, r#"{{"metadata": {{"resourceVersion": "{version}"}}, "items": ["#)?;
            let finished = finished.iter().flat_map(|(count, make)| (0..*count).map(&**make));
            for (place, pod) in finished.chain(pods).enumerate() {
                stream.write_all(if place == 0 { pod } else { format!(",{pod}") }.as_bytes())?;
            }
            return stream.write_all(b"]}");
        }
        let mut seen =
            target.split(['?', '&']).find_map(|pair| pair.strip_prefix("resourceVersion=")?.parse().ok()).unwrap();
        if seen < state.oldest {
            return writeln!(stream, "{}", json!({"type": "ERROR", "object": status(410)}));
        }
        while state.failing.is_none() {
            let events = state.events[seen..].concat();
            seen = state.events.len();
            drop(state);
            stream.write_all(events.as_bytes())?;
            thread::sleep(Duration::from_millis(10));
            state = self.state();
        }
        Ok(())
    }
}
