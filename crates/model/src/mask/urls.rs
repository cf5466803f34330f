//! Passwords before an `@`: in URLs, and in data source names such as `user:password@tcp(db:3306)/shop`.

use std::ops::Range;

use super::runs::{is_port, leading, runs};

pub(super) fn mark(line: &str, is_secret: &mut [bool]) {
    for (mut start, word) in runs(line, |c| !c.is_whitespace() && c != '"').filter(|(_, word)| word.contains('@')) {
        let mut scheme = None;
        for part in word.split("://") {
            if let Some(secret) = scheme.map_or_else(|| in_data_source(part), |scheme| in_url(scheme, part)) {
                is_secret[start..][secret].fill(true);
            }
            start += part.len() + "://".len();
            scheme = Some(part);
        }
    }
}

fn in_url(scheme: &str, rest: &str) -> Option<Range<usize>> {
    let authority = leading(rest, |c| !matches!(c, '/' | '?' | '#'));
    let (user, after) = authority.split_once(':').unwrap_or((authority, ""));
    let has_port = user.starts_with('[') || is_port(after.trim_end_matches([',', ':', ')', '\'']));
    // People leave a `/` or a `#` in a password unescaped.
    let at = authority.rfind('@').or_else(|| rest.find('@').filter(|_| authority.contains(':') && !has_port))?;
    if is_digest(&rest[at + 1..]) {
        return None;
    }
    match rest[..at].find(':') {
        Some(colon) => Some(colon + 1..at),
        // Over HTTP, and to NATS, a user without a password is a token.
        None => ["http", "https", "nats"].iter().any(|name| scheme.ends_with(name)).then_some(0..at),
    }
}

fn in_data_source(word: &str) -> Option<Range<usize>> {
    let (credentials, address) = word.rsplit_once('@')?;
    let host = leading(address, |c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-'));
    let after = &address[host.len()..];
    let has_port = after.strip_prefix(':').is_some_and(|port| is_port(leading(port, |c| c.is_ascii_alphanumeric())));
    let is_address = after.starts_with('(') || address.starts_with('/') || has_port && !is_digest(address);
    let password = match credentials.find("oracle:") {
        Some(driver) => driver + credentials[driver..].find('/')?,
        None => credentials.find(':').filter(|_| is_address)?,
    };
    Some(password + 1..credentials.len())
}

fn is_digest(text: &str) -> bool {
    text.starts_with("sha256:") || text.starts_with("sha512:")
}
