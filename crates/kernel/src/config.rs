//! What the source is told.

use std::path::PathBuf;

use podvitals_model::CommandKey;

/// Where the node's files are mounted, and how much to observe.
#[derive(Clone)]
pub struct Config {
    /// The node's `/sys/fs/cgroup`.
    pub cgroup_root: PathBuf,
    /// The node's `/var/log/containers`. Only the names of its links are read.
    pub container_logs: PathBuf,
    /// The key of every command digest.
    pub command_key: CommandKey,
    /// Whether an exec is reported with its arguments.
    pub capture_args: bool,
    /// Whether to load the probe.
    pub probe: ProbeMode,
}

/// How much of the probe to use. What it does not cover is read from cgroup files, as far as they tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum ProbeMode {
    /// Whatever loads, if anything.
    #[default]
    Auto,
    /// Whatever loads, and it is an error if nothing does.
    Required,
    /// Tracepoints only, as on a kernel that lacks fentry.
    NoFentry,
    /// Cgroup files only.
    Off,
}
