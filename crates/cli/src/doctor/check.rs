//! One check, and how it went.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pub(super) checks: Vec<Check>,
}

/// Checks this machine, and loads the eBPF programs for a moment if told to.
pub type NodeChecker = fn(load_ebpf: bool) -> Vec<Check>;

/// One thing that was checked.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub(super) name: String,
    pub(super) outcome: Outcome,
    /// What was found and, unless it passed, what to do.
    pub(super) detail: String,
}

/// How a check went.
#[expect(missing_docs, reason = "the names say it all")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Pass,
    Warn,
    Fail,
}

impl Outcome {
    /// A check that went this way.
    pub fn of(self, name: impl Into<String>, detail: impl Into<String>) -> Check {
        Check { name: name.into(), outcome: self, detail: detail.into() }
    }
}
