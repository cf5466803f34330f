//! Look-ups about controllers, and about what refuses or holds up their pods.

mod budgets;
mod candidates;
pub(crate) mod object;
mod state;
mod update;

pub use budgets::drain_blocks;
pub use candidates::candidates;
pub use state::{job_limits, last_success, state};
pub use update::update;
