//! The steps of `cargo xtask test`, and which of them run side by side. A new check is one line here.

use std::sync::LazyLock;

use anyhow::Result;
use podvitals_e2e::{Fixture, alertmanager, commands, deploy, faults, hub, live, otlp, scenarios};
use podvitals_lab::cluster::{Cgroups, Options, Parts, Runtime};
use podvitals_lab::guest::Architecture;
use podvitals_lab::progress::in_parallel;
use podvitals_scenarios::Scenario;

use super::report::{Counts, Report};
use super::{lint, unit};
use crate::{build, manifest, probe, release, web};

type LabCheck = (&'static str, fn(&Fixture) -> Result<()>);

/// The slowest come first, so that they end together.
const SCENARIOS: &[&str] = &[
    "liveness-kills",
    "throttled",
    "start-throttled",
    "exec-probe-times-out",
    "secret-in-probe",
    "r-chart-value-changed",
    "r-store-will-not-open",
    "crash-loop",
    "startup-probe-waits",
    "slow-start-killed",
    "liveness-on-loopback",
    "prestop-overruns",
    "pid1-no-handler",
    "shell-swallows-term",
    "drain-too-slow",
    "stop-does-nothing",
    "scripts-that-cannot-run",
    "herring-retry-succeeds",
    "last-words-outlive-the-pod",
    "native-sidecar-order",
    "prestop-sleep-action",
    "oom-at-limit",
    "oom-at-limit-v1",
    "oom-of-a-child",
    "oom-of-a-child-v1",
    "oom-from-tmpfs",
    "oom-from-tmpfs-v1",
    "job-completes",
    "wrapper-exits-first",
    "tini-stops-cleanly",
    "trap-stops-cleanly",
    "killed-from-the-node",
    "exits-137-itself",
    "segfault",
    "go-nil-pointer",
    "r-unprivileged-web",
    "command-not-found",
    "volume-missing",
    "exit-before-drain",
    "unschedulable",
    "r-pending-for-ever",
    "selector-matches-nothing",
];

/// These mostly wait for Prometheus.
const ALERT_CHECKS: &[LabCheck] =
    &[("counters, the OOM alert and every dashboard query are right", deploy::prometheus::alerts_and_dashboards)];

/// These run meanwhile. They judge an agent and a hub that have had no fault yet. Those that start pods come last.
const BASIC_CHECKS: &[LabCheck] = &[
    ("Prometheus discovers and scrapes podvitals", live::prometheus_scrapes),
    ("hub: the audit log shows one watch for an agent, and four for the hub", hub::load::only_watch_the_api_server),
    ("hub: agent and hub count nothing twice", hub::load::nothing_is_counted_twice),
    ("promtool finds no fault in the live metrics", live::metrics_are_clean),
    ("the agent runs unprivileged", live::agent_is_unprivileged),
    ("each finding is one line of the log", live::findings_are_logged),
    ("why, timeline and replay agree on a deleted pod", live::commands_agree),
    ("hub: an agent cannot write another node's pods", hub::access::agents_write_only_their_own),
    ("hub: a token sees its own namespace alone, and last words only with pods/log", hub::access::tenants_are_apart),
    ("kubectl describe shows the cause and the fix", commands::describe::shows_the_cause_and_the_fix),
    ("a developer gets one namespace, by certificate, token or exec plugin", commands::developer::sees_one_namespace),
    ("why names what refuses a workload its pods, until it has them", commands::workloads::refusals_are_named_and_end),
    ("kubectl vitals answers through the kubeconfig", commands::plugin::answers_through_the_kubeconfig),
    ("the gate judges only the new revision, and says what changed", commands::gate::judges_only_the_new_revision),
    ("report ranks workloads by harm, and keeps to its window", commands::report::ranks_by_harm),
];

/// `--full` adds these.
const SLOW_CHECKS: &[LabCheck] = &[
    ("advice cures a slow starter, a slow drainer and an OOM victim", commands::advice::cures_three_workloads),
    ("the advised preStop delay saves the requests of a rollout", commands::rollout::loses_no_request_as_advised),
    ("the gate times out, and blames a ConfigMap", commands::gate::times_out_and_blames_a_config_map),
    ("the gate follows StatefulSets, DaemonSets and Jobs", commands::gate::follows_the_other_kinds),
    ("why tells a Job that a sidecar holds from one at work or failed", commands::workloads::jobs_are_told_apart),
    ("why names the budget that blocks a drain", commands::workloads::a_blocked_drain_names_its_budget),
    ("cargo install gives a binary that works", deploy::binaries::cargo_install),
    ("fault: the API server away", faults::outage::api_server_away),
    ("fault: a noisy neighbour", faults::node::noisy_neighbour),
    ("fault: three kills at random", faults::restart::kills_at_random),
    ("fault: five silent minutes and an expired watch", faults::outage::silent_outage),
    ("fault: a full disk", faults::node::full_disk),
    ("fault: a clock stepped both ways", faults::node::stepped_clock),
    ("fault: a node reboot", faults::restart::reboot),
    ("hub: answers outlive the hub, the agent and the Node", hub::outage::answers_are_unchanged),
    ("install: the hub starts although its StorageClass gives no volume", deploy::lifecycle::broken_provisioner),
    ("install: an upgrade by Helm keeps all history", deploy::upgrade::by_helm),
    ("install: an upgrade by manifest keeps all history", deploy::upgrade::by_manifest),
];

/// Builds, downloads and linters go side by side. Tests that wait for something then have the machine to themselves.
pub(super) fn on_the_host(report: &Report) {
    run_in_parallel(&[
        &|| {
            report
                .warm_up("build the release", || build::binary().and_then(|_| probe::init::build(Architecture::Amd64)))
        },
        &|| {
            report.warm_up("build the unit tests", unit::build);
            report.step("clippy", lint::clippy);
        },
        &|| {
            report.warm_up("download the lab", || Parts::fetch(&Options::default()));
            report.warm_up("download Alertmanager", alertmanager::download);
            report.warm_up("download the kernels", probe::tests::download);
            report.warm_up("download the tools", || {
                web::download().and(deploy::download_registry()).and(otlp::download())
            });
        },
        &|| {
            report.step("rustfmt", lint::rustfmt);
            report.step("shell scripts pass shellcheck", lint::shell);
            report.step("Python scripts pass ruff and mypy", lint::python);
            report.step("the Go program passes gofmt and go vet", lint::go);
            report.step("workflows pass actionlint", lint::workflows);
            report.step("the web page passes ESLint, Prettier and tsc", web::lint);
            report.step("the chart is sound, and the manifest is current", || {
                deploy::chart::check().and(manifest::check_current())
            });
            report.step("alerts pass their unit tests", deploy::monitoring::check_alerts);
            report.step("dashboards fit Grafana's schema", deploy::monitoring::check_dashboards);
            report.step("the probe's object is fresh and its source is clean", probe::object::check);
        },
    ]);
    report.suite("cargo test", unit::run);
    report.step("a real collector reads the OTLP export", otlp::a_real_collector_reads_it);
    report.step("a real Alertmanager fires and resolves the webhook's alerts", alertmanager::fires_and_resolves);
    report.step("the web page works in Chromium", web::test);
    report.step("the probe is right on kernels 5.10, 6.1, 6.12 and 7", probe::tests::usual);
}

/// All share one boot of the lab, which the first that is wanted causes.
pub(super) fn on_the_lab(report: &Report, full: bool) {
    let fixture = LazyLock::new(|| report.prepare("start the lab", || start(&Options::default())));
    let fixture_for = |name: &str| report.wants(name).then(|| fixture.as_ref()).flatten();
    let play = |name, chosen: fn() -> Result<Vec<Scenario>>| {
        if let Some(fixture) = fixture_for(name) {
            report.suite(name, |counts| play(fixture, chosen()?, counts));
        }
    };
    let check = |checks: &[LabCheck]| {
        for (name, check) in checks {
            if let Some(fixture) = fixture_for(name) {
                report.step(name, || check(fixture));
            }
        }
    };

    play("the listed scenarios", listed);
    in_parallel([ALERT_CHECKS, BASIC_CHECKS], check);
    check(&[("fault: kill -9 of the agent", faults::restart::kill)]);
    if full {
        play("the other scenarios", unlisted);
        check(SLOW_CHECKS);
    }
    check(&[("helm installs, upgrades and removes a release", install_a_release)]);
}

/// With the default lab, these span the kernels, and the versions that conda-forge has from 1.29.
pub(super) fn on_other_labs(report: &Report, full: bool) {
    report.step("matrix: the probe on further kernels and on arm64", probe::tests::further);
    report.step("matrix: the release builds for every platform", release::check_platforms);
    let usual = Options::default;
    for (name, options) in [
        ("Linux 5.10, cgroup v1", Options { kernel: "bullseye".into(), cgroups: Cgroups::V1, ..usual() }),
        ("Linux 7, crun", Options { kernel: "trixie-backports".into(), runtime: Runtime::Crun, ..usual() }),
        ("Linux 6.1, Kubernetes 1.29", Options { kernel: "bookworm".into(), kubernetes: "1.29".into(), ..usual() }),
    ] {
        report.suite(&format!("matrix: {name}"), |counts| {
            play(&start(&options)?, if full { podvitals_scenarios::all()? } else { listed()? }, counts)
        });
    }
}

fn run_in_parallel(lanes: &[&(dyn Fn() + Sync)]) {
    in_parallel(lanes, |lane| lane());
}

fn start(options: &Options) -> Result<Fixture> {
    Fixture::start(options, &build::binary()?)
}

fn listed() -> Result<Vec<Scenario>> {
    scenarios::named(SCENARIOS)
}

fn unlisted() -> Result<Vec<Scenario>> {
    Ok(podvitals_scenarios::all()?.into_iter().filter(|it| !SCENARIOS.contains(&it.name.as_str())).collect())
}

fn play(fixture: &Fixture, chosen: Vec<Scenario>, counts: &mut Counts) -> Result<()> {
    let outcomes = fixture.play(chosen)?;
    counts.passed = outcomes.iter().filter(|outcome| outcome.faults.is_empty()).count();
    counts.failed = outcomes.len() - counts.passed;
    scenarios::ensure_right(&outcomes)
}

fn install_a_release(fixture: &Fixture) -> Result<()> {
    let dir = tempfile::tempdir()?;
    release::write(&fixture.binary, dir.path(), Some(&format!("file://{}", dir.path().display())))?;
    deploy::lifecycle::release_and_chart(fixture, dir.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_run_plays_every_scenario_once() {
        let played = listed().unwrap().len() + unlisted().unwrap().len();
        assert_eq!(played, podvitals_scenarios::all().unwrap().len());
    }
}
