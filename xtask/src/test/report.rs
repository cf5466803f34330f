//! Running steps, timing them, and counting what passed.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Result, ensure};

#[derive(Debug, Default, PartialEq)]
pub(super) struct Counts {
    pub(super) passed: usize,
    pub(super) failed: usize,
}

pub(super) struct Report<'a> {
    only: &'a [String],
    started: Instant,
    /// A line for each step that has ended.
    steps: Mutex<Vec<(String, Counts)>>,
}

impl<'a> Report<'a> {
    pub(super) fn new(only: &'a [String]) -> Self {
        Self { only, started: Instant::now(), steps: Mutex::default() }
    }

    pub(super) fn wants(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|word| name.contains(word))
    }

    /// Runs a step that is one test, if it is wanted.
    pub(super) fn step(&self, name: &str, work: impl FnOnce() -> Result<()>) {
        self.suite(name, |counts| work().map(|()| counts.passed = 1));
    }

    /// Runs a step that counts its own tests, if it is wanted.
    pub(super) fn suite(&self, name: &str, work: impl FnOnce(&mut Counts) -> Result<()>) {
        if self.wants(name) {
            self.timed(name, work);
        }
    }

    /// Does early what later steps would otherwise do for themselves, unless `--only` leaves it to them.
    pub(super) fn warm_up<T>(&self, name: &str, work: impl FnOnce() -> Result<T>) {
        if self.only.is_empty() {
            self.prepare(name, work);
        }
    }

    /// Does what later steps need. Only its failure counts.
    pub(super) fn prepare<T>(&self, name: &str, work: impl FnOnce() -> Result<T>) -> Option<T> {
        self.timed(name, |_| work())
    }

    fn timed<T>(&self, name: &str, work: impl FnOnce(&mut Counts) -> Result<T>) -> Option<T> {
        println!("── {name}");
        let (started, mut counts) = (Instant::now(), Counts::default());
        let result = work(&mut counts);
        let [from, seconds] = [started - self.started, started.elapsed()].map(|time| time.as_secs());
        let word = if result.is_ok() { "ok" } else { "FAIL" };
        let line = format!("{word:<4} {seconds:>5}s  from {:>2}:{:02}  {name}", from / 60, from % 60);
        match &result {
            Ok(_) => println!("{line}"),
            Err(error) => {
                println!("{line}\n{error:#}");
                counts.failed = counts.failed.max(1);
            }
        }
        self.steps().push((line, counts));
        result.ok()
    }

    fn steps(&self) -> MutexGuard<'_, Vec<(String, Counts)>> {
        self.steps.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn total(&self) -> Counts {
        self.steps().iter().fold(Counts::default(), |total, (_, counts)| Counts {
            passed: total.passed + counts.passed,
            failed: total.failed + counts.failed,
        })
    }

    pub(super) fn finish(self) -> Result<()> {
        ensure!(!self.steps().is_empty(), "no step's name holds {}", self.only.join(" or "));
        println!();
        self.steps().iter().for_each(|(line, _)| println!("{line}"));
        let Counts { passed, failed } = self.total();
        println!("{:>10}s  in all\n{passed} passed, {failed} failed", self.started.elapsed().as_secs());
        if failed > 0 {
            std::process::exit(1);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    #[test]
    fn a_step_that_fails_is_counted_once_whatever_it_counted_itself() {
        let report = Report::new(&[]);
        report.step("one test", || Ok(()));
        report.suite("three passed, then it broke", |counts| {
            counts.passed = 3;
            bail!("broke")
        });
        report.suite("two failed", |counts| {
            counts.failed = 2;
            bail!("two failed")
        });
        assert_eq!(report.total(), Counts { passed: 4, failed: 3 });
    }

    #[test]
    fn a_preparation_that_fails_fails_the_run_whatever_is_chosen() {
        let only = ["chosen".to_owned()];
        let report = Report::new(&only);
        report.step("another", || bail!("it ran"));
        report.step("the chosen one", || Ok(()));
        assert_eq!(report.prepare("lab", || Ok(7)), Some(7));
        assert_eq!(report.prepare::<()>("lab", || bail!("no lab")), None);
        assert_eq!(report.total(), Counts { passed: 1, failed: 1 });
    }
}
