//! The text in a pack, laid out to compress well.
//!
//! It has a line for each observation: `+` if an agent sent it and else `-`, and then its JSON. Times, container IDs and
//! long numbers are moved to a list at the end, which leaves the lines much like the template's. The list has each
//! as it was, or in a shorter form:
//!
//! | Form | Stands for |
//! |---|---|
//! | `<N` | Value N of those so far that were not in this form, from 0 |
//! | `nN` | A time N nanoseconds after the last in this form, or after 1970 |
//! | `sN` | A whole second, N after the second of that same time |

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Write;

use podvitals_model::Time;

use super::Line;

/// These stand for a value and for the pod's UID, and end the lines. JSON never has them unescaped.
const VALUE: char = '\x01';
const UID: char = '\x02';
const END: char = '\x03';
const SECOND: i64 = 1_000_000_000;

pub(crate) fn encode<'a>(uid: &str, lines: impl Iterator<Item = &'a Line>) -> String {
    let (mut text, mut list) = (String::new(), List::default());
    for line in lines {
        text.push(if line.shipped { '+' } else { '-' });
        for piece in line.body.split('"') {
            match find_value(piece) {
                _ if piece == uid => text.push(UID),
                Some((before, value, after)) => {
                    text.push_str(before);
                    text.push(VALUE);
                    text.push_str(after);
                    list.push(value);
                }
                None => text.push_str(piece),
            }
            text.push('"');
        }
        text.pop();
        text.push('\n');
    }
    text.push(END);
    text + &list.text
}

/// The lines, with their values back in place. `None` if the text is damaged.
pub(super) fn decode(uid: &str, text: &str) -> Option<String> {
    let (lines, list) = text.split_once(END)?;
    let (mut whole, mut known, mut last) = (String::with_capacity(text.len() * 3 / 2), Vec::<Cow<str>>::new(), 0_i64);
    let written = |nanos| Cow::Owned(Time::from_nanos(nanos).to_string());
    for (piece, entry) in lines.split(VALUE).zip(list.split(' ')) {
        whole.push_str(piece);
        let value = match entry.split_at_checked(1) {
            Some(("<", place)) => {
                whole.push_str(known.get(place.parse::<usize>().ok()?)?);
                continue;
            }
            Some(("n", nanos)) => {
                last = last.wrapping_add(nanos.parse().ok()?);
                written(last)
            }
            Some(("s", seconds)) => written((last / SECOND).checked_add(seconds.parse().ok()?)?.checked_mul(SECOND)?),
            _ => entry.into(),
        };
        whole.push_str(&value);
        known.push(value);
    }
    Some(whole.replace(UID, uid))
}

/// The value in the text between two quotes, with what is before and after it.
fn find_value(piece: &str) -> Option<(&str, &str, &str)> {
    if let Some(rest) = piece.strip_prefix(':') {
        let digits = rest.bytes().take_while(|byte| byte.is_ascii_digit() || *byte == b'.').count();
        return (5..=30).contains(&digits).then(|| (":", &rest[..digits], &rest[digits..]));
    }
    let is_of_time_or_id = |byte: u8| byte.is_ascii_hexdigit() || b"-:.TZ".contains(&byte);
    ((16..=30).contains(&piece.len()) && piece.bytes().all(is_of_time_or_id)).then_some(("", piece, ""))
}

#[derive(Default)]
struct List<'a> {
    text: String,
    places: HashMap<&'a str, usize>,
    last: i64,
}

impl<'a> List<'a> {
    fn push(&mut self, value: &'a str) {
        if let Some(place) = self.places.get(value) {
            _ = write!(self.text, "<{place} ");
            return;
        }
        self.places.insert(value, self.places.len());
        _ = match as_time(value) {
            Some(nanos) if nanos % SECOND == 0 => write!(self.text, "s{} ", nanos / SECOND - self.last / SECOND),
            Some(nanos) => write!(self.text, "n{} ", nanos.wrapping_sub(std::mem::replace(&mut self.last, nanos))),
            None => write!(self.text, "{value} "),
        };
    }
}

/// Only a time that would be written back letter for letter.
fn as_time(value: &str) -> Option<i64> {
    let time: Time = value.ends_with('Z').then(|| value.parse().ok())??;
    (time.to_string() == value).then_some(time.as_nanos())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(bodies: &[&str]) -> String {
        encode("web", Vec::from_iter(bodies.iter().map(|body| Line::new((*body).into(), true))).iter())
    }

    #[test]
    fn a_value_is_listed_once_and_a_time_by_its_distance_from_the_last() {
        let text = encoded(&[
            r#"{"time":"1970-01-01T00:00:10.5Z","pod":"web","pid":48213,"count":12}"#,
            r#"{"time":"1970-01-01T00:00:10.25Z","since":"1970-01-01T00:00:07Z","pid":48213}"#,
        ]);
        assert_eq!(text.split_once(END).unwrap().1, "n10500000000 48213 n-250000000 s-3 <1 ");
    }

    #[test]
    fn every_body_comes_back_letter_for_letter() {
        let bodies = [
            r#"["2262-04-11T23:47:16.854775807Z","1677-09-21T00:12:43.145224192Z","1969-12-31T23:59:59Z"]"#,
            r#"["9999-01-01T00:00:00Z","2026-01-01T00:00:00.500Z","2016-12-31T23:59:60Z","2026-13-01T00:00:00Z"]"#,
            r#"["2026-01-01T00:00:00.5Z","2026-01-01T00:00:00Z","2026-01-01T00:00:00.5Z","00000000000000ab"]"#,
            r#"{"a":1.2345e-7,"b":":00012 <1 n5 s5","c":"\":123456é","d":":","web":"web"}"#,
            "",
        ];
        let expected = String::from_iter(bodies.map(|body| format!("+{body}\n")));
        assert_eq!(decode("web", &encoded(&bodies)).unwrap(), expected);
    }

    #[test]
    fn a_list_that_makes_no_sense_is_damage() {
        for list in ["<0 ", "<x ", "n ", "s9223372036854775807 "] {
            assert_eq!(decode("web", &format!("+{VALUE}\n{END}{list}")), None, "{list}");
        }
    }
}
