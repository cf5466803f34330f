//! The binary as a person runs it, on the lab's recordings.

mod answers;
mod causes;
mod developer;
mod files;
mod large;
mod old_pods;
mod plugin;
mod run;
mod terminal;
