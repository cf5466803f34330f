//! Throttling, against `cpu.stat`.

use std::thread::sleep;
use std::time::{Duration, Instant};

use libc::SIGKILL;
use podvitals_model::observation::Role;
use podvitals_model::{Fact, Observation, Span, Time};

use super::case::{Case, cases};
use crate::agent::{Agent, Story};
use crate::node;
use crate::runtime::{Container, Pids, Pod};

pub(super) const CASES: &[Case] = cases![
    episodes_add_up_to_cpu_stat,
    a_throttled_run_that_is_gone_before_it_is_read,
    a_wait_at_two_equal_quotas_is_counted_whole_and_once,
    a_pods_limit_holds_back_its_busy_container_and_not_its_idle_one
];

const SPIN: &str = "while :; do :; done";

/// Waits until it has been throttled for this many more periods, and for most of their time.
fn await_throttling(container: &Container, periods: u64) {
    let stat = container.cgroup.file("cpu", "cpu.stat");
    let so_far = || (node::counter(&stat, "nr_throttled"), container.cgroup.throttled());
    let before = so_far();
    let is_enough = |now: &(u64, u64)| now.0 >= before.0 + periods && now.1 >= before.1 + periods * 70_000_000;
    node::poll(|| Some(so_far()).filter(is_enough)).expect("throttling");
}

/// The last of the CPU time and the pressure is only in the files, which are read at the init's exit.
fn finish_once_read(agent: &Agent, container: &Container) -> Story {
    agent.wait_for(container, |fact| matches!(fact, Fact::Exit(exit) if exit.process.role == Role::Init));
    agent.finish(container)
}

/// The start, end and throttled time of each.
fn episodes(observations: &[Observation]) -> Vec<(Time, Time, Span)> {
    let episode = |seen: &Observation| match seen.fact {
        Fact::Throttled(episode) => Some((seen.time, episode.end, episode.throttled)),
        _ => None,
    };
    observations.iter().filter_map(episode).collect()
}

pub(super) fn episodes_add_up_to_cpu_stat(agent: &Agent) {
    let container = Container::new();
    container.cgroup.limit_cpu(200);
    let init = container.script(Pids::Own, "echo; read x").ready();
    for pauses in [true, false] {
        let spinner = container.script(Pids::Of(init.pid()), SPIN);
        await_throttling(&container, 10);
        spinner.kill(SIGKILL).wait();
        if pauses {
            let is_all_told = || {
                let told = agent.select(|seen| seen.container == Some(container.id));
                let told: Span = episodes(&told).iter().map(|episode| episode.2).sum();
                told == Span::nanos(container.cgroup.throttled() as i64)
            };
            node::poll(|| is_all_told().then_some(())).expect("the episode ends");
            sleep(Duration::from_secs(2));
        }
    }
    // Otherwise its exit could be throttled, which is after its run.
    container.cgroup.limit_cpu(2000);
    init.kill(SIGKILL).wait();
    let counted = Span::nanos(container.cgroup.throttled() as i64);
    let story = finish_once_read(agent, &container);

    let episodes = episodes(&story.0);
    assert!(episodes.is_sorted_by(|earlier, later| earlier.1 <= later.0), "{episodes:?}");
    assert!(episodes.windows(2).any(|pair| pair[1].0 - pair[0].1 > Span::millis(500)), "no pause in {episodes:?}");
    let (summed, totals): (Span, _) = (episodes.iter().map(|episode| episode.2).sum(), story.totals());
    println!("    cpu.stat {:.3}s, episodes {:.3}s", counted.as_secs(), summed.as_secs());
    assert!(counted > Span::secs(1) && (summed - counted).abs() <= counted * 0.02 && summed == totals.throttled);
    assert!(totals.throttled_periods >= 10 && totals.cpu >= Span::millis(300), "{totals:?}");
    let waits =
        story.pick(|fact| if let Fact::Exit(exit) = fact { Some(exit.session.as_ref()?.throttled) } else { None });
    assert!(waits.len() == 2 && waits.iter().all(|wait| *wait > Span::millis(400)), "{waits:?}");
}

/// Spins for three seconds at 100m, and checks that most of that is reported as throttled.
fn spin_at_100m(agent: &Agent, container: &Container, limit: impl Fn(u64)) {
    let init = container.script(Pids::Own, "echo; read x").ready();
    let spinner = container.script(Pids::Of(init.pid()), &format!("echo; {SPIN}")).ready();
    agent.wait_for(container, |fact| matches!(fact, Fact::Exec(exec) if exec.digest.is_some()));
    let began = Instant::now();
    limit(100);
    sleep(Duration::from_secs(3));
    spinner.kill(SIGKILL).wait();
    init.proceed().wait();
    let took = Span::from(began.elapsed().as_secs_f64());
    let story = finish_once_read(agent, container);

    let (summed, totals): (Span, _) = (episodes(&story.0).iter().map(|episode| episode.2).sum(), story.totals());
    println!("    throttled {summed} of {took}, in {} of {} periods", totals.throttled_periods, totals.periods);
    assert!(summed == totals.throttled && summed > took * 0.55 && summed < took, "{totals:?}");
    assert!(totals.throttled_periods * 2 > totals.periods && Span::millis(80) * (totals.periods as f64) < took);
    let waits =
        story.pick(|fact| if let Fact::Exit(exit) = fact { Some(exit.session.as_ref()?.throttled) } else { None });
    assert!(matches!(waits[..], [wait] if wait > took * 0.35 && wait < took), "{waits:?}");
    assert_eq!(totals.pressure.map(|pressure| pressure.cpu > took * 0.3), (!node::is_v1()).then_some(true));
}

/// As kubelet sets them for a pod of one container.
fn a_wait_at_two_equal_quotas_is_counted_whole_and_once(agent: &Agent) {
    let pod = Pod::new();
    let container = pod.container();
    spin_at_100m(agent, &container, |millicores| {
        pod.cgroup.limit_cpu(millicores);
        container.cgroup.limit_cpu(millicores);
    });
    println!("    the pod's cpu.stat has {}", Span::nanos(pod.cgroup.throttled() as i64));
}

pub(super) fn a_pods_limit_holds_back_its_busy_container_and_not_its_idle_one(agent: &Agent) {
    let pod = Pod::new();
    let (busy, idle) = (pod.container(), pod.container());
    let sidecar = idle.script(Pids::Own, "echo; read x").ready();
    // Until its start has been sampled, it is not known to have been idle.
    sleep(Duration::from_millis(1500));
    spin_at_100m(agent, &busy, |millicores| pod.cgroup.limit_cpu(millicores));
    pod.cgroup.limit_cpu(2000);
    sidecar.proceed().wait();
    let totals = agent.finish(&idle).totals();
    assert!(totals.throttled < Span::millis(100) && totals.throttled_periods <= 1, "{totals:?}");
}

fn a_throttled_run_that_is_gone_before_it_is_read(agent: &Agent) {
    let (container, counted) = agent.stall(|| {
        let container = Container::new();
        container.cgroup.limit_cpu(200);
        let init = container.script(Pids::Own, SPIN);
        await_throttling(&container, 7);
        init.kill(SIGKILL).wait();
        let counted = Span::nanos(container.cgroup.throttled() as i64);
        container.remove();
        (container, counted)
    });
    let throttled = agent.wait_for(&container, |fact| *fact == Fact::Released).totals().throttled;
    // Its exit can be throttled for a period or two more, after the probe's last look.
    assert!(throttled > Span::millis(300) && throttled <= counted + Span::millis(1), "{throttled} of {counted}");
}
