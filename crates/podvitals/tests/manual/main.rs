//! The manual says what the code does. `INSTA_UPDATE=always` rewrites its generated tables and its examples.

#![cfg(test)]

mod examples;
mod flags;
mod links;
mod metrics;
mod page;
mod vocabulary;
