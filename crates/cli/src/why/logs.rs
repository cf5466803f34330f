//! A run's last words. Where none are kept, a crash's log is fetched from Kubernetes with the caller's own rights.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::AsyncReadExt;
use kube::api::LogParams;
use podvitals_model::PodUid;
use podvitals_model::incident::PodName;
use podvitals_model::timeline::Finding;

use crate::exit::describe;
use crate::screen::{BOLD, DIM, Line, Screen, words};
use crate::source::Source;
use crate::source::cluster::Cluster;

const TIMEOUT: Duration = Duration::from_secs(10);
const MOST_BYTES: u64 = 256 << 10;

#[derive(Default)]
pub(super) struct Logs {
    /// How many lines of kept last words are shown.
    most: usize,
    fetched: Option<Fetched>,
}

struct Fetched {
    /// The pod and the ID of the finding that they go with.
    of: (PodUid, String),
    /// The attempt and its lines, or why there are none.
    lines: Result<(i32, String)>,
}

impl Logs {
    pub(super) fn new(most: usize) -> Self {
        Self { most, fetched: None }
    }

    pub(super) async fn fetch_unless_kept(&mut self, source: &Source, pod: &PodName, finding: &Finding, tail: u16) {
        let is_wanted = tail > 0 && finding.code.traits().wants_logs && finding.last_words.is_empty();
        if let (true, Some(cluster), Some(container)) = (is_wanted, source.cluster(), &finding.container) {
            let lines = tokio::time::timeout(TIMEOUT, last_lines(cluster, pod, container, tail)).await;
            let lines = lines.unwrap_or_else(|_| Err(anyhow!("the node did not answer")));
            self.fetched = Some(Fetched { of: (pod.uid.clone(), finding.id.clone()), lines });
        }
    }

    /// Draws those that go with this finding of this pod.
    pub(super) fn draw(&self, screen: &mut Screen, pod: &PodUid, finding: &Finding) {
        let (left_out, kept) = finding.last_words.split_at(finding.last_words.len().saturating_sub(self.most));
        if !kept.is_empty() {
            let more =
                if left_out.is_empty() { String::new() } else { format!("   {} more with -o wide", left_out.len()) };
            screen.line(Line::of(BOLD, "  Last words:").add(DIM, more));
            kept.iter().for_each(|line| self.quote(screen, line));
        }
        let fetched = self.fetched.as_ref().filter(|fetched| (&fetched.of.0, &fetched.of.1) == (pod, &finding.id));
        match fetched.map(|fetched| &fetched.lines) {
            None => {}
            Some(Err(error)) => words::remark(screen, "No logs", &describe(error)),
            Some(Ok((attempt, lines))) if lines.is_empty() => {
                words::remark(screen, "No logs", &format!("attempt {attempt} wrote none"))
            }
            Some(Ok((attempt, lines))) => {
                screen.line(Line::of(BOLD, format!("  Last log lines of attempt {attempt}:")));
                lines.lines().for_each(|line| self.quote(screen, line));
            }
        }
    }

    /// Whoever asks for all the lines gets each one whole.
    fn quote(&self, screen: &mut Screen, line: &str) {
        let line = Line::of(DIM, "    │ ").text(line);
        if self.most == usize::MAX { screen.line(line) } else { screen.clipped(line) }
    }
}

async fn last_lines(cluster: &Cluster, pod: &PodName, container: &str, tail: u16) -> Result<(i32, String)> {
    let pods = cluster.pods(&pod.namespace).await?;
    let live = pods.get_opt(&pod.name).await.context("cannot get the pod")?;
    // The name may be another pod's by now, or the kubeconfig another cluster's.
    let live = live.filter(|live| live.metadata.uid.as_deref() == Some(pod.uid.as_str()));
    let status = live.and_then(|live| live.status).context("they were deleted with the pod")?;
    let mut statuses = status.container_statuses.into_iter().chain(status.init_container_statuses).flatten();
    let status = statuses.find(|status| status.name == container).context("the container has no status")?;
    let runs_again = status.state.is_some_and(|state| state.running.is_some());
    let parameters = LogParams {
        container: Some(container.into()),
        previous: runs_again,
        tail_lines: Some(tail.into()),
        ..LogParams::default()
    };
    let mut bytes = Vec::new();
    let stream = pods.log_stream(&pod.name, &parameters).await.context("cannot read them")?;
    std::pin::pin!(stream).take(MOST_BYTES).read_to_end(&mut bytes).await?;
    Ok((status.restart_count - i32::from(runs_again), String::from_utf8_lossy(&bytes).into_owned()))
}
