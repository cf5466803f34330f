//! A pod's observations as one compressed value.
//!
//! Pods of one workload differ in little but times and IDs, so each is compressed against an earlier one, its template.

use podvitals_model::Observation;
use rusqlite::{Connection, OptionalExtension};
use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::get_frame_content_size;

use crate::error::{Error, Result};

/// Higher ones take ten times as long, for a tenth less.
const LEVEL: i32 = 9;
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
        Self { observation: serde_json::from_str(&body).ok(), body, shipped }
    }
}

/// The lines in the pod's pack, if it has one.
pub(crate) fn lines(db: &Connection, pod: i64) -> Result<Vec<Line>> {
    Ok(split(&read(db, pod)?).map(|(mark, body)| Line::new(body.into(), mark == "+")).collect())
}

/// Those of them that this release knows, in order.
pub(crate) fn observations(db: &Connection, pod: i64) -> Result<Vec<Observation>> {
    Ok(split(&read(db, pod)?).filter_map(|(_, body)| serde_json::from_str(body).ok()).collect())
}

fn read(db: &Connection, pod: i64) -> Result<String> {
    let sql = "SELECT templates.body, packs.body FROM pods JOIN packs ON packs.id = pack
               JOIN templates ON templates.id = template WHERE pods.id = ?";
    let bodies: Option<(Vec<u8>, Vec<u8>)> =
        db.prepare_cached(sql)?.query_row([pod], |row| row.try_into()).optional()?;
    let Some((template, body)) = bodies else { return Ok(String::new()) };
    String::from_utf8(decompress(&body, &decompress(&template, &[])?)?).or(Err(Error::Pack))
}

fn split(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split('\n').filter_map(|line| line.split_at_checked(1))
}

pub(crate) fn text<'a>(lines: impl Iterator<Item = &'a Line>) -> String {
    lines.flat_map(|line| [if line.shipped { "+" } else { "-" }, &line.body, "\n"]).collect()
}

pub(crate) fn compress(text: &str, dictionary: &[u8]) -> Result<Vec<u8>> {
    let mut compressor = Compressor::with_dictionary(LEVEL, dictionary)?;
    compressor.include_checksum(true)?;
    Ok(compressor.compress(text.as_bytes())?)
}

pub(crate) fn decompress(frame: &[u8], dictionary: &[u8]) -> Result<Vec<u8>> {
    let size = get_frame_content_size(frame).ok().flatten().filter(|size| *size <= MAX_BYTES as u64);
    Decompressor::with_dictionary(dictionary)?.decompress(frame, size.ok_or(Error::Pack)? as usize).or(Err(Error::Pack))
}
