//! Real kernels and a real cluster to test on: a one-node [`cluster`], small [`guest`]s, and the tools that download,
//! build and drive them. eBPF is loaded only into their virtual machines.

pub mod cache;
pub mod checkout;
pub mod cluster;
pub mod debian;
pub mod guest;
pub mod helm;
pub mod http;
pub mod image;
pub mod install;
pub mod oci;
pub mod progress;
pub mod qemu;
pub mod registry;
pub mod shell;
