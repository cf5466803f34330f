//! Containers' names, from the links that kubelet makes to their logs just after it starts them.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use podvitals_model::{ContainerId, Name};

const MAX_LINKS: usize = 65_536;

pub(crate) struct Links {
    directory: PathBuf,
    /// The directory's modification time at the last listing.
    listed: Option<SystemTime>,
    /// Whether it had that time at the listing before, too. Until then a link made in the same tick could hide.
    is_settled: bool,
}

impl Links {
    pub(crate) fn new(directory: PathBuf) -> Self {
        Self { directory, listed: None, is_settled: false }
    }

    /// Has the next call list the directory, changed or not.
    pub(crate) fn forget(&mut self) {
        self.is_settled = false;
    }

    /// Every link's container and name, or nothing if the directory is as it was.
    pub(crate) fn if_changed(&mut self) -> impl Iterator<Item = (ContainerId, Name)> + use<> {
        let modified = fs::metadata(&self.directory).and_then(|directory| directory.modified()).ok();
        let is_same = modified == self.listed;
        let entries = if is_same && self.is_settled { None } else { fs::read_dir(&self.directory).ok() };
        (self.listed, self.is_settled) = (modified, is_same);
        entries.into_iter().flatten().flatten().take(MAX_LINKS).filter_map(|link| parse(link.file_name().to_str()?))
    }
}

/// Reads `POD_NAMESPACE_CONTAINER-ID.log`. Kubelet cuts off the end of a name that is too long for a file.
fn parse(link: &str) -> Option<(ContainerId, Name)> {
    let (names, id) = link.strip_suffix(".log")?.rsplit_once('-')?;
    Some((ContainerId::parse(id)?, names.splitn(3, '_').nth(2)?.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quiet_directory_is_not_listed_again() {
        let directory = tempfile::tempdir().unwrap();
        for name in [format!("web-0_shop_log-shipper-{}.log", "a".repeat(64)), "stray.log".into()] {
            fs::write(directory.path().join(name), "").unwrap();
        }
        let mut links = Links::new(directory.path().to_owned());
        let expected = [(ContainerId::from(0xaaaa_aaaa_aaaa_aaaa), Name::new("log-shipper"))];
        assert_eq!(links.if_changed().collect::<Vec<_>>(), expected);
        assert_eq!([links.if_changed().count(), links.if_changed().count()], [1, 0]);
        links.forget();
        assert_eq!(links.if_changed().count(), 1);
    }
}
