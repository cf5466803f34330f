//! The binary as a person runs it, on the lab's recordings.

#![cfg(test)]

mod answers;
mod causes;
mod developer;
mod doctor;
mod files;
mod gate;
mod large;
#[cfg(unix)]
mod mcp;
mod names;
mod old_pods;
mod peers;
mod plugin;
mod post_mortem;
mod release;
mod report;
mod run;
mod terminal;
