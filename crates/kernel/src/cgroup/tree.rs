//! The node's cgroup tree, as it is mounted here.

use std::fs;
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::{Cgroup, Version};
use super::layout::{self, Owner};
use crate::Error;

/// Deep enough for a node that is itself a container in a user's session.
const MAX_DEPTH: usize = 10;
const MAX_VISITS: usize = 20_000;

pub(crate) struct Tree {
    root: Arc<Path>,
    version: Version,
    /// Where the mount is in the whole hierarchy. That is the top, unless the node is itself a container.
    prefix: String,
}

/// A container's cgroup.
pub(crate) struct Located {
    pub(crate) id: u64,
    pub(crate) owner: Owner,
    pub(crate) cgroup: Cgroup,
}

impl Tree {
    pub(crate) fn open(root: &Path) -> Result<Self, Error> {
        let version = if root.join("cgroup.controllers").exists() {
            Version::V2
        } else if root.join("memory/memory.stat").exists() {
            Version::V1
        } else {
            return Err(Error::NoCgroups(root.to_owned()));
        };
        Ok(Self { root: root.into(), version, prefix: String::new() })
    }

    pub(crate) fn version(&self) -> Version {
        self.version
    }

    /// Every container that there is now.
    pub(crate) fn scan(&self) -> Vec<Located> {
        let (top, mut found, mut pending) = (self.top(), Vec::new(), vec![String::new()]);
        for _ in 0..MAX_VISITS {
            let Some(parent) = pending.pop() else { break };
            for entry in fs::read_dir(top.join(&parent)).into_iter().flatten().flatten() {
                if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    continue;
                }
                let path = format!("{parent}{}", entry.file_name().to_string_lossy());
                match self.located(entry.ino(), &path) {
                    Some(container) => found.push(container),
                    None if path.split('/').count() < MAX_DEPTH => pending.push(path + "/"),
                    None => {}
                }
            }
        }
        found
    }

    /// The container at `path` from the hierarchy's true root, if it is one and is this node's. It may be gone already.
    pub(crate) fn locate(&mut self, id: u64, path: &str) -> Option<Located> {
        let top = self.top();
        let mut splits = path.match_indices('/').map(|(slash, _)| (&path[..slash], &path[slash + 1..]));
        let has_parent = |own: &str| top.join(own).parent().is_some_and(Path::exists);
        if let Some((prefix, _)) = splits.find(|(_, own)| layout::owner(own).is_some() && has_parent(own)) {
            prefix.clone_into(&mut self.prefix);
        }
        let own = path.strip_prefix(&self.prefix)?.strip_prefix('/')?;
        // A pod's cgroup goes with the pod. The one above it stays, and is not here if the pod is a sibling node's.
        top.join(own).ancestors().nth(2).filter(|above| above.exists())?;
        self.located(id, own)
    }

    fn located(&self, id: u64, path: &str) -> Option<Located> {
        Some(Located { id, owner: layout::owner(path)?, cgroup: Cgroup::new(self.root.clone(), self.version, path) })
    }

    /// The hierarchy that containers are known by.
    fn top(&self) -> PathBuf {
        Cgroup::new(self.root.clone(), self.version, "").directory("memory")
    }
}

/// A stand-in for a cgroup v2 mount, and the directory of its one container.
#[cfg(test)]
pub(crate) fn mount_with_a_container() -> (tempfile::TempDir, PathBuf) {
    let mount = tempfile::tempdir().unwrap();
    let directory = mount.path().join(format!("kubepods/pod{}/{}", "1".repeat(32), "c".repeat(64)));
    fs::create_dir_all(&directory).unwrap();
    fs::write(mount.path().join("cgroup.controllers"), "").unwrap();
    (mount, directory)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_in_a_container_finds_its_own_pods_and_not_its_siblings() {
        let mount = tempfile::tempdir().unwrap();
        let container = |pod: &str| format!("kubelet/kubepods/pod{}/{}", pod.repeat(32), "c".repeat(64));
        fs::write(mount.path().join("cgroup.controllers"), "").unwrap();
        fs::create_dir_all(mount.path().join(container("1")).join("nested")).unwrap();

        let mut tree = Tree::open(mount.path()).unwrap();
        assert_eq!(tree.scan().len(), 1);
        assert!(tree.locate(2, &format!("/docker/sibling/{}", container("2"))).is_none(), "before its own first");
        assert!(tree.locate(1, &format!("/docker/own/{}", container("1"))).unwrap().cgroup.exists());
        assert!(tree.locate(2, &format!("/docker/sibling/{}", container("2"))).is_none());
        assert!(tree.locate(3, &format!("/docker/own/{}", container("3"))).is_some(), "a pod that is gone already");
    }

    #[test]
    fn on_a_plain_node_the_first_container_may_be_gone_with_its_pod() {
        let (mount, _) = mount_with_a_container();
        let path = format!("/kubepods/pod{}/{}", "2".repeat(32), "d".repeat(64));
        assert!(Tree::open(mount.path()).unwrap().locate(1, &path).is_some());
    }

    #[test]
    fn an_empty_mount_is_refused() {
        assert!(matches!(Tree::open(tempfile::tempdir().unwrap().path()), Err(Error::NoCgroups(_))));
    }
}
