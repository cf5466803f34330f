//! `cargo xtask test`: everything that CI runs.

mod checks;
mod lint;
mod live;
mod otlp;
mod tally;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use podvitals_scenarios::Scenario;

use self::checks::{CHECKS, FULL_CHECKS, LAB_CHECKS, SCENARIOS};
use self::tally::Tally;
use crate::build;
use crate::lab::{Cgroups, Lab, Options, Runtime};
use crate::scenarios::{self, Outcome};
use crate::shell::{Run, cargo};

/// Scenarios that are not required start only this long after the first.
const SCENARIO_TIME: Duration = Duration::from_secs(8 * 60);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Play every scenario, however long that takes
    #[arg(long)]
    full: bool,
    /// Then play on other kernels, cgroups, runtimes and versions of Kubernetes
    #[arg(long)]
    matrix: bool,
    /// Run only the steps whose names hold one of these words, such as `clippy` or `scenarios`
    #[arg(long, num_args = 1.., value_name = "WORD")]
    only: Vec<String>,
}

/// What a check on the lab works with.
pub(crate) struct Session {
    /// It has podvitals deployed, and a check leaves it so.
    pub(crate) lab: Lab,
    /// The static binary that runs there.
    pub(crate) binary: PathBuf,
    /// Whether `--full` asks for slow checks too.
    pub(crate) full: bool,
    /// The scenarios that were played.
    pub(crate) outcomes: Vec<Outcome>,
}

impl Session {
    /// What came of a scenario. If `--only` kept it from being played, it is played now.
    pub(crate) fn outcome(&self, name: &str) -> Result<Outcome> {
        if let Some(outcome) = self.outcomes.iter().find(|outcome| outcome.name == name) {
            return Ok(outcome.clone());
        }
        let mut played = scenarios::play_all(&self.lab, &scenarios::named(&[name])?, 1, |_| true, scenarios::print)?;
        played.pop().context("nothing was played")
    }
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mut tally = Tally::new(&args.only);
    tally.step("rustfmt", |_| cargo().args(["fmt", "--all", "--check"]).run());
    tally.step("clippy", |_| {
        cargo().args(["clippy", "--quiet", "--locked", "--workspace", "--all-targets", "--", "-Dwarnings"]).run()
    });
    tally.step("cargo test", unit_tests);
    for (name, check) in CHECKS {
        tally.step(name, |_| check());
    }

    let lab_checks = [LAB_CHECKS, if args.full { FULL_CHECKS } else { &[] }].concat();
    if tally.wants("scenarios") || lab_checks.iter().any(|(name, _)| tally.wants(name)) {
        let session = tally.prepare("lab", || open(&Options::default(), &build::binary()?, args.full));
        if let Some(mut session) = session {
            tally.step("scenarios", |tally| play(&mut session, Some(SCENARIO_TIME), tally));
            for (name, check) in lab_checks {
                tally.step(name, |_| check(&session));
            }
        }
    }
    for (name, options) in matrix().into_iter().filter(|_| args.matrix) {
        tally.step(&format!("matrix: {name}"), |tally| {
            play(&mut open(&options, &build::binary()?, args.full)?, None, tally)
        });
    }
    tally.finish()
}

/// The other labs. With the default one they span the kernels, and the versions that conda-forge has from 1.29.
fn matrix() -> [(&'static str, Options); 3] {
    let usual = Options::default;
    [
        ("Linux 5.10, cgroup v1", Options { kernel: "bullseye".into(), cgroups: Cgroups::V1, ..usual() }),
        ("Linux 7, crun", Options { kernel: "trixie-backports".into(), runtime: Runtime::Crun, ..usual() }),
        ("Linux 6.1, Kubernetes 1.29", Options { kernel: "bookworm".into(), kubernetes: "1.29".into(), ..usual() }),
    ]
}

fn unit_tests(tally: &mut Tally) -> Result<()> {
    let mut test = cargo();
    test.args(["test", "--quiet", "--locked", "--workspace", "--no-fail-fast"]);
    let output = test.stderr(std::process::Stdio::inherit()).output()?;
    let report = String::from_utf8_lossy(&output.stdout);
    let results = report.lines().filter(|line| line.starts_with("test result: "));
    let count = |line: &str, word| line.split_once(word)?.0.rsplit(' ').next()?.parse().ok();
    for line in results {
        tally.count(count(line, " passed;").unwrap_or(0), count(line, " failed;").unwrap_or(0));
    }
    anyhow::ensure!(output.status.success(), "{report}");
    Ok(())
}

fn open(options: &Options, binary: &Path, full: bool) -> Result<Session> {
    let lab = Lab::start(options)?;
    lab.deploy(binary)?;
    Ok(Session { lab, binary: binary.to_owned(), full, outcomes: Vec::new() })
}

/// Plays the required scenarios, then others that are quick to set up for as long as `time` allows.
fn play(session: &mut Session, time: Option<Duration>, tally: &mut Tally) -> Result<()> {
    let mut all = scenarios::named(SCENARIOS)?;
    let is_required = |scenario: &Scenario| session.full || SCENARIOS.contains(&scenario.name.as_str());
    let is_quick = |scenario: &Scenario| time.is_some() && !scenario.alone && scenario.needs.image.is_none();
    let others = podvitals_scenarios::all()?.into_iter().filter(|other| !SCENARIOS.contains(&other.name.as_str()));
    all.extend(others.filter(|other| is_required(other) || is_quick(other)));

    let started = Instant::now();
    let is_due = |scenario: &Scenario| is_required(scenario) || Some(started.elapsed()) < time;
    let playable = scenarios::playable(&session.lab, all)?;
    let outcomes = scenarios::play_all(&session.lab, &playable, scenarios::JOBS, is_due, scenarios::print)?;
    let wrong: Vec<_> = outcomes.iter().filter(|it| !it.faults.is_empty()).map(|it| it.name.clone()).collect();
    println!("played {} of {} scenarios; `cargo test` replays all", outcomes.len(), podvitals_scenarios::all()?.len());
    tally.count(outcomes.len() - wrong.len(), wrong.len());
    session.outcomes = outcomes;
    anyhow::ensure!(wrong.is_empty(), "wrong answers: {}", wrong.join(", "));
    Ok(())
}
