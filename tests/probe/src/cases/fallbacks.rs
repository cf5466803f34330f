//! Nodes that allow less: no fentry, or no eBPF at all.

use podvitals_kernel::{Config, Error, Method, Outcome, ProbeError, ProbeMode, Source, check_node};
use podvitals_model::Fact;
use podvitals_model::observation::{GapReason, OomScope, Role};

use super::case::{IDLE, cases};
use super::{cpu, memory};
use crate::agent::{Agent, config};
use crate::node::{is_v1, shell};
use crate::runtime::{Container, Pids};
use crate::system;

type Case = (&'static str, fn());

/// Each starts a source of its own. Lockdown cannot be undone, so it is last.
pub(super) const CASES: &[Case] =
    cases![without_fentry_files_tell_the_same, without_btf_files_tell_something, a_refusal_names_its_cause];

fn without_fentry_files_tell_the_same() {
    let agent = Agent::start(Config { capture_args: true, ..config(ProbeMode::NoFentry) });
    let hooks = agent.health.hooks();
    assert!(hooks.iter().any(|status| status.hook == "throttle" && status.method == Method::CgroupFiles), "{hooks:?}");
    memory::each_limit_is_named(&agent);
    cpu::episodes_add_up_to_cpu_stat(&agent);
    cpu::a_pods_limit_holds_back_its_busy_container_and_not_its_idle_one(&agent);

    let container = Container::new();
    container.start(Pids::Own, &["true", "--asked", "for"]).wait();
    let arguments =
        agent.finish(&container).pick(|fact| if let Fact::Exec(exec) = fact { exec.arguments.clone() } else { None });
    assert_eq!(arguments, ["--asked for"]);
}

fn without_btf_files_tell_something() {
    shell("mount -t tmpfs tmpfs /sys/kernel/btf");
    let (agent, required) = (Agent::start(config(ProbeMode::Auto)), Source::start(config(ProbeMode::Required)));
    shell("umount /sys/kernel/btf");
    assert!(matches!(agent.health.probe_error(), Some(ProbeError::NoBtf(_))));
    assert!(matches!(required, Err(Error::Probe(ProbeError::NoBtf(_)))));

    let container = Container::new();
    container.cgroup.limit_memory(12);
    container.cgroup.limit_cpu(100);
    let story = memory::starve(&agent, &container, "read x; exec /init act hog");
    let kills: Vec<_> = memory::kills(&story).iter().map(|kill| (kill.victim.role, kill.scope)).collect();
    assert_eq!(kills, [(Role::Init, if is_v1() { OomScope::Unknown } else { OomScope::Container })]);
    assert!(story.facts().any(|fact| matches!(fact, Fact::Throttled(_))));
    let gaps = agent.gaps(&container.pod);
    assert!(matches!(gaps[..], [gap] if gap.reason == GapReason::NoProbe && gap.end.is_none()), "{gaps:?}");

    let survivor = Container::new();
    survivor.cgroup.limit_memory(12);
    let init = survivor.script(Pids::Own, &format!("/init act hog; {IDLE}")).ready();
    let story = agent.wait_for(&survivor, |fact| matches!(fact, Fact::Oom(_)));
    assert_eq!(memory::kills(&story)[0].victim.role, Role::Child);
    init.proceed().wait();
}

fn a_refusal_names_its_cause() {
    let failures = || {
        let checks = check_node(&config(ProbeMode::Auto)).into_iter();
        checks.filter(|check| check.outcome == Outcome::Fail).map(|check| check.detail).collect::<Vec<_>>()
    };
    let unprivileged = std::thread::spawn(move || {
        system::keep_capabilities(&[system::CAP_BPF]);
        failures()
    });
    assert!(unprivileged.join().unwrap()[0].starts_with("missing CAP_PERFMON;"));

    shell("mount -t securityfs none /sys/kernel/security; echo confidentiality >/sys/kernel/security/lockdown");
    assert_eq!(failures(), [ProbeError::Lockdown.to_string()]);
}
