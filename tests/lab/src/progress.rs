//! Reporting progress, waiting for conditions, and working side by side.

use std::panic::resume_unwind;
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

const POLL_INTERVAL: Duration = Duration::from_secs(1);

static SPINNERS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Runs quiet `work` behind a spinner, then reports its time on standard error.
pub fn step<T>(title: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})")?;
    let spinner = SPINNERS.add(ProgressBar::new_spinner().with_style(style).with_message(title.to_owned()));
    spinner.enable_steady_tick(Duration::from_millis(200));
    let result = work();
    spinner.finish_and_clear();
    let mark = if result.is_ok() { '✓' } else { '✗' };
    SPINNERS.suspend(|| eprintln!("{mark} {title} ({:.0}s)", spinner.elapsed().as_secs_f64()));
    result
}

/// Runs work that may write to the terminal, such as sudo asking for a password, with the spinners out of its way.
pub fn suspended<T>(work: impl FnOnce() -> T) -> T {
    SPINNERS.suspend(work)
}

/// Asks until `check` has an answer. Its errors mean "not yet"; the last one is reported if time runs out.
pub fn wait_for<T>(what: &str, seconds: u64, mut check: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let deadline = Instant::now() + Duration::from_secs(seconds);
    loop {
        match check() {
            Ok(Some(answer)) => return Ok(answer),
            _ if Instant::now() < deadline => thread::sleep(POLL_INTERVAL),
            Ok(None) => return Err(anyhow!("waited {seconds}s for {what}")),
            Err(error) => return Err(error.context(format!("waited {seconds}s for {what}"))),
        }
    }
}

/// Does `work` on every item at once, and returns the results in the items' order.
pub fn in_parallel<I: Send, T: Send>(items: impl IntoIterator<Item = I>, work: impl Fn(I) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.into_iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}
