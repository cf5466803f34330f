//! How much a store keeps.

use podvitals_model::Span;

/// How much a store keeps, and how much memory it may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Finished pods are dropped this long after their last change.
    pub age: Span,
    /// The size of the file.
    pub bytes: u64,
    /// The size in memory while the file cannot be written.
    pub fallback_bytes: u64,
    /// The page cache of the connection that writes.
    pub cache_bytes: u64,
    /// Connections that only read. With none, reads and writes take turns.
    pub readers: usize,
}

impl Limits {
    /// The agent's defaults.
    pub const AGENT: Self =
        Self { age: Span::secs(86_400), bytes: 256 << 20, fallback_bytes: 4 << 20, cache_bytes: 256 << 10, readers: 0 };

    /// The hub's defaults.
    pub const HUB: Self = Self {
        age: Span::secs(7 * 86_400),
        bytes: 8 << 30,
        fallback_bytes: 128 << 20,
        // A commit may walk the whole cache, so a larger one is no quicker.
        cache_bytes: 16 << 20,
        // One for each thread that may read, so that no answer waits behind packing or a review.
        readers: 12,
    };
}
