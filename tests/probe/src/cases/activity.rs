//! What a container's threads and sockets are doing.

use std::time::Duration;

use podvitals_kernel::Interest;
use podvitals_model::Fact;
use podvitals_model::observation::{Activity, ThreadState};

use super::case::{Case, cases};
use crate::agent::Agent;
use crate::runtime::{Container, Pids};

pub(super) const CASES: &[Case] = cases![activity_tells_each_wait_apart, activity_is_seen_at_a_stop_unasked];

fn look(agent: &Agent, container: &Container, is_awaited: impl Fn(&Activity) -> bool) -> Activity {
    let story = agent.wait_for(container, |fact| matches!(fact, Fact::Activity(activity) if is_awaited(activity)));
    let looks = story.pick(|fact| if let Fact::Activity(activity) = fact { Some(*activity.clone()) } else { None });
    looks.into_iter().find(is_awaited).unwrap()
}

fn threads(activity: &Activity) -> Vec<String> {
    activity
        .threads
        .iter()
        .map(|threads| format!("{} {} {:?}", threads.count, threads.program, threads.state))
        .collect()
}

fn activity_tells_each_wait_apart(agent: &Agent) {
    let container = Container::new();
    let init = container.script(Pids::Own, "/init act wait-in-every-way; exit").ready();
    let session = container.script(Pids::Of(init.pid()), "echo; read x").ready();
    let interest = Interest { lasts: Duration::from_secs(90), inspection: Some(Duration::from_secs(1)) };
    agent.attention.want(container.id, interest);
    let is_still = |it: &Activity| it.threads.iter().all(|threads| threads.state != ThreadState::Running);
    let activity = look(agent, &container, |it| is_still(it) && it.sockets.iter().any(|it| it.idle.as_secs() > 0.5));
    let expected = ["1 init Lock", "1 init FileLock", "1 init Timer", "1 init Peer(127.0.0.1:7200)", "1 sh Child"];
    assert_eq!(threads(&activity), expected);
    let sockets = activity.sockets.iter().map(|socket| {
        let port = socket.peer.map_or(socket.local.port(), |peer| peer.port().min(socket.local.port()));
        format!("{:?} {port} {} {}", socket.state, socket.count, socket.is_unanswered)
    });
    let expected = [
        "Listening 7200 1 false",
        "Listening 7201 0 false",
        "Inbound 7201 1 false",
        "Outbound 7200 1 true",
        "Outbound 7201 1 false",
    ];
    assert_eq!(sockets.collect::<Vec<_>>(), expected);
    assert!(!activity.is_partial && activity.sockets.iter().all(|socket| socket.idle.as_secs() < 90.0), "{activity:?}");
    session.proceed().wait();
    init.kill(libc::SIGKILL).wait();
    container.remove();
}

fn activity_is_seen_at_a_stop_unasked(agent: &Agent) {
    let container = Container::new();
    let init = container.script(Pids::Own, "echo; while :; do :; done").ready().kill(libc::SIGTERM);
    let activity = look(agent, &container, |_| true);
    assert_eq!(threads(&activity), ["1 sh Running"]);
    assert!(activity.cpu.as_secs() > 0.0 && activity.cpu <= activity.window, "{activity:?}");
    init.kill(libc::SIGKILL).wait();
    container.remove();
}
