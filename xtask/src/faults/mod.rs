//! Faults that an agent must live through, on the lab. Each check undoes its fault, however it ends.

mod agent;
mod node;
mod outage;
mod restart;
mod subject;

pub(crate) use self::agent::Agent;
pub(crate) use self::node::{full_disk, noisy_neighbour, stepped_clock};
pub(crate) use self::outage::{api_server_away, silent_outage};
pub(crate) use self::restart::{across_restarts, kill, kills_at_random, reboot};
pub(crate) use self::subject::Subject;
