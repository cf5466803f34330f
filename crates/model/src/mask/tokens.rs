//! Tokens that show what they are: by their issuer's prefix, or by being random.

use super::runs::{is_base64, leading, runs};

/// Nothing else starts with these. `eyJ` is a JWT, or other JSON in base64.
const PREFIXES: &str = "eyJ AKIA AIza ya29. ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxa- xoxb- xoxe- xoxp- xoxr- \
                        xoxs- sk_live_ sk_test_ rk_live_ whsec_ dop_v1_ dckr_pat_ sk-ant- sk-proj-";
/// Names start with these too, so a long unbroken part has to follow.
const SHORT_PREFIXES: &str = "ASIA sk- hf_ npm_ hvs. SG. xapp- pypi-";

pub(super) fn mark(line: &str, is_secret: &mut [bool]) {
    for (at, word) in runs(line, |c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')) {
        let word = word.trim_end_matches('.');
        if word.len() >= 12 && has_prefix(word) {
            is_secret[at..][..word.len()].fill(true);
        }
    }
    for (start, run) in runs(line, is_base64).filter(|(_, run)| run.len() >= 24) {
        let is_path = run.split('/').take(2).any(|part| part.len() > 2 && part.bytes().all(|b| b.is_ascii_lowercase()));
        if is_random(run) && (!is_path || run.contains('+')) || is_random_in_one_case(run) {
            let padding = leading(&line[start + run.len()..], |c| c == '=');
            is_secret[start..][..run.len() + padding.len()].fill(true);
        }
        for (at, part) in runs(run, |c| c != '/').filter(|(_, part)| is_random(part)) {
            is_secret[start + at..][..part.len()].fill(true);
        }
    }
}

fn has_prefix(word: &str) -> bool {
    let is_long = |part: &str| part.len() >= 20 || part.len() >= 16 && !part.bytes().all(|b| b.is_ascii_lowercase());
    let mut short = SHORT_PREFIXES.split(' ').filter_map(|prefix| word.strip_prefix(prefix));
    PREFIXES.split(' ').any(|prefix| word.starts_with(prefix))
        || short.any(|rest| rest.split(['-', '_', '.']).any(is_long))
}

/// Both cases, mixed more than in any name. Hexadecimal never is: it is nearly always a digest or an ID.
fn is_random(text: &str) -> bool {
    let count = |is: fn(&u8) -> bool| text.bytes().filter(is).count();
    let is_long = text.len() >= 32 || text.len() >= 24 && count(u8::is_ascii_digit) > 0;
    let is_mangled_symbol = text.starts_with("_Z") || text.starts_with("_R");
    is_long
        && !is_mangled_symbol
        && count(u8::is_ascii_uppercase).min(count(u8::is_ascii_lowercase)) * 7 >= text.len()
        && changes(text) * 100 >= text.len() * 27
}

fn is_random_in_one_case(text: &str) -> bool {
    text.len() >= 32
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && !text.trim_start_matches("0x").bytes().all(|byte| byte.is_ascii_hexdigit())
        && changes(text) * 100 >= text.len() * 27
}

/// How often a letter or digit is followed by one of another kind, other than in a capitalized word.
fn changes(text: &str) -> usize {
    let changes = |pair: &&[u8]| match **pair {
        [b'a'..=b'z', next] => next.is_ascii_uppercase() || next.is_ascii_digit(),
        [b'A'..=b'Z', next] => next.is_ascii_digit(),
        [b'0'..=b'9', next] => next.is_ascii_alphabetic(),
        _ => false,
    };
    text.as_bytes().windows(2).filter(changes).count()
}
