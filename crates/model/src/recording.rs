//! The recording format: a header line, then one observation a line, all JSON.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_value::{DeserializerError, Value};

use crate::{Observation, PodHistory, PodUid, Time};

/// The newest format that this release reads, and the one that it writes.
pub const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    podvitals_recording: u32,
    as_of: Time,
    /// How many lines follow, so that a file cut between two lines is noticed.
    observations: usize,
}

/// Just the part of a header that every format has.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    podvitals_recording: u32,
}

/// The histories of some pods at one moment.
#[derive(Debug)]
pub struct Recording {
    /// When it was made, which is the time to ask its timelines about.
    pub as_of: Time,
    /// Its pods, by UID.
    pub pods: Vec<PodHistory>,
    /// How many observations a cut-off file lacks.
    pub missing: usize,
    /// How many are of kinds that a newer release added.
    pub unknown: usize,
}

/// Why a text is not a recording.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It does not start with the header.
    #[error("not a podvitals recording: the first line should start with {{\"podvitalsRecording\":")]
    NoHeader,
    /// A newer release wrote it.
    #[error("the recording has format {0} and this podvitals reads up to {FORMAT}: upgrade podvitals")]
    Newer(u32),
    /// A line before the last is damaged.
    #[error("line {line} is damaged: {cause}")]
    Damaged {
        /// Counted from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
}

/// Writes the histories as a recording made at `as_of`.
pub fn write<'a>(as_of: Time, pods: impl IntoIterator<Item = &'a PodHistory>) -> serde_json::Result<String> {
    let observations: Vec<_> = pods.into_iter().flat_map(PodHistory::observations).collect();
    let header = Header { podvitals_recording: FORMAT, as_of, observations: observations.len() };
    let lines = [serde_json::to_string(&header)].into_iter().chain(observations.iter().map(serde_json::to_string));
    lines.map(|line| line.map(|line| line + "\n")).collect()
}

/// Reads a recording, or several joined end to end. A cut-off one gives what it holds.
pub fn read(text: &str) -> Result<Recording, Error> {
    let numbered = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim()).zip(1..);
    let mut lines = numbered.filter(|(line, _)| !line.is_empty()).peekable();
    let mut pods = BTreeMap::<PodUid, PodHistory>::new();
    let (mut as_of, mut missing, mut unknown) = (None, 0_usize, 0);
    while let Some((line, number)) = lines.next() {
        let cause = match serde_json::from_str::<Observation>(line) {
            Ok(observation) if as_of.is_some() => {
                let uid = &observation.pod;
                pods.entry(uid.clone()).or_insert_with(|| PodHistory::new(uid.clone())).insert(observation);
                missing = missing.saturating_sub(1);
                continue;
            }
            Ok(_) => return Err(Error::NoHeader),
            Err(cause) => cause,
        };
        if let Some(header) = read_header(line, number)? {
            as_of = as_of.max(Some(header.as_of));
            missing = missing.saturating_add(header.observations);
        } else if as_of.is_none() {
            return Err(Error::NoHeader);
        } else if !(cause.is_eof() && lines.peek().is_none()) {
            match parse::<Observation>(line, number)? {
                Err(DeserializerError::UnknownVariant(..)) => {
                    (unknown, missing) = (unknown + 1, missing.saturating_sub(1))
                }
                Err(cause) => return Err(damaged(number, cause)),
                Ok(_) => return Err(damaged(number, cause)),
            }
        }
    }
    Ok(Recording { as_of: as_of.ok_or(Error::NoHeader)?, pods: pods.into_values().collect(), missing, unknown })
}

fn read_header(line: &str, number: usize) -> Result<Option<Header>, Error> {
    match serde_json::from_str(line) {
        Ok(Version { podvitals_recording: format }) if format > FORMAT => Err(Error::Newer(format)),
        Ok(_) => parse(line, number)?.map(Some).map_err(|cause| damaged(number, cause)),
        Err(_) => Ok(None),
    }
}

/// Slower than `serde_json` alone, whose error does not tell a word that it does not know from any other fault.
fn parse<T: DeserializeOwned>(line: &str, number: usize) -> Result<Result<T, DeserializerError>, Error> {
    let value = serde_json::from_str::<Value>(line);
    Ok(value
        .map_err(|cause| damaged(number, format!("it is not JSON at column {}", cause.column())))?
        .deserialize_into())
}

fn damaged(line: usize, cause: impl ToString) -> Error {
    Error::Damaged { line, cause: cause.to_string() }
}
