//! Flags that the hub shares with the commands that serve it.

use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

/// Where the hub keeps its store and its key.
#[derive(clap::Args)]
pub(crate) struct Directories {
    /// Where the store is kept
    #[arg(long, default_value = "/var/lib/podvitals", value_name = "DIR")]
    state_dir: PathBuf,
    /// Where the store is kept if --state-dir is /dev/null, which the chart mounts when there is no volume
    #[arg(long, default_value = "/var/cache/podvitals", value_name = "DIR")]
    fallback_dir: PathBuf,
}

impl Directories {
    /// Whether the hub's claim is bound to the chart's placeholder.
    pub(crate) fn has_no_volume(&self) -> bool {
        fs::metadata(&self.state_dir).is_ok_and(|mounted| mounted.file_type().is_char_device())
    }

    pub(crate) fn chosen(&self) -> &Path {
        if self.has_no_volume() { &self.fallback_dir } else { &self.state_dir }
    }
}

/// The name goes into a request's path.
pub(crate) fn object_name(text: &str) -> Result<String, &'static str> {
    podvitals_cluster::is_name(text).then(|| text.into()).ok_or("expected the name of a Kubernetes object")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_placeholder_sends_the_store_elsewhere() {
        for (state_dir, chosen) in [("/dev/null", "fallback"), ("/", "/"), ("/not/made/yet", "/not/made/yet")] {
            let directories = Directories { state_dir: state_dir.into(), fallback_dir: "fallback".into() };
            assert_eq!(directories.chosen(), Path::new(chosen));
        }
    }
}
