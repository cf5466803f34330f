//! Throttling, against `cpu.stat`.

use std::thread::sleep;
use std::time::Duration;

use libc::SIGKILL;
use podvitals_model::{Fact, Observation, Span, Time};

use super::{Case, cases};
use crate::agent::Agent;
use crate::node;
use crate::runtime::{Container, Pids};

pub(super) const CASES: &[Case] = cases![episodes_add_up_to_cpu_stat, a_throttled_run_that_is_gone_before_it_is_read];

const SPIN: &str = "while :; do :; done";

/// Waits until it has been throttled for this many more periods, and for most of their time.
fn await_throttling(container: &Container, periods: u64) {
    let stat = container.cgroup.file("cpu", "cpu.stat");
    let so_far = || (node::counter(&stat, "nr_throttled"), container.cgroup.throttled());
    let before = so_far();
    let is_enough = |now: &(u64, u64)| now.0 >= before.0 + periods && now.1 >= before.1 + periods * 70_000_000;
    node::poll(|| Some(so_far()).filter(is_enough)).expect("throttling");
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
    let story = agent.finish(&container);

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
