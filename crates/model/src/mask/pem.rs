//! The bodies of private keys, even where the text holds only one end of them.

use super::runs::{is_base64, runs};

/// No word of a sentence is this long, and all but the last line of a body is longer.
const BODY_LINE: usize = 40;

pub(super) fn mark(text: &str, is_secret: &mut [bool]) {
    let (mut body, mut previous) = (None, 0);
    for (at, label) in text.match_indices("PRIVATE KEY") {
        let before = &text[previous..at];
        let Some(dashes) = before.rfind("-----") else {
            previous = at;
            continue;
        };
        let (boundary, start) = (&before[dashes + 5..], previous + dashes);
        if boundary.starts_with("BEGIN ") {
            let rest = text[at + label.len()..].trim_start_matches(" BLOCK").trim_start_matches('-');
            body.get_or_insert(text.len() - rest.len());
        } else if boundary.starts_with("END ") {
            match body.take() {
                Some(body) => is_secret[body.min(start)..start].fill(true),
                None => mark_lines_before(&before[..dashes], &mut is_secret[previous..]),
            }
        }
        previous = at;
    }
    if let Some(body) = body {
        for (at, run) in runs(&text[body..], is_base64).filter(|(_, run)| run.len() >= BODY_LINE) {
            is_secret[body + at..][..run.len()].fill(true);
        }
    }
}

fn mark_lines_before(text: &str, is_secret: &mut [bool]) {
    let body = text.trim_end_matches(|c| is_base64(c) || matches!(c, '=' | '\n' | '\\')).len();
    is_secret[body..text.len()].fill(true);
}
