//! A `console` block is one command and what it really prints.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::page;

const START: &str = "```console\n$ ";
const END: &str = "\n```\n";

/// What a terminal of 100 columns shows, in the root of the checkout.
fn output_of(line: &str) -> String {
    let programs = Path::new(env!("CARGO_BIN_EXE_podvitals")).parent().unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", line]).current_dir(page::root()).env_clear().env("COLUMNS", "100").env("TZ", "UTC");
    let output = shell.env("PATH", format!("{}:{}", programs.display(), env::var("PATH").unwrap())).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty() && !output.stdout.is_empty(), "{line}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

fn with_real_output(page: &str) -> String {
    let mut parts = page.split(START);
    let mut current = parts.next().unwrap().to_owned();
    for part in parts {
        let (block, after) = part.split_once(END).unwrap();
        let line = block.lines().next().unwrap();
        current += &format!("{START}{line}\n{}{END}{after}", output_of(line));
    }
    current
}

#[test]
fn every_example_is_real_output() {
    assert!(page::read("docs/symptoms.md").contains(START));
    for path in page::all() {
        page::check(path, with_real_output);
    }
}
