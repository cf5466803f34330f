//! All sentences. Nothing here decides anything, and nothing outside formats one.

/// `format!` with room for a line. That one starts empty when its text starts with a value, and grows three times.
macro_rules! line_of {
    ($($arguments:tt)*) => {{
        let mut line = String::with_capacity(96);
        _ = std::fmt::Write::write_fmt(&mut line, format_args!($($arguments)*));
        line
    }};
}

pub(crate) mod advice;
mod amounts;
mod causes {
    pub(super) mod activity;
    mod call;
    mod claim;
    mod config;
    mod failure;
    mod fault;
    mod file;
    mod memory;
    mod network;
    mod past;
    mod patch;
    mod peer;
    mod placement;
    pub(super) mod probe;
    mod process;
    mod program;
    mod stop;
}
pub(crate) mod change;
mod curves;
pub(crate) mod deletion;
mod explanation;
mod facts;
mod findings {
    mod cpu;
    mod crash;
    mod drain;
    mod job;
    mod memory;
    mod node;
    mod past;
    mod probe;
    mod refusal;
    mod rollout;
    mod stop;
    mod wait;
}
pub(crate) mod flaw;
mod happened;
pub(crate) mod incident;
pub(crate) mod injected;
mod lookup;
mod timeline;
mod wait;

pub(crate) use timeline::{add_last_words, timeline};
