//! The source of the Grafana dashboards, one module for each. `cargo xtask dashboards` writes their JSON.

mod cluster;
mod dashboard;
mod health;
mod panel;
mod query;
mod workload;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::dashboard::Dashboard;

/// Each dashboard twice: to import, and on one line inside the chart, which cannot read files outside itself.
pub fn files() -> Vec<(PathBuf, String)> {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let both = |dashboard: Dashboard| {
        let (file, json) = (format!("{}.json", dashboard.name), dashboard.into_json());
        [
            (here.join(&file), format!("{json:#}\n")),
            (here.with_file_name("deploy/chart/files").join(&file), format!("{json}\n")),
        ]
    };
    all().into_iter().flat_map(both).collect()
}

/// Every dashboard, as Grafana reads it.
pub fn documents() -> [Value; 3] {
    all().map(Dashboard::into_json)
}

fn all() -> [Dashboard; 3] {
    [cluster::dashboard(), workload::dashboard(), health::dashboard()]
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_dashboards_are_current() {
        for (path, text) in super::files() {
            let is_current = std::fs::read_to_string(&path).is_ok_and(|committed| committed == text);
            assert!(is_current, "{} is stale: run `cargo xtask dashboards`", path.display());
        }
    }
}
