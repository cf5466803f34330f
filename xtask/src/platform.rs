//! The platforms that a release is for.

use podvitals_lab::guest::Architecture::{self, Amd64, Arm64};

use crate::toolchain;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Os {
    Linux,
    Mac,
    Windows,
}

#[derive(Clone, Copy)]
pub(crate) struct Platform(pub(crate) Os, pub(crate) Architecture);

impl Platform {
    pub(crate) const HOST: Self = Self(Os::Linux, Amd64);
    pub(crate) const ALL: [Self; 6] = [
        Self::HOST,
        Self(Os::Linux, Arm64),
        Self(Os::Mac, Amd64),
        Self(Os::Mac, Arm64),
        Self(Os::Windows, Amd64),
        Self(Os::Windows, Arm64),
    ];

    pub(crate) fn parse(name: &str) -> Result<Self, String> {
        let known = || format!("expected one of {}", Self::ALL.map(Self::name).join(", "));
        Self::ALL.into_iter().find(|platform| platform.name() == name).ok_or_else(known)
    }

    pub(crate) fn name(self) -> String {
        format!("{}-{}", self.os(), self.1.name())
    }

    /// As Go, and so krew, spells it.
    pub(crate) fn os(self) -> &'static str {
        match self.0 {
            Os::Linux => "linux",
            Os::Mac => "darwin",
            Os::Windows => "windows",
        }
    }

    pub(crate) fn target(self) -> &'static str {
        match self {
            Self(Os::Linux, Amd64) => "x86_64-unknown-linux-gnu",
            Self(Os::Linux, Arm64) => toolchain::ARM64,
            Self(Os::Mac, Amd64) => "x86_64-apple-darwin",
            Self(Os::Mac, Arm64) => "aarch64-apple-darwin",
            Self(Os::Windows, Amd64) => "x86_64-pc-windows-gnullvm",
            Self(Os::Windows, Arm64) => "aarch64-pc-windows-gnullvm",
        }
    }

    /// The name of a program's file.
    pub(crate) fn file(self, program: &str) -> String {
        format!("{program}{}", if self.0 == Os::Windows { ".exe" } else { "" })
    }
}
