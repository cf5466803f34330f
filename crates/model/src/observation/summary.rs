//! What stands for the facts that compaction has dropped.

use std::collections::BTreeMap;

use crate::{CauseCode, Code, Confidence, Ending, Name, Severity, Time};

facts! {
    /// Runs of one container that are kept only as counts.
    #[derive(schemars::JsonSchema)]
    pub struct Elided {
        /// The container's name.
        pub container: Name,
        /// When the first of them began.
        pub start: Time,
        /// When the run after the last of them began.
        pub end: Time,
        /// How many ended in each way.
        pub endings: BTreeMap<Ending, u32>,
        /// How many of the last of them in a row were short enough for a crash loop, where that was counted.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub short_runs: Option<u32>,
        /// Their findings, as counts.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub findings: Vec<PastFinding>,
    }

    /// The findings that last a while and can come back, as they stood when some of their evidence was dropped.
    pub struct PastFindings {
        /// These rest on facts that only the hub has. They are apart, so that an agent's list does not replace them.
        pub from_hub: bool,
        /// By start.
        pub findings: Vec<PastFinding>,
    }

    /// One finding without its evidence, or several of one kind.
    #[derive(schemars::JsonSchema)]
    pub struct PastFinding {
        /// When it began, or the first of them did.
        pub start: Time,
        /// When it ended, or the last of them did. For one that was active, when it was last seen.
        pub end: Time,
        /// It was not over yet.
        pub active: bool,
        /// What it is about.
        pub code: Code,
        /// Why, if that was known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub cause: Option<CauseCode>,
        /// Its container.
        pub container: Option<Name>,
        /// Its run, unless it is about none or about several.
        pub attempt: Option<u32>,
        /// How much it mattered.
        pub severity: Severity,
        /// How it was reached.
        pub confidence: Confidence,
        /// How many findings it stands for.
        pub count: u32,
    }
}
