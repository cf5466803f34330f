//! Constructed histories, for the cases that the lab cannot produce and for the edges of each rule.
//! Real ones are replayed by the scenario tests.

mod advising;
mod blind;
mod bounds;
mod counting;
mod dying;
mod formats;
mod probing;
mod programs;
mod reference;
mod stopping;
mod story;
mod waiting;
mod workloads;
