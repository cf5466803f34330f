//! Whether what an agent sees reaches Prometheus and the hub, by its own metrics.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use podvitals_api::http::SCRAPE_AGE;
use podvitals_model::Span;

use super::check::Check;
use super::check::Outcome::{Pass, Warn};
use crate::screen::words;
use crate::source::Endpoint;

/// Prometheus takes a series for stale after this long.
const LONGEST_INTERVAL: Span = Span::secs(300);

/// Nothing if the agent does not answer, which the check of its hooks reports.
pub(super) async fn check(agent: &Endpoint, pod: &Pod) -> Vec<Check> {
    let Some(answer) = agent.fetch("/metrics").await.ok().filter(|answer| answer.status().is_success()) else {
        return Vec::new();
    };
    let age = answer.headers().get(SCRAPE_AGE).and_then(|age| age.to_str().ok()?.parse::<u32>().ok());
    let (metrics, name) = (String::from_utf8_lossy(answer.body()), pod.name_any());
    [scrapes(age.map(|age| Span::secs(age.into())), &name)].into_iter().chain(shipping(&metrics, &name)).collect()
}

fn scrapes(age: Option<Span>, pod: &str) -> Check {
    let finding = match age {
        Some(age) if age <= LONGEST_INTERVAL => return Pass.of("metrics", format!("{pod} is being scraped")),
        Some(age) => format!("{pod} was last scraped {} ago", words::age(age)),
        None => format!("nothing has scraped {pod} since it started"),
    };
    let fix = "Set podMonitor.enabled or have Prometheus follow the pods' annotations, and label its namespace \
               podvitals/metrics=true unless networkPolicy.metricsFrom has it";
    Warn.of("metrics", format!("{finding}, so no alert can fire. {fix}"))
}

/// `None` for an agent that has no hub.
fn shipping(metrics: &str, pod: &str) -> Option<Check> {
    let connected = metrics.lines().find_map(|line| line.strip_prefix("podvitals_hub_connected "))?;
    Some(if connected == "1" {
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
        assert_eq!(scrapes(Some(Span::secs(30)), "p").outcome, Pass);
        for (age, words) in [(Some(Span::secs(900)), "last scraped"), (None, "nothing has")] {
            let check = scrapes(age, "p");
            assert!(check.outcome == Warn && check.detail.contains(words), "{check:?}");
        }
    }

    #[test]
    fn only_an_agent_with_a_hub_is_judged_on_shipping() {
        let cases = ["podvitals_hub_connected 1", "podvitals_hub_connected 0", "# HELP podvitals_hub_connected 1"];
        assert_eq!(cases.map(|metrics| shipping(metrics, "p").map(|it| it.outcome)), [Some(Pass), Some(Warn), None]);
    }
}
