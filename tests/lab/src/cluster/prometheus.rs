//! The lab's Prometheus.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::files::source;
use super::handle::Lab;
use crate::{cache, checkout, http};

/// How often it scrapes. podvitals must be told the same.
pub const SCRAPE_INTERVAL: &str = "5s";
const ALERT_RULES: &str = "deploy/chart/files/alerts.yaml";

impl Lab {
    /// The series that a PromQL expression gives now.
    pub fn query(&self, expression: &str) -> Result<Vec<Value>> {
        let mut request = http::request("POST", &format!("{}/api/v1/query", self.prometheus_url()));
        let mut answer =
            http::send(request.args(["--data-urlencode", &format!("query={expression}")]), None)?.json()?;
        Ok(serde_json::from_value(answer["data"]["result"].take())?)
    }

    /// Does `work` while Prometheus scrapes at another interval than the lab's, such as `30s`.
    pub fn scraped_every<T>(&self, interval: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let outcome = self.configure_prometheus(interval).and_then(|()| work());
        self.configure_prometheus(SCRAPE_INTERVAL).and(outcome)
    }

    /// Loads the checkout's alert rules, and the lab's own interval, whatever an interrupted command has left.
    pub(super) fn reset_prometheus(&self) -> Result<()> {
        let rules = self.dir.join("rules");
        cache::renew(&rules)?;
        fs::copy(checkout::root().join(ALERT_RULES), rules.join("alerts.yaml")).context(ALERT_RULES)?;
        self.configure_prometheus(SCRAPE_INTERVAL).context("Prometheus refused the alert rules")
    }

    fn configure_prometheus(&self, interval: &str) -> Result<()> {
        write_config(&self.dir, interval)?;
        let reload = &mut http::request("POST", &format!("{}/-/reload", self.prometheus_url()));
        http::send(reload, None)?.text().map(drop)
    }
}

pub(super) fn write_config(dir: &Path, interval: &str) -> Result<()> {
    let global = format!("global: {{scrape_interval: {interval}, evaluation_interval: {SCRAPE_INTERVAL}}}\n");
    Ok(fs::write(dir.join("prometheus.yaml"), global + &fs::read_to_string(source("prometheus.yaml"))?)?)
}
