//! All sentences. Nothing here decides anything, and nothing outside formats one.

pub(crate) mod advice;
mod amounts;
pub(crate) mod deletion;
mod explanation;
mod facts;
mod findings {
    mod cpu;
    mod crash;
    mod memory;
    mod node;
    mod past;
    mod probe;
    mod stop;
    mod wait;
}
pub(crate) mod flaw;
pub(crate) mod incident;
mod timeline;
mod wait;

pub(crate) use timeline::timeline;
