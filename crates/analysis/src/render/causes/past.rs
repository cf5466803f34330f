//! Causes whose evidence was dropped, in words.

use podvitals_model::timeline::Finding;
use strum::EnumMessage;

use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;
use crate::past::DroppedCause;

impl Evidence for DroppedCause {
    fn explain(&self, _: &Pod, _: &Finding) -> Explanation {
        let mut meaning = self.0.get_documentation().unwrap_or_default().trim_end_matches('.').to_string();
        if !meaning.starts_with("DNS") {
            meaning.get_mut(..1).into_iter().for_each(str::make_ascii_lowercase);
        }
        Explanation::new(meaning)
    }
}
