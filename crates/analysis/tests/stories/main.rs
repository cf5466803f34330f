//! Constructed histories, for the cases that the lab cannot produce and for the edges of each rule.
//! Real ones are replayed by the scenario tests.

mod advising;
mod ageing;
mod blaming;
mod blind;
mod bounds;
mod clusters;
mod converging;
mod counting;
mod dying;
mod fixes;
mod formats;
mod growing;
mod month;
mod patching;
mod probing;
mod programs;
mod recorder;
mod reference;
mod stopping;
mod story;
mod waiting;
mod workloads;
