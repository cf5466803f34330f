//! Containers' names, from the links that kubelet makes to their logs just after it starts them.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::time::SystemTime;

use podvitals_model::{ContainerId, Name};

const MAX_LINKS: usize = 65_536;

pub(crate) struct Links {
    directory: PathBuf,
    /// The directory's modification time at the last listing.
    listed: Option<SystemTime>,
    /// Whether it had that time at the listing before, too. Until then a link made in the same tick could hide.
    is_settled: bool,
    /// A listing can wait for the disk, so it has a thread of its own. There is one at a time.
    listing: Option<JoinHandle<Vec<(ContainerId, Name)>>>,
}

impl Links {
    pub(crate) fn new(directory: PathBuf) -> Self {
        Self { directory, listed: None, is_settled: false, listing: None }
    }

    /// Has the next call list the directory, changed or not.
    pub(crate) fn forget(&mut self) {
        self.is_settled = false;
    }

    /// Every link's container and name, waiting for them.
    pub(crate) fn list(&self) -> Vec<(ContainerId, Name)> {
        list(&self.directory)
    }

    pub(crate) fn is_listing(&self) -> bool {
        self.listing.is_some()
    }

    /// Returns the listing that has come since the last call, if any, and begins another if the directory has changed.
    pub(crate) fn poll(&mut self) -> Vec<(ContainerId, Name)> {
        if self.is_listing() {
            let finished = self.listing.take_if(|listing| listing.is_finished());
            return finished.and_then(|listing| listing.join().ok()).unwrap_or_default();
        }
        let modified = fs::metadata(&self.directory).and_then(|directory| directory.modified()).ok();
        let is_same = modified == self.listed;
        if !is_same || !self.is_settled {
            let directory = self.directory.clone();
            self.listing = thread::Builder::new().name("links".into()).spawn(move || list(&directory)).ok();
            (self.listed, self.is_settled) = (modified, is_same && self.is_listing());
        }
        Vec::new()
    }
}

fn list(directory: &Path) -> Vec<(ContainerId, Name)> {
    let links = fs::read_dir(directory).into_iter().flatten().flatten().take(MAX_LINKS);
    links.filter_map(|link| parse(link.file_name().to_str()?)).collect()
}

/// Reads `POD_NAMESPACE_CONTAINER-ID.log`. Kubelet cuts off the end of a name that is too long for a file.
fn parse(link: &str) -> Option<(ContainerId, Name)> {
    let (names, id) = link.strip_suffix(".log")?.rsplit_once('-')?;
    Some((ContainerId::parse(id)?, names.splitn(3, '_').nth(2)?.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(links: &mut Links) -> Vec<(ContainerId, Name)> {
        let mut found = links.poll();
        while links.is_listing() {
            found = links.poll();
        }
        found
    }

    #[test]
    fn a_quiet_directory_is_not_listed_again() {
        let directory = tempfile::tempdir().unwrap();
        for name in [format!("web-0_shop_log-shipper-{}.log", "a".repeat(64)), "stray.log".into()] {
            fs::write(directory.path().join(name), "").unwrap();
        }
        let mut links = Links::new(directory.path().to_owned());
        let expected = [(ContainerId::from(0xaaaa_aaaa_aaaa_aaaa), Name::new("log-shipper"))];
        assert_eq!(next(&mut links), expected);
        assert_eq!([next(&mut links).len(), next(&mut links).len()], [1, 0]);
        links.forget();
        assert_eq!(next(&mut links).len(), 1);
    }
}
