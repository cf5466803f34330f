//! A run as the API gives it.

use smol_str::ToSmolStr;

use crate::lifecycle::Run;
use podvitals_model::observation::Role;
use podvitals_model::timeline::{self, Reported};
use podvitals_model::{Ending, Name};

const PROGRAMS: usize = 8;

pub(super) fn describe(run: &Run) -> timeline::Run {
    timeline::Run {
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
            disagreement: disagreement(run),
        }),
        usage: run.usage(),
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

/// Where the status and the kernel tell different stories, and which is true.
fn disagreement(run: &Run) -> Option<String> {
    let (reported, exit) = (run.facts.terminated?, run.exit?);
    let (reason, code) = (&reported.reason, reported.exit_code);
    let seen = format!("{} {}", exit.process, exit.status);
    let truth = match (run.verdict.ending?, reason == "OOMKilled") {
        (Ending::StartFailed, _) => return None,
        _ if run.report_is_invented() => format!("it lost track of the container and made that up: {seen}"),
        (Ending::OomKilled, false) => "the runtime missed the OOM kill that ended it".into(),
        (Ending::OomKilled, true) => return None,
        (_, true) => match run.facts.ooms.last() {
            Some(kill) => format!("the OOM killer took only {}, and {seen} later", kill.victim),
            None => format!("no OOM kill ended it: {seen}"),
        },
        _ if code != exit.status.exit_code() => seen,
        _ => return None,
    };
    Some(format!("Kubernetes says {reason} with exit {code}, but {truth}. Believe the kernel."))
}
