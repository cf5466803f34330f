//! What can be asked of one pod's history.

use podvitals_model::{PodHistory, Time, Timeline};

use crate::{compact, derive};

/// What can be asked of one pod's history.
pub trait Analyze {
    /// The answer as of `now`.
    fn timeline(&self, now: Time) -> Timeline;

    /// The same without its sentences, which is all that counting needs: every summary, fix, line of evidence, message
    /// and description of a wait is empty.
    fn outline(&self, now: Time) -> Timeline;

    /// Keeps the history within its bounds, and says whether that changed it. No verdict and no count changes.
    fn compact(&mut self) -> bool;
}

impl Analyze for PodHistory {
    fn timeline(&self, now: Time) -> Timeline {
        derive::timeline(self, now)
    }

    fn outline(&self, now: Time) -> Timeline {
        derive::timeline(self, now)
    }

    fn compact(&mut self) -> bool {
        let Some(cut) = compact::plan(self) else { return false };
        let mut keep = cut.keep.into_iter();
        self.retain(|_| keep.next().unwrap_or(true));
        self.extend(cut.summaries);
        true
    }
}
