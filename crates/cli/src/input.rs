//! The one place where files become text, however an editor or a shell saved them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::UTF_8;

pub(super) const MIB: u64 = 1 << 20;

/// What messages call the file.
pub(super) fn name(path: &Path) -> String {
    if path == "-" { "standard input".to_owned() } else { path.display().to_string() }
}

/// The text of a file of at most `most` bytes, or of standard input for `-`.
pub(super) fn read(path: &Path, most: u64) -> Result<String> {
    let text = || {
        let file: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = Vec::new();
        file.take(most + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= most, "it is larger than {} MiB", most / MIB);
        decode(&bytes)
    };
    text().with_context(|| format!("cannot read {}", name(path)))
}

/// UTF-8, or what its byte order mark says, to text with Unix line ends.
pub(super) fn decode(bytes: &[u8]) -> Result<String> {
    // A stray byte is in a comment or at a cut, and the parser names the line if it is anywhere that matters.
    let (text, ..) = UTF_8.decode(bytes);
    let text = text.trim_end_matches(['\u{fffd}', '\0', '\u{1a}']);
    ensure!(!text.contains('\0'), "it is not text in UTF-8, or in UTF-16 with a byte order mark");
    // Files that were joined end to end bring their marks along.
    Ok(text.replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n"))
}
