//! Lets requests that ask the same at the same moment share one answer. Nothing is kept once they have it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, WeakShared};

/// The most by which an answer may have begun before a request that gets it.
const MOMENT: Duration = Duration::from_millis(250);

/// The answers that some request waits for, by what was asked.
pub(super) struct InFlight<K, T>(Mutex<HashMap<K, (Start, Answer<T>)>>);

type Answer<T> = WeakShared<BoxFuture<'static, T>>;

/// When an answer's work began. Until then it only waits for its turn, and any request may join it.
#[derive(Clone, Default)]
pub(super) struct Start(Arc<OnceLock<Instant>>);

impl Start {
    pub(super) fn mark(&self) {
        self.0.get_or_init(Instant::now);
    }

    fn is_recent(&self) -> bool {
        self.0.get().is_none_or(|start| start.elapsed() <= MOMENT)
    }
}

impl<K: Eq + Hash, T: Clone> InFlight<K, T> {
    pub(super) fn new() -> Self {
        Self(Mutex::default())
    }

    /// Joins the answer to `question`, or starts `work` on it. That must not depend on who asks.
    pub(super) fn join<F>(&self, question: K, work: impl FnOnce(Start) -> F) -> Shared<BoxFuture<'static, T>>
    where
        F: Future<Output = T> + Send + 'static,
    {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|_, (start, answer)| start.is_recent() && answer.upgrade().is_some());
        all.get(&question).and_then(|(_, answer)| answer.upgrade()).unwrap_or_else(|| {
            let start = Start::default();
            let answer = work(start.clone()).boxed().shared();
            all.extend(answer.downgrade().map(|weak| (question, (start, weak))));
            answer
        })
    }
}

#[cfg(test)]
mod tests {
    use std::future::ready;

    use super::*;

    #[tokio::test]
    async fn only_the_same_question_shares_an_answer_and_only_while_it_is_awaited() {
        let flights = InFlight::new();
        let ask = |question, answer| flights.join(question, |_| ready(answer));
        let (first, second, other) = (ask("web", 1), ask("web", 2), ask("db", 3));
        drop(first);
        assert_eq!((second.await, other.await), (1, 3));
        assert_eq!(ask("web", 4).await, 4);
        assert_eq!(flights.0.lock().unwrap().len(), 1);
    }

    #[tokio::test]
    async fn an_answer_that_began_too_long_ago_is_not_joined() {
        let flights = InFlight::new();
        let early = flights.join("web", |start| {
            start.0.set(Instant::now() - 2 * MOMENT).unwrap();
            ready(1)
        });
        let [late, later] = [2, 3].map(|answer| flights.join("web", |_| ready(answer)));
        assert_eq!([early.await, late.await, later.await], [1, 2, 2]);
    }
}
