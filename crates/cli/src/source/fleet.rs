//! The report on many workloads.

use anyhow::{Context, Result};
use futures::future::try_join_all;
use podvitals_analysis::harm;
use podvitals_model::fleet::FleetReport;

use super::{Endpoint, Filter, Source};
use crate::screen::{self, words};

/// The most workloads that a server ranks.
pub(crate) const MOST_RANKED: usize = 500;

impl Source {
    /// The `limit` most harmed workloads, grouped by a label or else by namespace.
    pub(crate) async fn fleet(&self, filter: &Filter, label: Option<&str>, limit: usize) -> Result<FleetReport> {
        let path = |limit: usize| {
            let own = [("limit", limit.to_string())].into_iter().chain(label.map(|label| ("groupBy", label.into())));
            format!("/api/v1/report?{}", filter.query().extend_pairs(own).finish())
        };
        if let [only] = &self.endpoints[..] {
            return whole(only, &path(limit)).await;
        }
        let path = path(MOST_RANKED);
        let reports = try_join_all(self.endpoints.iter().map(|endpoint| whole(endpoint, &path))).await?;
        screen::note("without a hub, ready pods are counted node by node, so the time with too few is an estimate");
        Ok(harm::merge(reports, limit))
    }
}

/// After an upgrade, a server takes in some of its older pods with each request.
async fn whole(endpoint: &Endpoint, path: &str) -> Result<FleetReport> {
    let mut left = u32::MAX;
    loop {
        let report: Option<FleetReport> = endpoint.json(path).await?;
        let report = report.with_context(|| format!("{} makes no reports: upgrade podvitals", endpoint.name))?;
        if !(1..left).contains(&report.uncounted_pods) {
            return Ok(report);
        }
        left = report.uncounted_pods;
        screen::note(format!("reading pods from before the upgrade: {} to go", words::count(left as usize, "pod")));
    }
}
