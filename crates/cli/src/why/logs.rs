//! A crashed container's last words. podvitals keeps no logs: they come from Kubernetes, if the caller may read them.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::AsyncReadExt;
use kube::api::LogParams;
use podvitals_model::incident::PodName;
use podvitals_model::timeline::Finding;
use podvitals_model::{Code, Name};

use crate::exit::describe;
use crate::screen::{BOLD, DIM, Line, Screen, words};
use crate::source::Source;
use crate::source::cluster::Cluster;

const TIMEOUT: Duration = Duration::from_secs(10);
const MOST_BYTES: u64 = 256 << 10;

pub(super) struct Logs {
    /// The finding that they go with.
    code: Code,
    container: Name,
    /// The attempt and its lines, or why there are none.
    lines: Result<(i32, String)>,
}

pub(super) async fn fetch(source: &Source, pod: &PodName, finding: &Finding, tail: u16) -> Option<Logs> {
    let cluster = source.cluster().filter(|_| tail > 0 && finding.code.traits().wants_logs)?;
    let container = finding.container.clone()?;
    let lines = tokio::time::timeout(TIMEOUT, last_lines(cluster, pod, &container, tail)).await;
    Some(Logs {
        code: finding.code,
        container,
        lines: lines.unwrap_or_else(|_| Err(anyhow!("the node did not answer"))),
    })
}

async fn last_lines(cluster: &Cluster, pod: &PodName, container: &str, tail: u16) -> Result<(i32, String)> {
    let pods = cluster.pods(&pod.namespace).await?;
    let live = pods.get_opt(&pod.name).await.context("cannot get the pod")?;
    // The name may be another pod's by now, or the kubeconfig another cluster's.
    let live = live.filter(|live| live.metadata.uid.as_deref() == Some(pod.uid.as_str()));
    let status = live.and_then(|live| live.status).context("they went with the pod")?;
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

impl Logs {
    /// Draws them if they go with this finding.
    pub(super) fn draw(&self, screen: &mut Screen, finding: &Finding) {
        if finding.code != self.code || finding.container.as_ref() != Some(&self.container) {
            return;
        }
        match &self.lines {
            Err(error) => words::remark(screen, "No logs", &describe(error)),
            Ok((attempt, lines)) if lines.is_empty() => {
                words::remark(screen, "No logs", &format!("attempt {attempt} wrote none"))
            }
            Ok((attempt, lines)) => {
                screen.line(Line::of(BOLD, format!("  Last log lines of attempt {attempt}:")));
                lines.lines().for_each(|line| screen.clipped(Line::of(DIM, "    │ ").text(line)));
            }
        }
    }
}
