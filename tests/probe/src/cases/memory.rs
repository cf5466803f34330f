//! OOM kills, and whose limit was behind them.

use std::fs;

use podvitals_kernel::Method;
use podvitals_model::Fact;
use podvitals_model::observation::{OomKill, OomScope, Role};

use super::case::{Case, cases};
use crate::agent::{Agent, Story};
use crate::node::{is_v1, shell};
use crate::runtime::{Cgroup, Container, Pids, Pod};

pub(super) const CASES: &[Case] = cases![
    each_limit_is_named,
    a_child_is_killed_alone_or_with_its_group,
    a_memory_volume_is_charged,
    the_node_runs_out
];

const MIB: u64 = 1 << 20;
const LIMIT_MIB: u64 = 12;
/// It waits to be told, so that the source has seen the cgroup as it was before.
const HOG: &str = "read x; exec /init act hog";

pub(super) fn kills(story: &Story) -> Vec<OomKill> {
    story.pick(|fact| if let Fact::Oom(kill) = fact { Some(*kill.clone()) } else { None })
}

/// Runs a script to its end, and waits for an OOM kill while the cgroup is still there.
pub(super) fn starve(agent: &Agent, container: &Container, script: &str) -> Story {
    let init = container.script(Pids::Own, script);
    agent.wait_for(container, |fact| *fact == Fact::Created);
    init.proceed().wait();
    agent.wait_for(container, |fact| matches!(fact, Fact::Oom(_)));
    agent.finish(container)
}

pub(super) fn each_limit_is_named(agent: &Agent) {
    let hook = agent.health.hooks().iter().find(|status| status.hook == "oom_scope").unwrap();
    let has_scope = hook.attached;
    let parent = Cgroup::root().child("kubepods.slice").child("kubepods-limited.slice");
    for (scope, inner) in [
        (OomScope::Container, None),
        (OomScope::Container, Some("container")),
        (OomScope::Nested, Some("worker")),
        (OomScope::Pod, None),
        (OomScope::Parent, None),
    ] {
        let pod = if scope == OomScope::Parent { Pod::under(&parent) } else { Pod::new() };
        let mut container = pod.container();
        inner.inspect(|name| container.inner = container.cgroup.child(name));
        match scope {
            OomScope::Pod => pod.cgroup.limit_memory(LIMIT_MIB),
            OomScope::Parent => parent.limit_memory(LIMIT_MIB),
            _ => container.inner.limit_memory(LIMIT_MIB),
        }
        let story = starve(agent, &container, HOG);
        let [kill] = &kills(&story)[..] else { panic!("{:#?}", story.lines()) };
        assert_eq!((kill.scope, kill.victim.role), (if has_scope { scope } else { OomScope::Unknown }, Role::Init));
        // Counts in files say that a limit above or below was reached, but not which.
        let has_limit = hook.method == Method::Fentry || matches!(scope, OomScope::Container | OomScope::Pod);
        assert_eq!(kill.limit, (has_scope && has_limit).then_some(LIMIT_MIB * MIB), "{scope:?}: {kill:?}");
        assert!((9 * MIB..=13 * MIB).contains(&kill.rss.unwrap().anon), "{kill:?}");
        assert_eq!(story.lines_with("SIGKILL"), ["Init init dies of SIGKILL"]);
        assert!(story.totals().memory_peak >= 9 * MIB);
    }
}

fn a_child_is_killed_alone_or_with_its_group(agent: &Agent) {
    let groups: &[&str] = if is_v1() { &["0"] } else { &["0", "1"] };
    for group in groups {
        let container = Container::new();
        container.cgroup.limit_memory(LIMIT_MIB);
        if !is_v1() {
            fs::write(container.cgroup.file("memory", "memory.oom.group"), group).unwrap();
        }
        let script = "read x; echo 500 >/proc/self/oom_score_adj; /init act hog; /bin/sleep 0.3; exit 0";
        let story = starve(agent, &container, script);
        let expected = ["OOM of Container takes Child init", "OOM of Container takes Init sh"];
        assert_eq!(story.lines_with("OOM"), expected[..if *group == "1" { 2 } else { 1 }]);
        assert_eq!(kills(&story)[0].score_adjust, 500);
    }
}

fn a_memory_volume_is_charged(agent: &Agent) {
    let container = Container::new();
    container.cgroup.limit_memory(LIMIT_MIB);
    let story = starve(agent, &container, "read x; exec /bin/dd if=/dev/zero of=/tmp/volume bs=64k");
    shell("rm /tmp/volume");
    let charged = kills(&story)[0].charged.unwrap();
    assert!(charged.shmem > 9 * MIB && charged.anon < 2 * MIB, "{charged:?}");
    assert!(story.totals().shmem_peak > 9 * MIB);
}

fn the_node_runs_out(agent: &Agent) {
    let story = starve(agent, &Container::new(), &format!("echo 1000 >/proc/self/oom_score_adj; {HOG}"));
    assert_eq!(story.lines_with("OOM"), ["OOM of Node takes Init init"]);
    assert_eq!(kills(&story)[0].limit, Some(crate::node::counter("/proc/meminfo", "MemTotal:") << 10));
}
