//! The init of a small guest. It plays kubelet and a runtime, and checks what the kernel source makes of that.
//!
//! `cargo xtask probe-test` and `cargo xtask bench probe` boot it. Kernel parameters such as `CGROUP=v1` reach it as
//! environment variables.

#![expect(clippy::unwrap_used, reason = "these are tests, though not of `cargo test`")]

mod actors;
mod agent;
mod bench;
mod cases;
mod node;
mod peers;
mod runtime;
mod system;

use std::process::{Command, ExitCode};
use std::{env, process};

use node::SELF;

fn main() -> ExitCode {
    podvitals_kernel::keep_heap_small(1);
    let arguments: Vec<_> = env::args().collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [SELF, "act", "work", part, repeats] => bench::work(part, repeats.parse().unwrap()),
        [SELF, "act", ref part @ ..] => actors::act(part),
        [SELF, "test"] => return cases::run(),
        [SELF, "probe"] => bench::run(),
        [SELF, "recorder"] => bench::recorder::run(),
        [SELF, "life"] => bench::life::run(),
        [SELF, "api-server"] => bench::life::serve_api(),
        [SELF, "observe", ref store @ ..] => bench::observe(store.first().copied()),
        [SELF, ..] if process::id() == 1 => {
            node::prepare();
            let job = &env::var("BENCH").unwrap_or_else(|_| "test".into());
            // A runtime's shim is not PID 1, so neither are the tests.
            if Command::new(SELF).arg(job).env("PATH", "/bin").status().unwrap().success() {
                println!("guest: done");
            }
            system::power_off();
        }
        _ => {
            eprintln!("this is the init of a guest; run `cargo xtask probe-test`");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
