//! The order in which pods are given up.

/// The column `worth`.
#[derive(Clone, Copy)]
pub(crate) enum Priority {
    Healthy = 0,
    Troubled = 1,
    Unfinished = 2,
    /// Unfinished, and it waits, has an active finding or is in a gap.
    Ongoing = 3,
    /// Unfinished, and cut down to its latest state since it was last indexed.
    Trimmed = 4,
}
