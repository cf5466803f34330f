//! Building the eBPF probe, and trying it on real kernels.

pub(crate) mod guest;
pub(crate) mod object;
pub(crate) mod tests;
