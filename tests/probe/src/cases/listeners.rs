//! Sockets that listen.

use podvitals_model::Fact;

use super::case::{Case, cases};
use crate::agent::Agent;
use crate::runtime::{Container, Pids};

pub(super) const CASES: &[Case] = cases![each_address_and_port_is_reported_once, ports_without_end_are_bounded];

fn listen(agent: &Agent, addresses: &[&str]) -> (Vec<String>, u64) {
    let container = Container::new();
    assert!(container.start(Pids::Own, &[&["/init", "act", "listen"], addresses].concat()).wait().success());
    let story = agent.finish(&container);
    let listener =
        |fact: &Fact| if let Fact::Listening(it) = fact { Some(format!("{} {}", it.address, it.port)) } else { None };
    (story.pick(listener), story.totals().skipped)
}

fn each_address_and_port_is_reported_once(agent: &Agent) {
    let workers = ["0.0.0.0:80"; 40];
    let others = ["127.0.0.1:80", "[::]:9090", "[::1]:6060", "[::ffff:127.0.0.1]:7070", "0.0.0.0:80"];
    let (listeners, skipped) = listen(agent, &[&workers[..], &others].concat());
    assert_eq!(listeners, ["0.0.0.0 80", "127.0.0.1 80", ":: 9090", "::1 6060", "127.0.0.1 7070"]);
    assert_eq!(skipped, 0);
}

fn ports_without_end_are_bounded(agent: &Agent) {
    let addresses: Vec<_> = (2000..2100).map(|port| format!("0.0.0.0:{port}")).collect();
    let (listeners, skipped) = listen(agent, &addresses.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!((listeners.len(), skipped), (16, 84));
}
