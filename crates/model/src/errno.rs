//! Linux error numbers, which are the same on x86_64 and arm64.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An error, by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Errno(pub u16);

macro_rules! errors {
    ($($name:ident = $number:literal, $text:literal;)*) => {
        impl Errno {
            $(#[doc = $text] pub const $name: Self = Self($number);)*

            /// Its name, and what C libraries and most languages say for it, in lower case.
            pub fn words(self) -> Option<(&'static str, &'static str)> {
                match self.0 {
                    $($number => Some((concat!("E", stringify!($name)), $text)),)*
                    _ => None,
                }
            }
        }
    };
}

errors! {
    PERM = 1, "operation not permitted";
    NOENT = 2, "no such file or directory";
    IO = 5, "input/output error";
    NOEXEC = 8, "exec format error";
    AGAIN = 11, "resource temporarily unavailable";
    ACCES = 13, "permission denied";
    NOTDIR = 20, "not a directory";
    ISDIR = 21, "is a directory";
    NFILE = 23, "too many open files in system";
    MFILE = 24, "too many open files";
    NOSPC = 28, "no space left on device";
    ROFS = 30, "read-only file system";
    NOSYS = 38, "function not implemented";
    ADDRINUSE = 98, "address already in use";
    ADDRNOTAVAIL = 99, "cannot assign requested address";
    NETUNREACH = 101, "network is unreachable";
    TIMEDOUT = 110, "connection timed out";
    CONNREFUSED = 111, "connection refused";
    HOSTUNREACH = 113, "no route to host";
    DQUOT = 122, "disk quota exceeded";
}

impl fmt::Display for Errno {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.words() {
            Some((_, text)) => f.write_str(text),
            None => write!(f, "error {}", self.0),
        }
    }
}
