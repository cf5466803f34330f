//! The small files that are kept beside a store.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// Writes a file that only its owner can read. A crash leaves the old contents or the new.
pub fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let (draft, mut options) = (path.with_extension("new"), File::options());
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create(true).truncate(true).open(&draft)?;
    file.write_all(contents)?;
    file.sync_all()?;
    fs::rename(draft, path)
}
