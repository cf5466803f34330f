//! Running steps, timing them, and counting what passed.

use std::time::Instant;

use anyhow::{Result, ensure};

pub(super) struct Tally<'a> {
    only: &'a [String],
    started: Instant,
    passed: usize,
    failed: usize,
    lines: Vec<String>,
}

impl<'a> Tally<'a> {
    pub(super) fn new(only: &'a [String]) -> Self {
        Self { only, started: Instant::now(), passed: 0, failed: 0, lines: Vec::new() }
    }

    pub(super) fn wants(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|word| name.contains(word))
    }

    pub(super) fn count(&mut self, passed: usize, failed: usize) {
        self.passed += passed;
        self.failed += failed;
    }

    /// Runs a step if it is wanted. It counts as one test, unless it counts its own.
    pub(super) fn step(&mut self, name: &str, work: impl FnOnce(&mut Self) -> Result<()>) {
        if self.wants(name) {
            let passed_before = self.passed;
            if self.timed(name, work).is_some() && self.passed == passed_before {
                self.passed += 1;
            }
        }
    }

    /// Does what later steps need. Only its failure counts.
    pub(super) fn prepare<T>(&mut self, name: &str, work: impl FnOnce() -> Result<T>) -> Option<T> {
        self.timed(name, |_| work())
    }

    fn timed<T>(&mut self, name: &str, work: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        println!("── {name}");
        let (started, failed_before) = (Instant::now(), self.failed);
        let result = work(self);
        if let Err(error) = &result {
            println!("{error:#}");
            self.failed = self.failed.max(failed_before + 1);
        }
        let line =
            format!("{:<4} {:>5}s  {name}", if result.is_ok() { "ok" } else { "FAIL" }, started.elapsed().as_secs());
        println!("{line}");
        self.lines.push(line);
        result.ok()
    }

    pub(super) fn finish(self) -> Result<()> {
        ensure!(!self.lines.is_empty(), "no step's name holds {}", self.only.join(" or "));
        println!("\n{}\n{:>10}s  in all", self.lines.join("\n"), self.started.elapsed().as_secs());
        println!("{} passed, {} failed", self.passed, self.failed);
        if self.failed > 0 {
            std::process::exit(1);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_that_fails_is_counted_once_whatever_it_counted_itself() {
        let mut tally = Tally::new(&[]);
        tally.step("one test", |_| Ok(()));
        tally.step("three passed, then it broke", |tally| {
            tally.count(3, 0);
            anyhow::bail!("broke")
        });
        tally.step("two failed", |tally| {
            tally.count(0, 2);
            anyhow::bail!("two failed")
        });
        assert_eq!((tally.passed, tally.failed), (4, 3));
    }
}
