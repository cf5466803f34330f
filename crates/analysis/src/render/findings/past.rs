//! Findings whose evidence was dropped, in words.

use podvitals_model::timeline::Finding;

use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;
use crate::past::Dropped;
use crate::render::amounts::count;
use crate::render::explanation::lasted;
use strum::EnumMessage;

impl Evidence for Dropped {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let meaning = finding.code.get_documentation().unwrap_or_default();
        let meaning = meaning.split(". ").next().unwrap_or(meaning).trim_end_matches('.');
        let place = finding.container.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
        Explanation::new(format!(
            "{}{place}, within {}: {meaning}",
            count(finding.count, "earlier finding"),
            lasted(pod, finding)
        ))
        .note("the evidence was dropped to keep the history small")
        .fix("If it has happened again, see the later finding with this code.")
    }
}
