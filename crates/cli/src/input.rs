//! The one place where files become text, however an editor or a shell saved them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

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

/// UTF-8 or UTF-16, with or without a byte order mark, to text with Unix line ends.
pub(super) fn decode(bytes: &[u8]) -> Result<String> {
    let (encoding, mark) = match (bytes, Encoding::for_bom(bytes)) {
        ([0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..], _) => {
            bail!("it is compressed: unpack it first")
        }
        ([0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..], _) => bail!("it is UTF-32: save it as UTF-8"),
        (_, Some(marked)) => marked,
        // Recordings and manifests start with an ASCII character.
        ([1..=255, 0, ..], None) => (UTF_16LE, 0),
        ([0, 1..=255, ..], None) => (UTF_16BE, 0),
        _ => (UTF_8, 0),
    };
    // A stray byte is in a comment or at a cut, and the parser names the line if it is anywhere that matters.
    let (text, _) = encoding.decode_without_bom_handling(&bytes[mark..]);
    let text = text.trim_end_matches(['\u{fffd}', '\0', '\u{1a}']);
    ensure!(!text.contains('\0'), "it is not text");
    // Files that were joined end to end bring their marks along.
    Ok(text.replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n"))
}
