//! eBPF and cgroup files as a source of observations. Internal to podvitals: its API may change in any release.
//!
//! ```no_run
//! # async fn wire(config: podvitals_kernel::Config) -> Result<(), podvitals_kernel::Error> {
//! let source = podvitals_kernel::Source::start(config)?;
//! let health = source.health();
//! let (sender, observations) = tokio::sync::mpsc::channel::<podvitals_model::Observation>(256);
//! source.run(sender).await
//! # }
//! ```

mod alarm;
mod arming;
mod attention;
mod cgroup;
mod checks;
mod clock;
mod collectors;
mod config;
mod container;
mod context;
mod coverage;
mod error;
mod followed;
mod health;
mod names;
mod outbox;
mod record;
mod source;
mod syscalls;
mod system;
mod tracer;
mod tracker;

pub use alarm::Alarm;
pub use attention::{Attention, Interest};
pub use checks::{Check, Outcome, check_node};
pub use clock::Clock;
pub use config::{Config, ProbeMode};
pub use error::{Error, ProbeError};
pub use health::{DropReason, Health, HookStatus, Method};
pub use source::Source;
pub use system::{avoid_huge_pages, keep_heap_small, trim_heap};
