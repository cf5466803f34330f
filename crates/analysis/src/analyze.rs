//! What can be asked of one pod's history.

use podvitals_model::observation::Inquiry;
use podvitals_model::{PodHistory, Time, Timeline};

use crate::lifecycle::Pod;
use crate::{clock, compact, derive, reduce, render};

/// What can be asked of one pod's history.
pub trait Analyze {
    /// The answer as of `now`. It holds no text from any container's last words.
    fn timeline(&self, now: Time) -> Timeline;

    /// The same with each finding's `last_words`, for a caller who may read the pod's log.
    fn timeline_with_last_words(&self, now: Time) -> Timeline;

    /// The same without its sentences, which is all that counting needs: every summary, fix, line of evidence, message
    /// and description of a wait is empty, and so is each time series.
    fn outline(&self, now: Time) -> Timeline;

    /// The outline, and what its findings want the hub to look up.
    fn outline_with_inquiries(&self, now: Time) -> (Timeline, Vec<Inquiry>);

    /// Keeps the history within its bounds, and says whether that changed it. No verdict and no count changes.
    fn compact(&mut self) -> bool;

    /// Of a pod that has ended with no finding, keeps only what rollouts, advice and reports need.
    fn reduce(&mut self, now: Time);

    /// Notes the era of each new fact of the hub's, which can only be told while it is new. Says whether there was one.
    fn note_eras(&mut self, now: Time) -> bool;
}

impl Analyze for PodHistory {
    fn timeline(&self, now: Time) -> Timeline {
        Pod::read(self, now, |pod| render::timeline(pod, derive::outline(self, pod)))
    }

    fn timeline_with_last_words(&self, now: Time) -> Timeline {
        Pod::read(self, now, |pod| {
            let mut timeline = render::timeline(pod, derive::outline(self, pod));
            render::add_last_words(pod, &mut timeline);
            timeline
        })
    }

    fn outline(&self, now: Time) -> Timeline {
        Pod::read(self, now, |pod| derive::outline(self, pod).timeline)
    }

    fn outline_with_inquiries(&self, now: Time) -> (Timeline, Vec<Inquiry>) {
        Pod::read(self, now, |pod| {
            let derive::Outline { timeline, evidence, .. } = derive::outline(self, pod);
            (timeline, evidence.into_iter().flat_map(|grounds| grounds.inquiries).collect())
        })
    }

    fn compact(&mut self) -> bool {
        compact::compact(self)
    }

    fn reduce(&mut self, now: Time) {
        reduce::reduce(self, now);
    }

    fn note_eras(&mut self, now: Time) -> bool {
        clock::note_eras(self, now)
    }
}
