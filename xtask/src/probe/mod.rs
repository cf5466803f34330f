//! Building the eBPF probe, and trying it on real kernels.

mod guest;
pub(crate) mod object;
pub(crate) mod tests;
