//! The few figures of one pod that a report needs, so that it can be made without reading any history.
//!
//! They do not depend on the time of asking. Their JSON form is in the store's index, twice, hence the short names.
//! Times are milliseconds from `origin`, on the hub's clock.

mod derive;
mod downtime;

use serde::{Deserialize, Serialize};

use crate::{CauseCode, Code, Span, Time};

/// How one pod fared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Figures {
    /// When it was first seen, in milliseconds since 1970.
    #[serde(rename = "t")]
    origin: i64,
    /// A hash of its revision, or 0.
    #[serde(rename = "r")]
    pub revision: u32,
    /// It runs to completion, so nobody waits for it to be ready.
    #[serde(rename = "b", skip_serializing_if = "std::ops::Not::not")]
    pub is_batch: bool,
    /// It is a controller, and stands for the pods that it could not create.
    #[serde(rename = "n", skip_serializing_if = "std::ops::Not::not")]
    pub is_refusal: bool,
    #[serde(rename = "s")]
    states: Vec<(State, i64)>,
    #[serde(rename = "k", skip_serializing_if = "Vec::is_empty")]
    forced_stops: Vec<(i64, i64, u32)>,
    #[serde(rename = "f", skip_serializing_if = "Vec::is_empty")]
    troubles: Vec<StoredTrouble>,
}

/// Where a pod stands, as far as harm goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    /// It has not been ready yet.
    #[serde(rename = "s")]
    Starting,
    /// The same, with a finding.
    #[serde(rename = "S")]
    StartingBadly,
    /// It is ready.
    #[serde(rename = "r")]
    Ready,
    /// It has been ready, and is not for this many thousandths of the time. Under [`State::WHOLE`], that is an estimate.
    #[serde(rename = "d")]
    Down(u16),
    /// It is being deleted or evicted.
    #[serde(rename = "t")]
    Stopping,
    /// The same, with a finding or a SIGKILL.
    #[serde(rename = "T")]
    StoppingBadly,
    /// It is over, or not there yet.
    #[serde(rename = "g")]
    Gone,
}

impl State {
    /// All of the time, in thousandths.
    pub const WHOLE: u16 = 1000;
}

/// What a finding means for its pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effect {
    /// A container died, or the pod did.
    #[serde(rename = "d")]
    Death,
    /// Anything else above `info`.
    #[serde(rename = "t")]
    Trouble,
    /// It is only `info`, but says why a start was slow.
    #[serde(rename = "i")]
    Delay,
}

/// A finding, or several that are kept as a count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trouble {
    /// Its code and its cause's.
    pub kind: (Code, Option<CauseCode>),
    /// What each meant.
    pub effect: Effect,
    /// When the first began.
    pub start: Time,
    /// When the last ended; [`Time::MAX`] while it is active.
    pub end: Time,
    /// How many.
    pub count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct StoredTrouble(Code, Option<CauseCode>, Effect, i64, Option<i64>, u32);

impl Figures {
    /// Reads their JSON form. Not generic, so that the parser is built with this crate's optimizations.
    pub fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }

    /// When the pod was first seen.
    pub fn origin(&self) -> Time {
        self.time(0)
    }

    /// Each state with its start and its end, in order. The last ends at [`Time::MAX`].
    pub fn states(&self) -> impl Iterator<Item = (State, Time, Time)> {
        let ends = self.states.iter().skip(1).map(|(_, start)| self.time(*start)).chain([Time::MAX]);
        self.states.iter().zip(ends).map(|((state, start), end)| (*state, self.time(*start), end))
    }

    /// How many stops ended in SIGKILL, between which two times.
    pub fn forced_stops(&self) -> impl Iterator<Item = (u32, (Time, Time))> {
        self.forced_stops.iter().map(|&(first, last, count)| (count, (self.time(first), self.time(last))))
    }

    /// The findings that can explain its harm.
    pub fn troubles(&self) -> impl Iterator<Item = Trouble> {
        self.troubles.iter().map(|&StoredTrouble(code, cause, effect, start, end, count)| Trouble {
            kind: (code, cause),
            effect,
            start: self.time(start),
            end: end.map_or(Time::MAX, |end| self.time(end)),
            count,
        })
    }

    fn time(&self, offset: i64) -> Time {
        Time::default() + Span::millis(self.origin.saturating_add(offset))
    }
}
