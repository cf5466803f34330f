//! Recordings and manifests as editors, shells and broken transfers leave them.

use crate::run::*;

/// The same text, saved in other ways.
fn savings(text: &str) -> [(&'static str, Vec<u8>); 5] {
    let windows = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    [
        ("CRLF", windows.into()),
        ("a BOM", marked.clone().into()),
        ("a PowerShell redirect", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("big-endian UTF-16", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("no last newline", text.trim_end().into()),
    ]
}

#[test]
fn however_a_file_was_saved_it_reads_as_the_clean_one() {
    let manifest = file("crates/podvitals/tests/manifests/flawed.yaml");
    for (command, text) in [("replay - timeline", recordings(&["oom-at-limit"])), ("advise -f -", manifest)] {
        let clean = feed(&mut podvitals(command), &text);
        assert_eq!((clean.status, clean.stderr.as_str()), (0, ""));
        for (how, bytes) in savings(&text) {
            assert_eq!(feed(&mut podvitals(command), bytes), clean, "{command}, with {how}");
        }
    }
}

#[test]
fn a_broken_manifest_gets_its_line_however_it_was_saved() {
    let sound = file("crates/podvitals/tests/manifests/flawed.yaml");
    for (good, bad) in [("memory: 512Mi", "memory: 512MB"), ("image: shop/web:1", "image: shop: web")] {
        let line = sound.lines().position(|line| line.contains(good)).unwrap() + 1;
        for (_, bytes) in savings(&sound.replacen(good, bad, 1)) {
            feed(&mut podvitals("advise -f -"), bytes).says(1, &format!("standard input, line {line}: "));
        }
    }
}

#[test]
fn a_cut_off_recording_gives_what_it_holds_and_says_so() {
    let whole = recordings(&["oom-at-limit"]);
    let last_line = whole.trim_end().rfind('\n').unwrap() + 1;
    let wide: Vec<u8> = format!("\u{feff}{whole}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for cut in [&whole.as_bytes()[..last_line], &whole.as_bytes()[..last_line + 30], &wide[..wide.len() - 21]] {
        let outcome = replay(cut, "why");
        outcome.says(0, "is cut off and lacks 1 observation");
        assert!(outcome.stdout.contains("oom_limit"), "{outcome:#?}");
    }
    for length in (200..last_line).step_by(whole.len() / 20) {
        let outcome = replay(&whole.as_bytes()[..length], "timeline");
        assert!(matches!(outcome.status, 0 | 1) && outcome.stderr.contains("is cut off"), "{length}: {outcome:#?}");
    }
}

#[test]
fn what_is_no_recording_is_named_for_what_it_is() {
    let whole = recordings(&["oom-at-limit"]);
    let mut lines: Vec<_> = whole.lines().collect();
    lines[3] = "{\"time\": oops";
    replay(lines.join("\n"), "").says(1, "line 4 is damaged");
    replay("", "").says(1, "is empty");
    replay("kind: Pod\n", "").says(1, "not a podvitals recording");
    replay([0x1f, 0x8b, 8, 0, 0, 3], "").says(1, "it is not text");
    replay(whole.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), "").says(1, "with a byte order mark");
    replay("{\"podvitalsRecording\":99}\n", "").says(1, "upgrade podvitals");
}

#[test]
fn what_a_newer_release_added_is_unknown_and_not_damaged() {
    let whole = recordings(&["oom-at-limit"]);
    let with = |fact: &str| {
        replay(format!("{whole}{{\"time\":\"2026-01-01T00:00:00Z\",\"pod\":\"a\",\"fact\":{fact}}}\n"), "why")
    };
    let gap = |start, reason| format!(r#"{{"gap":{{"start":"{start}","end":null,"reason":"{reason}"}}}}"#);
    for fact in [r#""frozen""#, r#"{"dns":{"name":"db"}}"#, &gap("2026-01-01T00:00:00Z", "eclipse")] {
        with(fact).says(0, "has 1 observation from a newer podvitals");
    }
    for fact in ["7", r#"{"gap":{}}"#, &gap("unknown variant", "agent_down")] {
        with(fact).says(1, "is damaged");
    }
}
