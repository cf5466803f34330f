//! The stretch of time that advice is read from. A pod's earlier weeks neither hide its trouble nor keep it alive.

use podvitals_model::timeline::Finding;
use podvitals_model::{Span, Time};

/// How far back a window reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Length {
    /// For a rate, so that what has just begun shows.
    Hour,
    /// For a rate, over one round of daily load.
    Day,
    /// For kills and peaks, which may come with one round of weekly load.
    Week,
}

#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub length: Length,
    /// Now, or the end of the last run if none is going on: a CronJob is judged by its latest runs, however old.
    pub end: Time,
    /// How long ago that was.
    pub idle: Span,
}

impl Length {
    pub(crate) fn span(self) -> Span {
        Span::secs(match self {
            Self::Hour => 3600,
            Self::Day => 86_400,
            Self::Week => 7 * 86_400,
        })
    }
}

impl Window {
    pub(super) fn start(self) -> Time {
        self.end - self.length.span()
    }

    pub(super) fn holds(self, finding: &Finding) -> bool {
        finding.lasted_until() >= self.start()
    }
}
