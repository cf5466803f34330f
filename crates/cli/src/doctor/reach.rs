//! Whether what an agent sees reaches Prometheus and the hub, by its own metrics.

use std::time::SystemTime;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use podvitals_model::{Span, Time};

use super::check::Check;
use super::check::Outcome::{Pass, Warn};
use crate::screen::words;
use crate::source::Endpoint;

/// Prometheus takes a series for stale after this long.
const LONGEST_INTERVAL: Span = Span::secs(300);

/// Nothing if the agent does not answer, which the check of its hooks reports.
pub(super) async fn check(agent: &Endpoint, pod: &Pod) -> Vec<Check> {
    let Ok(Some(metrics)) = agent.get("/metrics").await else { return Vec::new() };
    let (metrics, name) = (String::from_utf8_lossy(&metrics), pod.name_any());
    [Some(scrapes(&metrics, &name, SystemTime::now().into())), shipping(&metrics, &name)]
        .into_iter()
        .flatten()
        .collect()
}

fn value(metrics: &str, name: &str) -> Option<f64> {
    metrics.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
}

fn scrapes(metrics: &str, pod: &str, now: Time) -> Check {
    let last = value(metrics, "podvitals_last_scrape_timestamp_seconds");
    let finding = match last.map(|seconds| Time::from_nanos(0) + Span::from(seconds)) {
        Some(last) if now - last <= LONGEST_INTERVAL => return Pass.of("metrics", format!("{pod} is being scraped")),
        Some(last) => format!("{pod} was last scraped {}", words::ago(last, now)),
        None => format!("nothing has scraped {pod} since it started"),
    };
    let fix = "Set podMonitor.enabled or have Prometheus follow the pods' annotations, and label its namespace \
               podvitals/metrics=true unless networkPolicy.metricsFrom has it";
    Warn.of("metrics", format!("{finding}, so no alert can fire. {fix}"))
}

/// `None` for an agent that has no hub.
fn shipping(metrics: &str, pod: &str) -> Option<Check> {
    Some(if value(metrics, "podvitals_hub_connected")? > 0.0 {
        Pass.of("shipping", format!("{pod} reaches the hub"))
    } else {
        let wait = "Agents take up to two minutes to trust a hub that has made a new key";
        Warn.of("shipping", format!("{pod} does not reach the hub, and its log says why. {wait}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_that_nothing_scrapes_is_reported() {
        let judge = |metrics| scrapes(metrics, "p", Time::from_nanos(0) + Span::secs(1000));
        assert_eq!(judge("podvitals_last_scrape_timestamp_seconds 970.5\n").outcome, Pass);
        for (metrics, words) in [("podvitals_last_scrape_timestamp_seconds 100\n", "last scraped"), ("", "nothing has")]
        {
            let check = judge(metrics);
            assert!(check.outcome == Warn && check.detail.contains(words), "{check:?}");
        }
    }

    #[test]
    fn only_an_agent_with_a_hub_is_judged_on_shipping() {
        let cases = ["podvitals_hub_connected 1", "podvitals_hub_connected 0", "# HELP podvitals_hub_connected 1"];
        assert_eq!(cases.map(|metrics| shipping(metrics, "p").map(|it| it.outcome)), [Some(Pass), Some(Warn), None]);
    }
}
