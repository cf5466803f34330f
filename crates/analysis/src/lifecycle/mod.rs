//! A history read as a pod with runs: who asked each to stop, and how it ended. Stages and rules build on this.

mod container;
mod ending;
mod facts;
mod halt;
mod oom;
mod pod;
mod run;
mod stop;
mod trigger;
mod usage;
mod waiting;

pub(crate) use ending::FOLLOW_UP;
pub(crate) use facts::At;
pub(crate) use halt::Halt;
pub(crate) use oom::OomIncident;
pub(crate) use pod::Pod;
pub(crate) use run::Run;
pub(crate) use stop::Stop;
