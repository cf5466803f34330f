//! Throttling, against `cpu.stat`.

use std::thread::sleep;
use std::time::Duration;

use libc::SIGKILL;
use podvitals_core::{Fact, Span};

use super::{Case, cases};
use crate::agent::Agent;
use crate::runtime::{Container, Pids};

pub(super) const CASES: &[Case] = cases![episodes_add_up_to_cpu_stat, a_throttled_run_that_is_gone_before_it_is_read];

const SPIN: &str = "while :; do :; done";

pub(super) fn episodes_add_up_to_cpu_stat(agent: &Agent) {
    let container = Container::new();
    container.cgroup.limit_cpu(200);
    let init = container.script(Pids::Own, "echo; read x").ready();
    for pause in [2500, 0] {
        let spinner = container.script(Pids::Of(init.pid()), SPIN);
        sleep(Duration::from_millis(1200));
        spinner.kill(SIGKILL).wait();
        sleep(Duration::from_millis(pause));
    }
    init.kill(SIGKILL).wait();
    let counted = Span::nanos(container.cgroup.throttled() as i64);
    let story = agent.finish(&container);

    let episodes = story.0.iter().filter_map(|seen| match seen.fact {
        Fact::Throttled(episode) => Some((seen.time, episode.end, episode.throttled)),
        _ => None,
    });
    let episodes: Vec<_> = episodes.collect();
    assert!(episodes.is_sorted_by(|earlier, later| earlier.1 <= later.0), "{episodes:?}");
    assert!(episodes.windows(2).any(|pair| pair[1].0 - pair[0].1 > Span::millis(500)), "no pause in {episodes:?}");
    let (summed, totals): (Span, _) = (episodes.iter().map(|episode| episode.2).sum(), story.totals());
    println!("    cpu.stat {:.3}s, episodes {:.3}s", counted.as_secs(), summed.as_secs());
    assert!(counted > Span::secs(1) && (summed - counted).abs() <= counted * 0.02 && summed == totals.throttled);
    assert!(totals.throttled_periods >= 10 && totals.cpu >= Span::millis(300), "{totals:?}");
    let waits =
        story.pick(|fact| if let Fact::Exit(exit) = fact { Some(exit.guest.as_ref()?.throttled) } else { None });
    assert!(waits.len() == 2 && waits.iter().all(|wait| *wait > Span::millis(400)), "{waits:?}");
}

fn a_throttled_run_that_is_gone_before_it_is_read(agent: &Agent) {
    let (container, counted) = agent.stall(|| {
        let container = Container::new();
        container.cgroup.limit_cpu(200);
        let init = container.script(Pids::Own, SPIN);
        sleep(Duration::from_millis(800));
        init.kill(SIGKILL).wait();
        let counted = Span::nanos(container.cgroup.throttled() as i64);
        container.remove();
        (container, counted)
    });
    let throttled = agent.wait_for(&container, |fact| *fact == Fact::Released).totals().throttled;
    // Its exit can be throttled for a period or two more, after the probe's last look.
    assert!(throttled > Span::millis(300) && throttled <= counted + Span::millis(1), "{throttled} of {counted}");
}
