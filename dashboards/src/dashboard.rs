//! A dashboard: its variables, and panels on a grid.

use serde_json::{Value, json};

use crate::panel::{Panel, datasource};

const GRID_WIDTH: usize = 24;

pub(crate) struct Dashboard {
    pub(crate) name: &'static str,
    title: &'static str,
    description: &'static str,
    variables: Vec<Value>,
    panels: Vec<Value>,
    /// Where the next line of panels goes.
    bottom: usize,
}

impl Dashboard {
    pub(crate) fn new(name: &'static str, title: &'static str, description: &'static str) -> Self {
        let source = json!({"type": "datasource", "name": "datasource", "label": "Data source", "query": "prometheus"});
        Self { name, title, description, variables: vec![source], panels: Vec::new(), bottom: 0 }
    }

    /// A choice among the values that `label` has in the series with `matchers`. Queries use it as `$name`.
    pub(crate) fn variable(mut self, name: &str, label: &str, matchers: &[&str]) -> Self {
        let query = format!("label_values({{{}}}, {label})", matchers.join(", "));
        self.variables.push(json!({
            "type": "query", "name": name, "datasource": datasource(), "query": query,
            "multi": true, "includeAll": true, "allValue": ".*", "current": {"text": "All", "value": "$__all"},
            "refresh": 2, "sort": 1,
        }));
        self
    }

    pub(crate) fn heading(mut self, title: &str) -> Self {
        self.place(json!({"type": "row", "title": title, "collapsed": false, "panels": []}), 0, GRID_WIDTH, 1);
        self.bottom += 1;
        self
    }

    pub(crate) fn line<const N: usize>(mut self, panels: [Panel; N]) -> Self {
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

    pub(crate) fn into_json(mut self) -> Value {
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
