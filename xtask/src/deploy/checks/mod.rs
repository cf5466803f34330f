//! Checks of what is shipped. Each public function is one step of `cargo xtask test`.

mod binaries;
mod chart;
mod lifecycle;
mod monitoring;
mod prometheus;
mod registry;

use anyhow::Result;

pub(crate) use self::binaries::cargo_install;
pub(crate) use self::lifecycle::release_and_chart;
pub(crate) use self::monitoring::GRAFANA_SDK;
pub(crate) use self::prometheus::alerts_and_dashboards;
use crate::install;
use crate::shell::{Run, command};

/// All that needs no cluster.
pub(crate) fn files() -> Result<()> {
    super::manifest::check_current()?;
    chart::check()?;
    monitoring::check_alerts()?;
    monitoring::check_dashboards()?;
    let actionlint = install::conda("actionlint", &["actionlint"])?.join("bin/actionlint");
    command(actionlint).current_dir(crate::root()).read().map(drop)
}
