//! Timestamped facts: all that is stored, shipped and recorded.
//!
//! The JSON form of these types is a stored format. A new field needs a default, and nothing may be renamed.

/// Gives each type what a stored fact needs: an order, for sets, and a JSON form.
macro_rules! facts {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

mod claim;
mod cluster;
mod controller;
mod drain;
mod fact;
mod gap;
mod holder;
mod kernel;
mod lookup;
mod node_fit;
mod peer;
mod recorder;
mod revisions;
mod spec;
mod status;
mod summary;

pub use claim::*;
pub use cluster::*;
pub use controller::*;
pub use drain::*;
pub use fact::*;
pub use gap::*;
pub use holder::*;
pub use kernel::*;
pub use lookup::*;
pub use node_fit::*;
pub use peer::*;
pub use recorder::*;
pub use revisions::*;
pub use spec::*;
pub use status::*;
pub use summary::*;
