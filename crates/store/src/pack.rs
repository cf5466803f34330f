//! A pod's observations as one compressed value.
//!
//! Pods of one workload differ in little but times and IDs, so each is compressed against an earlier one, its template.

use podvitals_model::observation::{Gap, GapReason};
use podvitals_model::{Fact, Observation, PodUid, Time};
use rusqlite::{Connection, OptionalExtension};
use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::get_frame_content_size;

use crate::error::Result;

/// Levels of compression. Those above the second take ten times as long, for a tenth less.
pub(crate) const QUICK: i32 = 3;
pub(crate) const THOROUGH: i32 = 9;
/// These stand for a value and for the pod's UID, and end the lines. JSON never has them unescaped.
const VALUE: &str = "\x01";
const UID: &str = "\x02";
const END: char = '\x03';
/// A longer history stays in rows.
pub(crate) const MAX_BYTES: usize = 16 << 20;

/// One observation, as it came.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Line {
    /// `None` for a kind that a newer release added.
    pub(crate) observation: Option<Observation>,
    pub(crate) body: String,
    /// An agent sent it here.
    pub(crate) shipped: bool,
}

impl Line {
    pub(crate) fn new(body: String, shipped: bool) -> Self {
        Self { observation: Observation::parse(&body), body, shipped }
    }
}

/// The lines in the pod's pack, if it has one.
pub(crate) fn lines(db: &Connection, pod: i64) -> Result<Vec<Line>> {
    Ok(split(&read(db, pod)?).map(|(mark, body)| Line::new(body.into(), mark == "+")).collect())
}

/// Those of them that this release knows, in order.
pub(crate) fn observations(db: &Connection, pod: i64) -> Result<Vec<Observation>> {
    Ok(split(&read(db, pod)?).filter_map(|(_, body)| Observation::parse(body)).collect())
}

/// A damaged pack costs its own pod alone, which gets a gap in its place.
fn read(db: &Connection, pod: i64) -> Result<String> {
    let sql = "SELECT uid, updated, templates.body, packs.body FROM pods JOIN packs ON packs.id = pack
               JOIN templates ON templates.id = template WHERE pods.id = ?";
    let stored: Option<(String, i64, Vec<u8>, Vec<u8>)> =
        db.prepare_cached(sql)?.query_row([pod], |row| row.try_into()).optional()?;
    let Some((uid, updated, template, body)) = stored else { return Ok(String::new()) };
    if let Some(text) = decode(&uid, &template, &body) {
        return Ok(text);
    }
    tracing::error!(uid, "a pod's history in the store is damaged, and is lost");
    let end = Time::from_nanos(updated);
    let gap = Fact::Gap(Gap::new(Time::default(), Some(end), GapReason::RecordsLost));
    Ok(format!("-{}", serde_json::to_string(&Observation::of_pod(end, PodUid::new(&uid), gap))?))
}

/// The inverse of [`text`] and [`compress`].
fn decode(uid: &str, template: &[u8], body: &[u8]) -> Option<String> {
    let text = String::from_utf8(decompress(body, &decompress(template, &[])?)?).ok()?;
    let (lines, values) = text.split_once(END)?;
    let whole: String = lines.split(VALUE).zip(values.split(' ')).flat_map(<[&str; 2]>::from).collect();
    Some(whole.replace(UID, uid))
}

fn split(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split('\n').filter_map(|line| line.split_at_checked(1))
}

/// A line for each: `+` if an agent sent it and else `-`, and then its JSON.
///
/// Times and container IDs are moved to the end. What is left is then much like the template, which saves a fifth.
pub(crate) fn text<'a>(uid: &str, lines: impl Iterator<Item = &'a Line>) -> String {
    let is_value = |text: &str| {
        (16..=30).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit() || b"-:.TZ".contains(&byte))
    };
    let (mut text, mut values) = (String::new(), String::from(END));
    for line in lines {
        text.push(if line.shipped { '+' } else { '-' });
        for piece in line.body.split('"') {
            if is_value(piece) {
                values.extend([piece, " "]);
                text.push_str(VALUE);
            } else {
                text.push_str(if piece == uid { UID } else { piece });
            }
            text.push('"');
        }
        text.pop();
        text.push('\n');
    }
    text + &values
}

pub(crate) fn compress(text: &str, dictionary: &[u8], level: i32) -> Result<Vec<u8>> {
    let mut compressor = Compressor::with_dictionary(level, dictionary)?;
    compressor.include_checksum(true)?;
    Ok(compressor.compress(text.as_bytes())?)
}

/// `None` if the frame is damaged.
pub(crate) fn decompress(frame: &[u8], dictionary: &[u8]) -> Option<Vec<u8>> {
    let size = get_frame_content_size(frame).ok()?.filter(|size| *size <= MAX_BYTES as u64)?;
    Decompressor::with_dictionary(dictionary).ok()?.decompress(frame, size as usize).ok()
}
