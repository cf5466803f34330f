//! Reads the end of a run's log from kubelet's directory of pod logs.

mod cri;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use podvitals_model::PodUid;
use podvitals_model::observation::{LastWords, PodSpec, WordsSource};

/// The most that is read of a log. A runtime writes up to 16 KiB in one record.
const TAIL_BYTES: u64 = 64 * 1024;
/// Kubelet keeps five files for each of two runs, unless told otherwise.
const MAX_FILES: usize = 256;
const OFF: [&str; 10] = ["false", "f", "off", "no", "n", "0", "disable", "disabled", "none", "never"];

/// Where containers' logs are, and whether to read them.
#[derive(Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct Logs {
    /// Where the node's /var/log/pods is mounted. The end of a log is read when its run is in trouble
    #[arg(long, default_value = "/var/log/pods", value_name = "DIR")]
    pod_logs: PathBuf,
    /// Keep no log lines and no termination messages
    #[arg(long)]
    no_last_words: bool,
}

impl Logs {
    /// Reads the logs in this directory.
    #[cfg(any(test, feature = "testing"))]
    pub(super) fn at(directory: impl Into<PathBuf>) -> Self {
        Self { pod_logs: directory.into(), no_last_words: false }
    }

    /// Whether this pod's last words may be kept, from either source.
    pub(super) fn allows(&self, spec: &PodSpec) -> bool {
        let is_off = |value: &str| OFF.iter().any(|off| off.eq_ignore_ascii_case(value.trim()));
        !self.no_last_words && !spec.settings.get("last-words").is_some_and(|value| is_off(value))
    }

    /// The end of the log of the container's run with this restart count, if it is allowed and can be read.
    pub(super) fn read(&self, uid: &PodUid, spec: &PodSpec, container: &str, attempt: u32) -> Option<LastWords> {
        let is_name = |name: &str| !matches!(name, "" | ".") && !name.contains('/') && !name.contains("..");
        if !self.allows(spec) || ![&spec.namespace, &spec.name, uid.as_str(), container].into_iter().all(is_name) {
            return None;
        }
        let directory = self.pod_logs.join(format!("{}_{}_{uid}", spec.namespace, spec.name)).join(container);
        let tail = read_with_rotated(&directory, &format!("{attempt}.log"))
            .inspect_err(|error| tracing::debug!(%error, directory = %directory.display(), "cannot read a log"))
            .ok()?;
        let (text, written) = cri::decode(&tail.bytes, tail.is_cut)?;
        Some(LastWords::new(WordsSource::Log, &text, written))
    }
}

#[derive(Default)]
struct Tail {
    bytes: Vec<u8>,
    /// More came before.
    is_cut: bool,
}

/// Just after a rotation the log is short or missing, and the rest is in `NAME.YYYYMMDD-HHMMSS`.
fn read_with_rotated(directory: &Path, name: &str) -> io::Result<Tail> {
    let current = read_tail(&directory.join(name), TAIL_BYTES);
    if current.as_ref().map_or_else(|error| error.kind() != io::ErrorKind::NotFound, |tail| tail.is_cut) {
        return current;
    }
    let is_rotated = |file: &String| {
        let stamp = file.strip_prefix(name).and_then(|rest| rest.strip_prefix('.'));
        stamp.is_some_and(|stamp| stamp.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-'))
    };
    let files = fs::read_dir(directory)?.take(MAX_FILES).filter_map(|file| file.ok()?.file_name().into_string().ok());
    let Some(rotated) = files.filter(is_rotated).max() else { return current };
    let current = current.unwrap_or_default().bytes;
    let mut tail = read_tail(&directory.join(rotated), TAIL_BYTES - current.len() as u64)?;
    tail.bytes.extend(current);
    Ok(tail)
}

fn read_tail(path: &Path, most: u64) -> io::Result<Tail> {
    // A link could lead to another pod's log, and opening a pipe would block.
    let mut file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let start = file.seek(SeekFrom::Start(metadata.len().saturating_sub(most)))?;
    let mut bytes = Vec::new();
    file.take(most).read_to_end(&mut bytes)?;
    Ok(Tail { bytes, is_cut: start > 0 })
}
