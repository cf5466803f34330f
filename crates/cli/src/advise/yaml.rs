//! YAML as kubectl reads it, within bounds.

use serde::de::DeserializeOwned;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{DuplicateKeyPolicy, Error, Options};

/// With the bound on a file's size, these bound the memory that it takes.
const MOST_VALUES: usize = 8_000_000;
const MOST_TEXT: usize = 64 << 20;
const MOST_LEVELS: usize = 64;
/// At each document the parser clears every anchor that it has ever seen, so it gets about this many bytes at a time.
const PIECE: usize = 1 << 20;

/// Each document, with the number that its positions' lines are short by. An error is a line and a message.
pub(super) fn documents<T: DeserializeOwned>(text: &str) -> Result<Vec<(u64, T)>, (u64, String)> {
    let pieces = pieces(text);
    let weight = |piece: &str| piece.len().max(PIECE) as f64;
    let whole: f64 = pieces.iter().map(|piece| weight(piece)).sum();
    let (mut documents, mut lines) = (Vec::new(), 0);
    for piece in pieces {
        let read = serde_saphyr::from_multiple_with_options(piece, options(weight(piece) / whole));
        let read = read.map_err(|error| (lines + error.location().map_or(1, |at| at.line()), describe(&error)))?;
        documents.extend(read.into_iter().map(|document| (lines, document)));
        lines += piece.matches('\n').count() as u64;
    }
    Ok(documents)
}

/// Cuts before a `---`, which starts a document wherever it starts a line.
fn pieces(text: &str) -> Vec<&str> {
    let (mut pieces, mut start, mut end, mut has_directive) = (Vec::new(), 0, 0, false);
    for line in text.split_inclusive('\n') {
        if line.strip_prefix("---").is_some_and(|rest| rest.starts_with([' ', '\t', '\n'])) {
            if end - start >= PIECE && !has_directive {
                pieces.push(&text[start..end]);
                start = end;
            }
            has_directive = false;
        }
        has_directive |= line.starts_with('%');
        end += line.len();
    }
    pieces.push(&text[start..]);
    pieces
}

/// For this share of a file. Aliases are bounded by what they expand to, and not by how many there are.
fn options(share: f64) -> Options {
    serde_saphyr::options! {
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        legacy_octal_numbers: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: (MOST_VALUES as f64 * share) as usize,
            max_total_scalar_bytes: (MOST_TEXT as f64 * share) as usize,
            max_depth: MOST_LEVELS,
            max_documents: usize::MAX,
            max_events: usize::MAX,
            max_aliases: usize::MAX,
            max_anchors: usize::MAX,
            max_merge_keys: usize::MAX,
            enforce_alias_anchor_ratio: false,
        },
    }
}

/// The parser words its limits for a programmer.
fn describe(error: &Error) -> String {
    match error {
        Error::AliasError { error, .. } => describe(error),
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
            format!("it is nested over {MOST_LEVELS} levels deep")
        }
        Error::Budget { breach: BudgetBreach::Nodes { .. }, .. } => {
            "it has too many values for one file: split it".into()
        }
        Error::Budget {
            breach:
                BudgetBreach::RecordedAnchorEvents { .. }
                | BudgetBreach::RecordedAnchorBytes { .. }
                | BudgetBreach::ScalarBytes { .. },
            ..
        }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => {
            "its aliases expand to far more than any manifest holds".into()
        }
        other => other.to_string(),
    }
}
