//! A history read as a pod with runs: who asked each to stop, and how it ended. Stages and rules build on this.

mod container;
mod ending;
mod episode;
mod facts;
mod halt;
mod lookup;
mod oom;
mod pod;
mod probe;
mod read;
mod run;
mod series;
mod settings;
mod state;
mod stop;
mod streak;
mod trigger;
mod usage;
mod waiting;

pub(crate) use ending::FOLLOW_UP;
pub(crate) use episode::{Episode, QUIET, episodes};
pub(crate) use facts::At;
pub(crate) use oom::OomIncident;
pub(crate) use series::PERIOD;
pub(crate) use settings::{LEAST_WAIT, are_many_zombies};
pub(crate) use state::{Halt, Pod, Run, Stall, Stop};
pub(crate) use streak::Streak;
pub(crate) use waiting::Blocked;
