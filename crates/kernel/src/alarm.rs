//! A timer that wakes its thread once.
//!
//! tokio's wakes it to be set, and again at each level of its wheel. On an idle node that is most of the wake-ups.

use std::io;
use std::os::fd::OwnedFd;
use std::time::Instant;

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::system;

/// A timerfd of the runtime that it was made in.
pub struct Alarm {
    timer: AsyncFd<OwnedFd>,
    deadline: Option<Instant>,
}

impl Alarm {
    /// One that is not set.
    #[expect(unsafe_code, reason = "tokio cannot check who owns a descriptor")]
    pub fn new() -> io::Result<Self> {
        // SAFETY: the descriptor is owned, and never changed.
        let timer = unsafe { AsyncFd::register_with_interest(system::timer()?, Interest::READABLE) }?;
        Ok(Self { timer, deadline: None })
    }

    /// Returns at the deadline. If that has passed, other tasks get a turn first.
    pub async fn sleep_until(&mut self, deadline: Instant) -> io::Result<()> {
        let left = deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            tokio::task::yield_now().await;
        } else if self.deadline.replace(deadline) != Some(deadline) {
            system::set_timer(self.timer.get_ref(), left)?;
        }
        // An earlier deadline may have left it readable.
        while Instant::now() < deadline {
            self.timer.readable().await?.clear_ready();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn it_rings_at_each_deadline_and_not_for_one_that_was_abandoned() {
        let mut alarm = Alarm::new().unwrap();
        let after = |millis| Instant::now() + Duration::from_millis(millis);
        for abandoned in [1, 3_600_000] {
            tokio::select! {
                biased;
                result = alarm.sleep_until(after(abandoned)) => result.unwrap(),
                () = std::future::ready(()) => std::thread::sleep(Duration::from_millis(2)),
            }
            let deadline = after(20);
            for _ in 0..2 {
                alarm.sleep_until(deadline).await.unwrap();
                assert!(Instant::now() >= deadline);
            }
        }
    }
}
