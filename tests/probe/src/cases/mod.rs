//! The cases, and the running of them.

mod activity;
mod budgets;
mod case;
mod cpu;
mod fallbacks;
mod faults;
mod listeners;
mod memory;
mod recorder;
mod roles;
mod sessions;
mod signals;

use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::Instant;

use podvitals_kernel::{Method, ProbeMode};
use podvitals_model::Fact;

use crate::agent::{Agent, config};
use crate::{node, system};

pub(crate) fn run() -> ExitCode {
    tracing_subscriber::fmt().init();
    system::adopt_orphans();
    print!("Linux {}", node::shell("uname -rm"));
    let mut tally = Tally { only: env::var("ONLY").unwrap_or_default(), cases: 0, failures: 0 };

    let (already_running, began) = (roles::Running::start(), Instant::now());
    let agent = Agent::start(config(ProbeMode::Required));
    println!("loaded in {:.1?}", began.elapsed());
    tally.case("every_hook_attaches", || {
        let hooks = agent.health.hooks();
        assert!(hooks.iter().all(|status| status.attached && status.method != Method::CgroupFiles), "{hooks:?}");
    });
    tally.case("the_source_is_small", || faults::the_source_is_small(&agent));
    tally.case("roles_hold_in_adopted_containers", || already_running.check(&agent, &Fact::Adopted));
    // A minute has to pass for it, which the other cases fill. Those that lose records or step the clock come after.
    let spent = budgets::Spent::start();
    for (name, case) in [
        roles::CASES,
        signals::CASES,
        sessions::CASES,
        listeners::CASES,
        recorder::CASES,
        activity::CASES,
        memory::CASES,
        cpu::CASES,
    ]
    .concat()
    {
        tally.case(name, || case(&agent));
    }
    tally.case("budgets_refill_with_time", || spent.check(&agent));
    tally.case("recorder_rests_and_wakes", || recorder::rests_and_wakes(&agent));
    for (name, case) in faults::CASES {
        tally.case(name, || case(&agent));
    }
    drop(agent);
    for (name, case) in fallbacks::CASES.iter().filter(|_| env::var_os("FALLBACKS").is_some()) {
        tally.case(name, case);
    }
    assert!(tally.cases > 0, "no case's name holds {}", tally.only);
    if tally.failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

struct Tally {
    only: String,
    cases: u32,
    failures: u32,
}

impl Tally {
    fn case(&mut self, name: &str, case: impl FnOnce()) {
        if name.contains(&self.only) {
            let began = Instant::now();
            let has_passed = catch_unwind(AssertUnwindSafe(case)).is_ok();
            self.cases += 1;
            self.failures += u32::from(!has_passed);
            println!("{} {name} ({:.1}s)", if has_passed { "ok" } else { "FAILED" }, began.elapsed().as_secs_f64());
        }
    }
}
