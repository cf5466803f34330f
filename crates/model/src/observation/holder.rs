//! A pod that has what another waits for.

use super::spec::Workload;
use crate::Name;

facts! {
    /// A pod of the same namespace that has what this one waits for.
    pub struct Holder {
        /// Its name.
        pub name: Name,
        /// What it is one of.
        pub workload: Workload,
        /// The hash of its template.
        pub revision: Option<Name>,
        /// Its node.
        pub node: Name,
        /// It is being deleted, and will let go by itself.
        pub is_terminating: bool,
    }
}
