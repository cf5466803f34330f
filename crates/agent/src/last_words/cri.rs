//! The CRI log format: records of `TIME STREAM TAG TEXT`, where the tag `P` marks a part of a line and `F` its end.

use podvitals_model::Time;

/// A line that starts this soon after a cut may be the rest of one whose record was cut.
const RECORD_BYTES: usize = 17 * 1024;

#[derive(Default)]
struct Stream {
    line: Vec<u8>,
    /// The line's start may be missing, and with it the key that would give a secret away.
    is_headless: bool,
    is_seen: bool,
}

impl Stream {
    fn end_line(&mut self, text: &mut String) {
        let line = std::mem::take(&mut self.line);
        text.push_str(&if std::mem::take(&mut self.is_headless) {
            "…".into()
        } else {
            String::from_utf8_lossy(&line)
        });
        text.push('\n');
    }
}

/// What both streams wrote, and when they last did. `None` if the log is in another format.
pub(super) fn decode(log: &[u8], is_cut: bool) -> Option<(String, Option<Time>)> {
    let (mut text, mut last, mut offset) = (String::new(), None, 0);
    let mut streams = [Stream::default(), Stream::default()];
    for (number, record) in log.split(|byte| *byte == b'\n').enumerate() {
        let is_near_cut = is_cut && offset < RECORD_BYTES;
        offset += record.len() + 1;
        let mut fields = record.splitn(4, |byte| *byte == b' ');
        let (Some(time), Some(name), Some(tag)) = (fields.next(), fields.next(), fields.next()) else { continue };
        let index = [b"stdout", b"stderr"].iter().position(|known| *known == name);
        let Some(index) = index.filter(|_| number > 0 || !is_cut) else { continue };
        let stream = &mut streams[index];
        stream.is_headless |= is_near_cut && !stream.is_seen;
        stream.is_seen = true;
        stream.line.extend(fields.next().unwrap_or_default());
        if !tag.starts_with(b"P") {
            stream.end_line(&mut text);
        }
        last = Some(time);
    }
    streams.iter_mut().filter(|stream| !stream.line.is_empty()).for_each(|stream| stream.end_line(&mut text));
    let written = last.and_then(|time| str::from_utf8(time).ok()?.parse().ok());
    (last.is_some() || log.is_empty()).then_some((text, written))
}
