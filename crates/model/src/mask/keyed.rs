//! Values that their key gives away: `password=x`, `"token": "x"`, `--api-key x`, `Authorization: Bearer x`.
//!
//! Errors are written the same way (`cannot read token: permission denied`), and have to stay.

use super::runs::{is_base64, is_port, leading, runs};

const PASSWORDS: &str = "password passwords passwd passphrase requirepass masterauth";
const TOKENS: &str = "secret token apikey accesskey accountkey secretkey privatekey signingkey encryptionkey masterkey \
                      licensekey keybase keydata credential credentials signature sessionid authorization";
/// After a key, these start a sentence or say that there is no value.
const PROSE: &str = "a access an and argument authentication bad be can cannot command connection context could denied \
                     dial does empty environment eof error expected expired failed false field file flag for forbidden \
                     get has in incorrect input invalid is key lookup malformed may missing must nil no none not null \
                     open operation option or parameter password permission post read request required requires rpc \
                     secret secrets should stat string the timeout to token too true unable unauthorized undefined \
                     unexpected unknown unset value variable was wrong x509 yes";
const ABSENT: &str = "true false null nil none undefined <nil>";
const SCHEMES: &str = "bearer basic token digest negotiate ntlm apikey";
const QUOTES: [char; 3] = ['"', '\'', '`'];

#[derive(Clone, Copy, PartialEq)]
enum Key {
    /// People choose these, so the value may be a plain word.
    Password,
    Token,
    /// A word such as `pass`, which names a secret only before `=` or in quotes.
    Ambiguous,
    Cookie,
}

pub(super) fn mark(line: &str, is_secret: &mut [bool]) {
    let mut done = 0;
    for (at, word) in runs(line, |c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')) {
        if at < done {
            continue;
        }
        let (before, after) = (&line[..at], &line[at + word.len()..]);
        let value = after_word(word, after).or_else(|| after_key(before, word, after));
        if let Some((rest, length)) = value {
            let start = line.len() - rest.len();
            done = start + length;
            is_secret[start..done].fill(true);
        }
    }
}

/// The rest of the line from where a secret starts, and the secret's length.
type Found<'a> = Option<(&'a str, usize)>;

fn after_word<'a>(word: &str, after: &'a str) -> Found<'a> {
    let rest = after.strip_prefix(' ')?;
    if word.eq_ignore_ascii_case("bearer") || word.eq_ignore_ascii_case("basic") {
        let token = leading(rest, |c| is_base64(c) || matches!(c, '.' | '~')).trim_end_matches('.');
        let length = token.len() + leading(&rest[token.len()..], |c| c == '=').len();
        let is_encoded = length.is_multiple_of(4) && token.bytes().skip(1).any(|byte| byte.is_ascii_uppercase());
        let is_token = token.len() >= 6 && !is_word(token) && (is_encoded || word.eq_ignore_ascii_case("bearer"));
        return is_token.then_some((rest, length));
    }
    match word {
        "-u" | "--user" => {
            let (user, password) = unquoted(rest).split_once(':')?;
            (!is_port(password)).then_some((&rest[user.len() + 1..], password.len()))
        }
        "IDENTIFIED" => quoted(rest.strip_prefix("BY ")?),
        _ => None,
    }
}

fn after_key<'a>(before: &str, word: &str, after: &'a str) -> Found<'a> {
    let closed = after.trim_start_matches('\\').strip_prefix(QUOTES).map(|rest| rest.trim_start_matches(']'));
    let spaced = closed.unwrap_or(after);
    let rest = spaced.trim_start_matches(' ');
    let separator = ["=>", ":=", "==", "::", "=", ":", ",", ">"].into_iter().find(|sign| rest.starts_with(sign));
    let is_in_query = before.ends_with(['?', '&']);
    let key = classify(word, is_in_query)?;
    let is_flag = word.starts_with('-');
    let tight = &rest[separator.map_or(0, str::len)..];
    let value = tight.trim_start_matches(' ');
    match separator {
        Some("=") if is_in_query => Some((tight, leading(tight, |c| !" &\"'".contains(c)).len())),
        // In `password= user=app` it is empty.
        Some("=") if value.len() < tight.len() && rest.len() == spaced.len() => quoted(value),
        Some("=" | "=>" | ":=") => assigned(key, value),
        Some(":") if before.ends_with('/') || before.ends_with('\\') && closed.is_none() => None,
        Some(":") if closed.is_some() && is_among(ABSENT, leading(value, char::is_alphanumeric)) => None,
        Some(":") if closed.is_some() && value.starts_with(|c: char| !c.is_ascii_alphabetic()) => {
            quoted(value.trim_start_matches('[')).or_else(|| {
                let number = leading(value, |c| c.is_ascii_digit());
                Some((value, number.len()))
            })
        }
        Some(":") if key != Key::Ambiguous => {
            let port = leading(tight, |c| c.is_ascii_alphanumeric());
            let is_address = is_port(port) && (key != Key::Password || word.contains(['-', '.']));
            if is_address || is_sentence(key, value) {
                return None;
            }
            let is_yaml = key == Key::Password && before.bytes().rev().all(|byte| byte == b' ');
            if is_yaml && !value.starts_with(QUOTES) { Some((value, value.len())) } else { assigned(key, value) }
        }
        Some(",") if is_flag && closed.is_some() => quoted(value).filter(|(value, _)| !value.starts_with('-')),
        Some(">") if before.ends_with('<') => {
            let text = leading(tight, |c| c != '<');
            tight[text.len()..].starts_with("</").then_some((tight, text.len()))
        }
        None if closed.is_some() || rest.len() == spaced.len() => None,
        None if is_flag || word == "requirepass" => {
            (!value.starts_with('-') && !is_sentence(Key::Password, value)).then(|| assigned(key, value))?
        }
        None if key == Key::Password => quoted(value),
        _ => None,
    }
}

fn classify(word: &str, is_in_query: bool) -> Option<Key> {
    let name: String = word.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect();
    let ends_with = |names: &str| names.split(' ').any(|ending| name.ends_with(ending));
    let last = word.rsplit(['_', '-', '.']).next().unwrap_or_default();
    if ends_with(PASSWORDS) || word.contains('_') && is_among("pass pwd pw", last) {
        Some(Key::Password)
    } else if ends_with(TOKENS) || word.ends_with("_KEY") {
        Some(Key::Token)
    } else if ends_with("cookie cookies") {
        Some(Key::Cookie)
    } else {
        (is_among("pass pwd auth", last) || is_in_query && is_among("key sig code", word)).then_some(Key::Ambiguous)
    }
}

fn assigned(key: Key, value: &str) -> Found<'_> {
    // Go prints a header's values in brackets, and Python marks bytes with a letter.
    let bare = value.strip_prefix('[').filter(|_| key != Key::Password).unwrap_or(value);
    if let Some(found) = quoted(bare.strip_prefix('b').unwrap_or(bare)) {
        return Some(found);
    }
    let first = unquoted(bare);
    if key == Key::Cookie {
        return Some((bare, if first.contains('=') { bare.len() } else { first.len() }));
    }
    if let Some(rest) = bare[first.len()..].strip_prefix(' ').filter(|_| is_among(SCHEMES, first)) {
        return Some((rest, if first.eq_ignore_ascii_case("digest") { rest.len() } else { unquoted(rest).len() }));
    }
    let is_path = first.starts_with('/') && first.bytes().all(|b| b.is_ascii_lowercase() || b"/._-".contains(&b));
    // Even what stays is passed over, so that no value is read twice.
    Some(if is_path || is_among(ABSENT, first) { (&bare[first.len()..], 0) } else { (bare, first.len()) })
}

/// What is between quotes, which may themselves be escaped. An open quote runs to the end of the line.
fn quoted(value: &str) -> Found<'_> {
    let escapes = leading(value, |c| c == '\\').len();
    let quote = value[escapes..].chars().next().filter(|c| QUOTES.contains(c))?;
    let inside = &value[escapes + 1..];
    let backslashes = |at: usize| inside[..at].bytes().rev().take_while(|byte| *byte == b'\\').count();
    let mut quotes = inside.match_indices(quote).map(|(at, _)| at);
    let end = quotes.find(|at| backslashes(*at) % (2 * escapes + 2) == escapes);
    Some((inside, end.map_or(inside.len(), |at| at - escapes)))
}

fn unquoted(value: &str) -> &str {
    leading(value, |c| !c.is_whitespace()).trim_end_matches([',', ';', ':', ')', ']', '}', '"', '\''])
}

fn is_sentence(key: Key, value: &str) -> bool {
    let first = leading(value, |c| c.is_ascii_alphanumeric());
    let after = value[first.len()..].trim_start_matches(['.', ',', ':', ')', '"']);
    let next = after.strip_prefix(' ');
    let has_scheme = is_among(SCHEMES, first) && next.is_some_and(|next| !is_among(PROSE, unquoted(next)));
    let goes_on = next.is_some_and(|next| !leading(next, |c| c != ' ').contains('='));
    let is_prose = is_among(PROSE, first) && !(key == Key::Password && is_among("password secret", first) && !goes_on);
    !has_scheme
        && (after.is_empty() || next.is_some())
        && (is_prose || key != Key::Password && is_word(first) && goes_on)
}

fn is_word(text: &str) -> bool {
    let is_letter = |(at, byte): (usize, u8)| byte.is_ascii_lowercase() || at == 0 && byte.is_ascii_uppercase();
    (1..16).contains(&text.len()) && text.bytes().enumerate().all(is_letter)
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}
