//! A pod's observations as one compressed value.
//!
//! Pods of one workload differ in little but times and IDs, so each is compressed against an earlier one, its template.

mod text;

use std::cell::RefCell;

use podvitals_model::observation::{Gap, GapReason};
use podvitals_model::{Fact, Observation, PodUid, Time};
use rusqlite::{Connection, OptionalExtension};
use zstd::bulk::Compressor;
use zstd::zstd_safe::{DCtx, get_frame_content_size};

use crate::error::Result;
pub(crate) use text::encode;

/// From 9 on, compression takes five times as long and saves nothing more.
const LEVEL: i32 = 7;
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

/// A pod's pack, decoded. It is empty if the pod has none.
#[derive(Default)]
pub(crate) struct Contents {
    text: String,
    /// Then it has only a gap, in place of what was lost.
    pub(crate) is_damaged: bool,
}

impl Contents {
    /// A damaged pack costs its own pod alone.
    pub(crate) fn read(db: &Connection, pod: i64) -> Result<Self> {
        let sql = "SELECT uid, updated, templates.body, packs.body FROM pods JOIN packs ON packs.id = pack
                   JOIN templates ON templates.id = template WHERE pods.id = ?";
        let stored: Option<(String, i64, Vec<u8>, Vec<u8>)> =
            db.prepare_cached(sql)?.query_row([pod], |row| row.try_into()).optional()?;
        let Some((uid, updated, template, body)) = stored else { return Ok(Self::default()) };
        let text = decompress(&template, &[]).and_then(|dictionary| decompress(&body, &dictionary));
        if let Some(text) = text.and_then(|text| text::decode(&uid, str::from_utf8(&text).ok()?)) {
            return Ok(Self { text, is_damaged: false });
        }
        tracing::error!(uid, "a pod's history in the store is damaged, and is lost");
        let end = Time::from_nanos(updated);
        let gap = Fact::Gap(Gap::new(Time::default(), Some(end), GapReason::RecordsLost));
        let gap = serde_json::to_string(&Observation::of_pod(end, PodUid::new(&uid), gap))?;
        Ok(Self { text: format!("-{gap}"), is_damaged: true })
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = Line> {
        self.split().map(|(mark, body)| Line::new(body.into(), mark == "+"))
    }

    /// Those of its lines that this release knows, in order.
    pub(crate) fn observations(&self) -> impl Iterator<Item = Observation> {
        self.split().filter_map(|(_, body)| Observation::parse(body))
    }

    fn split(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.split('\n').filter_map(|line| line.split_at_checked(1))
    }
}

pub(crate) fn compress(text: &str, dictionary: &[u8]) -> Result<Vec<u8>> {
    let mut compressor = Compressor::with_dictionary(LEVEL, dictionary)?;
    compressor.include_checksum(true)?;
    Ok(compressor.compress(text.as_bytes())?)
}

/// `None` if the frame is damaged.
pub(crate) fn decompress(frame: &[u8], dictionary: &[u8]) -> Option<Vec<u8>> {
    thread_local! {
        // A new one asks the processor for its features, which in a virtual machine takes longer than a pack does.
        static CONTEXT: RefCell<DCtx<'static>> = RefCell::default();
    }
    let size = get_frame_content_size(frame).ok()?.filter(|size| *size <= MAX_BYTES as u64)?;
    let mut bytes = Vec::with_capacity(size as usize);
    CONTEXT.with_borrow_mut(|context| context.decompress_using_dict(&mut bytes, frame, dictionary)).ok()?;
    Some(bytes)
}
