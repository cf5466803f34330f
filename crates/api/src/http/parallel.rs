//! A map over a list on several threads, whose results are taken in order and only as far as they are wanted.

use std::sync::mpsc::sync_channel;
use std::thread;

/// How many results a thread may have ready before they are taken.
const AHEAD: usize = 16;

/// Gives `take` the result of `work` for each item. They end early if `work` panics, and then this does too.
pub(super) fn map<T: Sync, U: Send, V>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> U + Sync,
    take: impl FnOnce(&mut dyn Iterator<Item = U>) -> V,
) -> V {
    if threads < 2 {
        return take(&mut items.iter().map(work));
    }
    thread::scope(|scope| {
        let start = |first| {
            let ((results, receiver), work) = (sync_channel(AHEAD), &work);
            let share = items.iter().skip(first).step_by(threads);
            scope.spawn(move || share.map(work).try_for_each(|result| results.send(result)).is_ok());
            receiver
        };
        let receivers: Vec<_> = (0..threads).map(start).collect();
        take(&mut receivers.iter().cycle().map_while(|receiver| receiver.recv().ok()))
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    #[test]
    fn results_come_in_order_and_work_stops_when_no_more_are_taken() {
        let items = Vec::from_iter(0..1001);
        for (threads, wanted) in [(1, 5), (2, 5), (2, 1001), (3, usize::MAX)] {
            let done = AtomicUsize::new(0);
            let work = |item: &usize| (done.fetch_add(1, Relaxed), *item).1;
            let taken = map(&items, threads, work, |results| results.take(wanted).collect::<Vec<_>>());
            assert_eq!(taken, items[..wanted.min(1001)]);
            assert!(done.load(Relaxed) <= taken.len() + threads * (AHEAD + 1));
        }
    }
}
