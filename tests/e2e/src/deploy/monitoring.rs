//! The alerts and the dashboards, judged by Prometheus' and Grafana's own tools.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use podvitals_lab::shell::{Run, command};
use podvitals_lab::{checkout, debian, install};
use serde_json::{Value, json};

/// The number before the `!` is the SDK's build, and the one after it Grafana's version.
pub const GRAFANA_SDK: &str = "grafana-foundation-sdk==1769699379!11.6.0";

pub(super) fn promtool() -> Result<Command> {
    Ok(command(debian::prometheus()?.join("promtool")))
}

/// The alerts' unit tests.
pub fn check_alerts() -> Result<()> {
    promtool()?.args(["test", "rules"]).arg(checkout::root().join("tests/deploy/alerts.yaml")).read().map(drop)
}

/// The dashboards fit Grafana's schema.
pub fn check_dashboards() -> Result<()> {
    let python = install::python("grafana-sdk", &[GRAFANA_SDK])?.join("python");
    let check = |dashboard: &Value| {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, dashboard.to_string())?;
        command(&python).arg(checkout::root().join("dashboards/check_schema.py")).arg(file.path()).read().map(drop)
    };
    let all = podvitals_dashboards::documents();
    all.iter().try_for_each(check)?;

    // The SDK is lenient, so make sure that it still notices mistakes.
    for (path, wrong) in [("/options/colorMode", json!("loud")), ("/options/reduceOptions", json!({"clacs": []}))] {
        let mut broken = all[0].clone();
        broken["panels"][0].pointer_mut(path).into_iter().for_each(|value| *value = wrong.clone());
        ensure!(check(&broken).is_err(), "the schema check let {wrong} pass at {path}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_alert_has_a_runbook_entry_a_command_and_a_test_and_none_pages() {
        let read = |path| fs::read_to_string(checkout::root().join(path)).unwrap();
        let (runbook, cases) = (read("docs/alerts.md"), read("tests/deploy/alerts.yaml"));
        let file: Value = serde_saphyr::from_str(&read("deploy/chart/files/alerts.yaml")).unwrap();
        let groups = file["groups"].as_array().unwrap();
        let rules: Vec<_> = groups.iter().flat_map(|group| group["rules"].as_array().unwrap()).collect();
        for rule in &rules {
            let name = rule["alert"].as_str().unwrap();
            assert!(runbook.contains(&format!("\n### {name}\n")), "{name} has no runbook entry");
            assert!(cases.contains(&format!("- alertname: {name}\n")), "no test case fires {name}");
            assert!(rule["annotations"]["why"].as_str().unwrap().starts_with("kubectl vitals "), "{name}");
            assert!(["info", "warning"].contains(&rule["labels"]["severity"].as_str().unwrap()), "{name}");
        }
        assert_eq!(runbook.matches("\n### Podvitals").count(), rules.len());
    }
}
