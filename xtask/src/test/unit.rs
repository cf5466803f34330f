//! `cargo test`.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use podvitals_lab::checkout::cargo;
use podvitals_lab::shell::Run;

use super::report::Counts;

pub(super) fn build() -> Result<()> {
    cargo_test().arg("--no-run").run()
}

pub(super) fn run(counts: &mut Counts) -> Result<()> {
    let output = cargo_test().arg("--no-fail-fast").stderr(Stdio::inherit()).output()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let count = |line: &str, word| line.split_once(word)?.0.rsplit(' ').next()?.parse().ok();
    for line in printed.lines().filter(|line| line.starts_with("test result: ")) {
        counts.passed += count(line, " passed;").unwrap_or(0);
        counts.failed += count(line, " failed;").unwrap_or(0);
    }
    ensure!(output.status.success(), "{printed}");
    Ok(())
}

fn cargo_test() -> Command {
    let mut test = cargo();
    test.args(["test", "--quiet", "--locked", "--workspace"]);
    test
}
