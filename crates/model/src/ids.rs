//! What pods and containers are called.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A short string that is cheap to clone.
pub type Name = smol_str::SmolStr;

/// A pod's UID as its cgroup spells it, with dashes. For a static pod that is kubelet's hash, not the mirror pod's UID.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct PodUid(Name);

impl PodUid {
    /// Wraps a UID.
    pub fn new(uid: &str) -> Self {
        Self(uid.into())
    }

    /// The UID as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for PodUid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The first 16 hex digits of a runtime's container ID: enough to be unique within a pod, and for `crictl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "Name", into = "Name")]
pub struct ContainerId(u64);

impl ContainerId {
    /// Reads a bare ID or a status's `containerd://ID`.
    pub fn parse(text: &str) -> Option<Self> {
        let id = text.rsplit_once("://").map_or(text, |(_, id)| id);
        let digits = id.get(..16).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        u64::from_str_radix(digits, 16).ok().map(Self)
    }
}

impl From<u64> for ContainerId {
    fn from(digits: u64) -> Self {
        Self(digits)
    }
}

impl TryFrom<Name> for ContainerId {
    type Error = &'static str;

    fn try_from(text: Name) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("a container ID starts with 16 hex digits")
    }
}

impl From<ContainerId> for Name {
    fn from(id: ContainerId) -> Self {
        smol_str::format_smolstr!("{id}")
    }
}

impl fmt::Display for ContainerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}
