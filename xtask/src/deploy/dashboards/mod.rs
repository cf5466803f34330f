//! `cargo xtask dashboards`: one module for each dashboard, and here what they share.

mod cluster;
mod health;
mod panel;
mod workload;

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use self::panel::{Panel, datasource};

const GRID_WIDTH: usize = 24;
/// The labels that name a workload.
const WORKLOAD: &str = "namespace, workload_kind, workload";
/// Matches a series of every workload, even of one whose pods never lived to be scraped.
const ANY_WORKLOAD: &str = r#"__name__=~"podvitals_pods|podvitals_stages_total|podvitals_findings_total""#;

pub(crate) fn write() -> Result<()> {
    files().into_iter().try_for_each(|(path, text)| Ok(fs::write(path, text)?))
}

/// Each dashboard twice: to import, and on one line inside the chart, which cannot read files outside itself.
fn files() -> Vec<(PathBuf, String)> {
    let both = |dashboard: Dashboard| {
        let (file, json) = (format!("{}.json", dashboard.name), dashboard.into_json());
        [
            (crate::root().join("dashboards").join(&file), format!("{json:#}\n")),
            (super::chart().join("files").join(&file), format!("{json}\n")),
        ]
    };
    all().into_iter().flat_map(both).collect()
}

/// Every dashboard, as Grafana reads it.
pub(super) fn documents() -> [Value; 3] {
    all().map(Dashboard::into_json)
}

fn all() -> [Dashboard; 3] {
    [cluster::dashboard(), workload::dashboard(), health::dashboard()]
}

struct Dashboard {
    name: &'static str,
    title: &'static str,
    description: &'static str,
    variables: Vec<Value>,
    panels: Vec<Value>,
    /// Where the next line of panels goes.
    bottom: usize,
}

impl Dashboard {
    fn new(name: &'static str, title: &'static str, description: &'static str) -> Self {
        let source = json!({"type": "datasource", "name": "datasource", "label": "Data source", "query": "prometheus"});
        Self { name, title, description, variables: vec![source], panels: Vec::new(), bottom: 0 }
    }

    /// A choice among the values that `label` has in the series with `matchers`. Queries use it as `$name`.
    fn variable(mut self, name: &str, label: &str, matchers: &[&str]) -> Self {
        let query = format!("label_values({{{}}}, {label})", matchers.join(", "));
        self.variables.push(json!({
            "type": "query", "name": name, "datasource": datasource(), "query": query,
            "multi": true, "includeAll": true, "allValue": ".*", "current": {"text": "All", "value": "$__all"},
            "refresh": 2, "sort": 1,
        }));
        self
    }

    fn heading(mut self, title: &str) -> Self {
        self.place(json!({"type": "row", "title": title, "collapsed": false, "panels": []}), 0, GRID_WIDTH, 1);
        self.bottom += 1;
        self
    }

    fn line<const N: usize>(mut self, panels: [Panel; N]) -> Self {
        let total: usize = panels.iter().map(|panel| panel.weight).sum();
        let height = panels.iter().map(|panel| panel.height).max().unwrap_or(0);
        let mut used = 0;
        for panel in panels {
            let left = GRID_WIDTH * used / total;
            used += panel.weight;
            self.place(panel.json, left, GRID_WIDTH * used / total - left, height);
        }
        self.bottom += height;
        self
    }

    fn place(&mut self, mut panel: Value, left: usize, width: usize, height: usize) {
        panel["id"] = json!(self.panels.len() + 1);
        panel["gridPos"] = json!({"x": left, "y": self.bottom, "w": width, "h": height});
        self.panels.push(panel);
    }

    fn into_json(mut self) -> Value {
        // For labels that podvitals does not know of, such as `cluster`.
        self.variables.push(json!({"type": "adhoc", "name": "filters", "datasource": datasource()}));
        json!({
            "uid": format!("podvitals-{}", self.name), "title": format!("podvitals / {}", self.title),
            "description": self.description, "tags": ["podvitals"], "schemaVersion": 39, "graphTooltip": 1,
            "time": {"from": "now-3h", "to": "now"}, "refresh": "1m",
            "links": [{"type": "dashboards", "title": "podvitals", "tags": ["podvitals"], "includeVars": true, "keepTime": true}],
            "templating": {"list": self.variables}, "panels": self.panels,
        })
    }
}

/// How much a counter rose in the time range, for each `labels` under which it rose at all.
fn total(labels: &str, counter: &str) -> String {
    format!("round(sum by ({labels}) (increase({counter}[$__range]))) > 0")
}

/// Adds the label `why`: the command that explains the series' workload.
fn with_why(query: &str) -> String {
    let joined = format!(r#"label_join({query}, "why", "/", "namespace", "workload_kind", "workload")"#);
    format!(r#"label_replace({joined}, "why", "kubectl vitals why -n $1 $2", "why", "([^/]*)/(.*)")"#)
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
