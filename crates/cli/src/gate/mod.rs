//! `rollout --wait` and `--fail-on`: passes or fails a release, for a pipeline.

mod answer;
mod judge;
mod live_pod;
mod progress;
mod release;

use std::collections::BTreeSet;
use std::time::{Duration, Instant, SystemTime};

use answer::Verdict;
use anyhow::{Result, anyhow, ensure};
use live_pod::LivePod;
use podvitals_cluster::revisions;
use podvitals_model::rollout::RolloutState;
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{Severity, Span, Time, units};
use release::{Health, Release};
use tokio::time::{sleep, timeout};

use super::exit::{Exit, ExitError, api_code, describe, usage};
use super::options::{self, Connection, Output, Selection};
use super::screen::{self, words};
use super::source::Source;
use super::target::Target;

/// Between two polls, unless one takes longer.
const PAUSE: Duration = Duration::from_secs(1);
const POLL_TIMEOUT: Duration = Duration::from_secs(60);
const POLLS_FOR_A_JOBS_CAUSE: u32 = 5;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
#[group(skip)]
pub(super) struct Options {
    /// Follow the rollout until its new revision has passed or failed
    #[arg(long, conflicts_with = "revision")]
    wait: bool,
    /// Exit with 3 if the new revision has a finding this severe or worse; `--wait` alone takes `critical`
    #[arg(long, value_name = "SEVERITY", value_parser = options::severity())]
    fail_on: Option<Severity>,
    /// With --wait, how long it must stay healthy once it is complete
    #[arg(long, value_name = "DURATION", value_parser = duration_or_zero, default_value = "30s", requires = "wait")]
    stable_for: Duration,
    /// With --wait, how long it may take to be complete and healthy
    #[arg(long, value_name = "DURATION", value_parser = units::duration, default_value = "10m", requires = "wait")]
    timeout: Duration,
}

fn duration_or_zero(text: &str) -> Result<Duration, &'static str> {
    if matches!(text, "0" | "0s") { Ok(Duration::ZERO) } else { units::duration(text) }
}

impl Options {
    pub(super) fn is_on(&self) -> bool {
        self.wait || self.fail_on.is_some()
    }

    /// The verdict on a recording, which has no controller to ask: its latest revision, over all its time.
    pub(super) fn judge_recorded(&self, report: &WorkloadReport) -> Result<Exit> {
        ensure!(!self.wait, usage("--wait needs a cluster, not a recording"));
        let (Some(least), Some(latest)) = (self.fail_on, report.rollouts.first()) else { return Ok(Exit::Answered) };
        let new: Vec<_> = report.pods.iter().filter(|it| it.pod.revision.as_ref() == Some(&latest.revision)).collect();
        let found = judge::of_pods(&new, least, latest.start).len() + judge::of_workload(report, least).count();
        ensure!(found > 0 || latest.state != RolloutState::InProgress, "the recording ends before the rollout does");
        Ok(if found > 0 || latest.state == RolloutState::Abandoned { Exit::Unhealthy } else { Exit::Answered })
    }
}

pub(super) async fn run(
    connection: &Connection,
    selection: &Selection,
    gate: &Options,
    output: Output,
) -> Result<Exit> {
    selection.refuse_until("a gate")?;
    let workload = match &selection.target {
        _ if selection.all_namespaces || selection.selector.is_some() => return Err(usage("a gate takes no -A or -l")),
        Some(Target::Workload(it)) if it.kind == "Job" || revisions::resources(&it.kind).is_some() => it.clone(),
        _ => return Err(usage("name a Deployment, a StatefulSet, a DaemonSet or a Job, such as deploy/web")),
    };
    let everywhere = Selection { namespace: selection.namespace.clone(), ..Selection::default() };
    let mut source = Source::connect(connection, &everywhere).await?;
    let namespace = selection.namespace().or(source.usual_namespace()).unwrap_or_default().to_owned();
    let since = selection.window().start(source.present(), None);
    let mut release = Release::new(namespace, workload, gate.fail_on.unwrap_or(Severity::Critical), since);
    let ending = follow(&mut source, (connection, &everywhere), &mut release, gate).await?;
    answer::print(&source, release, ending, output).await
}

async fn follow(
    source: &mut Source,
    (connection, selection): (&Connection, &Selection),
    release: &mut Release,
    gate: &Options,
) -> Result<(Verdict, String)> {
    let (start, name) = (Instant::now(), words::workload(&release.workload));
    let (mut healthy, mut last_printed) = (None::<(BTreeSet<LivePod>, Instant)>, None);
    loop {
        let asked = Instant::now();
        let health = poll(source, release, last_printed.is_none()).await?;
        let is_late = start.elapsed() >= gate.timeout;
        let after = format!("after {}", Span::from(gate.timeout));
        let was_healthy = healthy.take();
        let text = match health {
            Health::Failed(why) => return Ok((Verdict::Failed, with_cause(source, release, why).await)),
            Health::Superseded(why) => return Ok((Verdict::Superseded, format!("Not judged: {why}"))),
            Health::Waiting(why) | Health::Unknown(why) if !gate.wait => {
                return Ok((Verdict::Unknown, format!("Too early to tell: {why}. --wait follows it")));
            }
            Health::Waiting(why) if is_late => return Ok((Verdict::TimedOut, format!("Timed out {after}: {why}"))),
            Health::Unknown(why) if is_late => return Ok((Verdict::Unknown, format!("Not judged {after}: {why}"))),
            Health::Waiting(why) => why,
            Health::Unknown(why) => format!("cannot judge it yet: {why}"),
            Health::Healthy(pods, min_ready) => {
                let needed = gate.stable_for + Duration::from_secs_f64(min_ready.as_secs());
                // A pod that goes is a scale-down. One that comes, restarts or flaps starts the time again.
                let since = match was_healthy {
                    Some((before, since)) if pods.is_subset(&before) => since,
                    Some(_) if is_late => {
                        return Ok((Verdict::TimedOut, format!("Timed out {after}: its pods do not stay ready")));
                    }
                    _ => Instant::now(),
                };
                let count = words::count(pods.len(), "new pod");
                let passed = match pods.len() {
                    _ if release.is_job() => Some(match &release.suspect {
                        Some((_, it)) => format!("the Job is complete, after a failed attempt ({})", words::codes(it)),
                        None => "the Job is complete".to_owned(),
                    }),
                    0 => Some("it is complete, but it wants no new pod, so none was judged".to_owned()),
                    _ if !gate.wait || needed.is_zero() => Some(format!("it is complete, with {count} healthy")),
                    _ => (since.elapsed() >= needed)
                        .then(|| format!("{count} stayed healthy for {}", Span::from(needed))),
                };
                if let Some(why) = passed {
                    return Ok((Verdict::Passed, format!("Passed: {why}")));
                }
                healthy = Some((pods, since));
                format!("it is complete; watching {count} for {}", Span::from(needed))
            }
        };
        if last_printed.as_ref() != Some(&text) {
            screen::print_to_stderr(&format!("{} {name}", words::clock(Time::from(SystemTime::now()))), &text);
        }
        last_printed = Some(text);
        sleep(asked.elapsed().clamp(PAUSE, PAUSE * 10)).await;
        source.rediscover(selection).await;
        // An agent that is asked directly may have come back as another pod.
        if release.report.is_none()
            && source.behind().await.is_err()
            && let Ok(again) = Source::connect(connection, selection).await
        {
            *source = again;
        }
    }
}

/// A failure of the first poll ends the gate. Later ones may pass, unless access was refused.
async fn poll(source: &Source, release: &mut Release, is_first: bool) -> Result<Health> {
    let polled = timeout(POLL_TIMEOUT, release.poll(source)).await;
    let polled = polled.unwrap_or_else(|_| Err(anyhow!("no answer within {}s", POLL_TIMEOUT.as_secs())));
    polled.or_else(|error| match api_code(&error) {
        Some(404) if is_first => {
            let name = words::workload(&release.workload);
            Err(ExitError(Exit::NotFound, format!("there is no {name} in {}", release.namespace)).into())
        }
        Some(404) => Ok(Health::Superseded("it was deleted".into())),
        status if is_first || status == Some(403) => Err(error),
        _ => Ok(Health::Unknown(describe(&error))),
    })
}

/// Polls again, since a finding's cause, or the finding of the pod behind a Job's failure, may come a moment later.
async fn with_cause(source: &Source, release: &mut Release, mut why: String) -> String {
    for _ in 0..if release.is_job() { POLLS_FOR_A_JOBS_CAUSE } else { 1 } {
        let before = (release.suspect.clone(), release.report.clone());
        sleep(PAUSE).await;
        match timeout(POLL_TIMEOUT, release.poll(source)).await {
            Ok(Ok(Health::Failed(now))) if release.suspect.is_some() => why = now,
            _ => (release.suspect, release.report) = before,
        }
        if matches!(release.suspect, Some((Some(_), _))) {
            break;
        }
    }
    format!("Failed: {why}")
}
