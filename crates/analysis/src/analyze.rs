//! What can be asked of one pod's history.

use podvitals_model::{PodHistory, Time, Timeline};

use crate::lifecycle::Pod;
use crate::{compact, derive, render};

/// What can be asked of one pod's history.
pub trait Analyze {
    /// The answer as of `now`.
    fn timeline(&self, now: Time) -> Timeline;

    /// The same without its sentences, which is all that counting needs: every summary, fix, line of evidence, message
    /// and description of a wait is empty, and so is each time series.
    fn outline(&self, now: Time) -> Timeline;

    /// Keeps the history within its bounds, and says whether that changed it. No verdict and no count changes.
    fn compact(&mut self) -> bool;
}

impl Analyze for PodHistory {
    fn timeline(&self, now: Time) -> Timeline {
        let pod = Pod::of(self, now);
        render::timeline(&pod, derive::outline(self, &pod))
    }

    fn outline(&self, now: Time) -> Timeline {
        derive::outline(self, &Pod::of(self, now)).timeline
    }

    fn compact(&mut self) -> bool {
        compact::compact(self)
    }
}
