//! Building the eBPF programs, and trying them on real kernels.

pub(crate) mod init;
pub(crate) mod object;
pub(crate) mod tests;
