//! Constructed histories, for the cases that the lab cannot produce and for the edges of each rule.
//! Real ones are replayed by the scenario tests.

#![cfg(test)]

mod activity;
mod advising;
mod ageing;
mod blaming;
mod blind;
mod bounds;
mod changes;
mod clock;
mod clusters;
mod controllers;
mod converging;
mod counting;
mod dying;
mod fixes;
mod formats;
mod growing;
mod harming;
mod month;
mod patching;
mod peers;
mod probe_causes;
mod probing;
mod programs;
mod recorder;
mod stop_causes;
mod stopping;
mod story;
mod waiting;
mod workloads;
