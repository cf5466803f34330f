//! The few kinds of panel that the dashboards are made of, as Grafana's JSON.

use serde_json::{Value, json};

// A word has the same colour on every panel.
const ENDING_COLOURS: &[(&str, &str)] = &[
    ("exited", "green"),
    ("signaled", "yellow"),
    ("grace_expired", "orange"),
    ("oom_killed", "red"),
    ("start_failed", "purple"),
    ("lost", "#8e8e8e"),
];
const STAGE_COLOURS: &[(&str, &str)] = &[
    ("scheduling", "super-light-purple"),
    ("sandbox", "purple"),
    ("image_pull", "super-light-blue"),
    ("init", "light-blue"),
    ("post_start", "dark-purple"),
    ("starting", "dark-blue"),
    ("ready", "green"),
    ("not_ready", "yellow"),
    ("back_off", "red"),
    ("pre_stop", "super-light-orange"),
    ("stopping", "dark-orange"),
    ("terminating", "#8e8e8e"),
];

pub(crate) fn datasource() -> Value {
    json!({"type": "prometheus", "uid": "${datasource}"})
}

pub(crate) struct Panel {
    pub(crate) json: Value,
    /// Panels of one line share its width in this proportion.
    pub(crate) weight: usize,
    pub(crate) height: usize,
}

/// One number, which turns `colour` when it is not 0.
pub(crate) fn stat(title: &str, colour: &str, query: &str) -> Panel {
    let steps = json!([{"color": "text", "value": null}, {"color": colour, "value": 1}]);
    let options = json!({"graphMode": "none", "colorMode": "value", "reduceOptions": {"calcs": ["lastNotNull"]}});
    let defaults = json!({"noValue": "0", "decimals": 0, "thresholds": {"mode": "absolute", "steps": steps}});
    Panel { height: 4, ..Panel::new("stat", title, options, defaults).instant(query) }
}

/// Values over time, one line for each `legend`.
pub(crate) fn lines(title: &str, legend: &str, query: &str) -> Panel {
    over_time(title, legend, query, json!({"drawStyle": "line", "lineWidth": 2, "showPoints": "auto"}))
}

/// Amounts over time that add up.
pub(crate) fn areas(title: &str, legend: &str, query: &str) -> Panel {
    let style = json!({"lineInterpolation": "stepAfter", "fillOpacity": 45, "stacking": {"mode": "normal"}});
    over_time(title, legend, query, style)
}

/// How often a counter rose in each interval, stacked by `labels`.
pub(crate) fn events(title: &str, labels: &[&str], counter: &str) -> Panel {
    let legend: Vec<_> = labels.iter().map(|label| format!("{{{{{label}}}}}")).collect();
    // increase() over $__interval would miss what happens between one window's last sample and the next one's first.
    let query =
        format!("sum by ({}) (rate({counter}[$__rate_interval])) * $__interval_ms / 1000 > 0", labels.join(", "));
    let style = json!({"drawStyle": "bars", "fillOpacity": 85, "lineWidth": 0, "stacking": {"mode": "normal"}});
    let mut panel = over_time(title, &legend.join(" · "), &query, style);
    panel.json["interval"] = json!("2m");
    panel.json["maxDataPoints"] = json!(90);
    panel
}

fn over_time(title: &str, legend: &str, query: &str, style: Value) -> Panel {
    let options = json!({
        "legend": {"showLegend": true, "displayMode": "list", "placement": "bottom", "calcs": []},
        "tooltip": {"mode": "multi", "sort": "desc"},
    });
    let defaults = json!({"min": 0, "color": {"mode": "palette-classic-by-name"}, "custom": style});
    let mut panel = Panel::new("timeseries", title, options, defaults).coloured_by(legend);
    panel.json["targets"] = json!([{"refId": "A", "datasource": datasource(), "expr": query, "range": true}]);
    panel.target("legendFormat", legend)
}

/// Bars to compare, the longest first.
pub(crate) fn ranking(title: &str, legend: &str, query: &str) -> Panel {
    let mut panel = bars(title, legend, &format!("sort_desc({query})"), "horizontal").coloured_by(legend);
    // Without a display name, Grafana leaves a lone bar unnamed.
    let name = legend.replace("{{", "${__field.labels.").replace("}}", "}");
    panel.json["fieldConfig"]["defaults"]["displayName"] = json!(name);
    panel
}

/// How many observations fell in each bucket of a histogram over the time range.
pub(crate) fn buckets(title: &str, series: &str) -> Panel {
    let query = format!("round(sum by (le) (increase({series}[$__range])))");
    bars(title, "{{le}}", &query, "vertical").target("format", "heatmap")
}

fn bars(title: &str, legend: &str, query: &str, orientation: &str) -> Panel {
    let options = json!({
        "orientation": orientation, "displayMode": "basic", "valueMode": "text", "showUnfilled": false,
        "reduceOptions": {"calcs": ["lastNotNull"]},
    });
    let defaults = json!({"min": 0, "color": {"mode": "fixed", "fixedColor": "blue"}});
    Panel::new("bargauge", title, options, defaults).instant(query).target("legendFormat", legend)
}

/// A row for each series. `columns` are its labels in order, with the value under the one name that is no label.
pub(crate) fn table(title: &str, columns: &[&str], value: &str, query: &str) -> Panel {
    let place = |(index, name): (usize, &&str)| (if *name == value { "Value" } else { name }.to_owned(), json!(index));
    let order: serde_json::Map<_, _> = columns.iter().enumerate().map(place).collect();
    let organize = json!({"excludeByName": {"Time": true}, "indexByName": order, "renameByName": {"Value": value}});
    let options = json!({"showHeader": true, "cellHeight": "sm", "sortBy": [{"displayName": value, "desc": true}]});
    grid(title, options, query, json!({"id": "organize", "options": organize})).field(value, "custom.width", json!(110))
}

/// One label down the side against another along the top.
pub(crate) fn matrix(title: &str, side: &str, top: &str, query: &str) -> Panel {
    let fields = json!({"rowField": side, "columnField": top, "valueField": "Value", "emptyValue": "empty"});
    grid(title, json!({"showHeader": true}), query, json!({"id": "groupingToMatrix", "options": fields}))
}

fn grid(title: &str, options: Value, query: &str, transformation: Value) -> Panel {
    let defaults = json!({"custom": {"align": "left", "inspect": true}});
    let mut panel = Panel::new("table", title, options, defaults).instant(query).target("format", "table");
    panel.json["transformations"] = json!([transformation]);
    panel
}

impl Panel {
    fn new(kind: &str, title: &str, options: Value, mut defaults: Value) -> Self {
        defaults["unit"] = json!("short");
        if defaults["noValue"].is_null() && kind != "timeseries" {
            defaults["noValue"] = json!("None");
        }
        let fields = json!({"defaults": defaults, "overrides": []});
        let json = json!({"type": kind, "title": title, "datasource": datasource(), "options": options, "fieldConfig": fields});
        Self { json, weight: 1, height: 8 }
    }

    fn instant(mut self, query: &str) -> Self {
        self.json["targets"] =
            json!([{"refId": "A", "datasource": datasource(), "expr": query, "instant": true, "range": false}]);
        self
    }

    fn target(mut self, key: &str, value: &str) -> Self {
        self.json["targets"][0][key] = json!(value);
        self
    }

    fn coloured_by(self, legend: &str) -> Self {
        let words = match legend {
            "{{ending}}" => ENDING_COLOURS,
            "{{stage}}" => STAGE_COLOURS,
            _ => &[],
        };
        let paint = |panel: Self, (word, colour): &(&str, &str)| {
            panel.field(word, "color", json!({"mode": "fixed", "fixedColor": colour}))
        };
        words.iter().fold(self, paint)
    }

    /// Sets a property of one series or column.
    pub(crate) fn field(mut self, name: &str, property: &str, value: Value) -> Self {
        if let Some(overrides) = self.json["fieldConfig"]["overrides"].as_array_mut() {
            let properties = json!([{"id": property, "value": value}]);
            overrides.push(json!({"matcher": {"id": "byName", "options": name}, "properties": properties}));
        }
        self
    }

    /// What the panel shows and what to make of it, behind its ⓘ.
    pub(crate) fn about(mut self, text: &str) -> Self {
        self.json["description"] = json!(text);
        self
    }

    pub(crate) fn unit(mut self, unit: &str) -> Self {
        self.json["fieldConfig"]["defaults"]["unit"] = json!(unit);
        self
    }

    pub(crate) fn weight(self, weight: usize) -> Self {
        Self { weight, ..self }
    }
}
