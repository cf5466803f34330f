//! A run as the API gives it.

use smol_str::ToSmolStr;

use crate::lifecycle::Run;
use podvitals_model::Name;
use podvitals_model::observation::Role;
use podvitals_model::timeline::{self, Reported};

const PROGRAMS: usize = 8;

pub(super) fn describe(run: &Run) -> timeline::Run {
    timeline::Run {
        id: Some(run.id),
        container: run.spec.name.clone(),
        attempt: run.attempt,
        start: run.start,
        end: run.end,
        settled: run.verdict.settled,
        trigger: run.trigger(),
        trigger_confidence: run.verdict.trigger_confidence,
        ending: run.verdict.ending,
        exit_code: run.verdict.exit_code,
        signal: run.fatal_signal().map(|(_, signal)| signal.to_smolstr()),
        programs: programs(run),
        stop: run.stop.as_ref().map(|stop| timeline::Stop {
            requested: stop.requested,
            grace_seconds: stop.grace,
            deadline: stop.deadline,
            signal: stop.signal.map(|signal| signal.signal.to_smolstr()),
        }),
        reported: run.facts.terminated.map(|end| Reported {
            reason: end.reason.clone(),
            exit_code: end.exit_code,
            disagreement: None,
        }),
        usage: run.usage(),
        series: Vec::new(),
        memory: Vec::new(),
    }
}

fn programs(run: &Run) -> Vec<Name> {
    let execs = |role| {
        run.facts.execs.iter().filter(move |exec| exec.process.role == role).map(|exec| run.program_of(exec.fact))
    };
    // An entry point that ends in `exec` is no longer the first process.
    let first = execs(Role::Init).next_back().or(run.init().map(|init| &init.name));
    let mut programs: Vec<Name> = Vec::new();
    for program in first.into_iter().chain(execs(Role::Child)) {
        if programs.len() < PROGRAMS && !programs.contains(program) {
            programs.push(program.clone());
        }
    }
    programs
}
