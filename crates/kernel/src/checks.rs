//! Whether a node can be observed, for `doctor`.

use crate::{Config, Source};

/// One finding about the node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// What was looked at, such as `BTF`.
    pub name: String,
    /// How it went.
    pub outcome: Outcome,
    /// What was found and, unless it passed, what to do.
    pub detail: String,
}

/// How a [`Check`] went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// All is well.
    Pass,
    /// The agent runs, and sees less.
    Warn,
    /// The agent sees little or nothing.
    Fail,
}

/// Checks this node. Unless `config` turns the probe off, that loads it for a moment.
pub fn check_node(config: &Config) -> Vec<Check> {
    let (outcome, detail) = match Source::start(config.clone()) {
        Ok(_) => (Outcome::Pass, "readable".into()),
        Err(error) => (Outcome::Fail, error.to_string()),
    };
    vec![Check { name: "cgroups".into(), outcome, detail }]
}
