//! How much harm workloads came to within a window, from their pods' figures alone.

mod ranking;
mod shortfall;
mod tally;

pub use ranking::{Ranking, merge};
pub use tally::{Blame, Tally, Totals};
