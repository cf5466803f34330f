//! The questions that wait to be asked.

use std::collections::{HashSet, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

use podvitals_model::observation::{Answer, Fact, Inquiry, Question};
use podvitals_model::timeline::Pod;
use podvitals_model::{Name, PodHistory, PodUid, Span, Time, Timeline};
use tokio::sync::Notify;

use crate::facts::offset_of;

/// The most questions that wait. Each takes about 300 bytes.
const ROOM: usize = 20_000;
/// The most questions for one pod in one review.
const PER_POD: usize = 8;
/// While trouble lasts, it is looked up again after half of its age, within these bounds.
const SOONEST: Span = Span::secs(10);
const LATEST: Span = Span::secs(120);

/// One question for one pod.
pub(crate) struct Request {
    pub(crate) uid: PodUid,
    pub(crate) namespace: Name,
    pub(crate) node: Option<Name>,
    pub(crate) question: Question,
    /// What was read before this time does not explain the trouble. On the hub's clock.
    pub(crate) since: Time,
    /// The latest answer about this trouble. The same is not stored again.
    pub(super) known: Option<Box<Answer>>,
}

#[derive(Default)]
pub(crate) struct Queue {
    waiting: Mutex<Waiting>,
    added: Notify,
}

#[derive(Default)]
struct Waiting {
    first_time: VecDeque<Request>,
    again: VecDeque<Request>,
    /// All that wait or are being answered.
    open: HashSet<(PodUid, Question)>,
}

/// Those of a pod's inquiries that should be asked now.
pub(crate) fn due(history: &PodHistory, timeline: &Timeline, inquiries: Vec<Inquiry>) -> Vec<Request> {
    let (Pod { namespace, node, .. }, offset, now) = (&timeline.pod, offset_of(timeline), timeline.as_of);
    let request = |inquiry: Inquiry| {
        let known = history.observations().iter().rev().find_map(|seen| {
            let Fact::Lookup(lookup) = &seen.fact else { return None };
            let time = seen.time + offset;
            inquiry.is_answered_by(lookup, time).then_some((time, &lookup.answer))
        });
        let is_due = known.is_none_or(|(time, _)| {
            inquiry.until.is_none() && now - time >= ((now - inquiry.since) * 0.5).clamp(SOONEST, LATEST)
        });
        (is_due && inquiry.covers(now)).then(|| Request {
            uid: history.uid().clone(),
            namespace: namespace.clone(),
            node: node.clone(),
            since: inquiry.since - offset,
            question: inquiry.question,
            known: known.map(|(_, answer)| answer.clone().into()),
        })
    };
    inquiries.into_iter().filter_map(request).take(PER_POD).collect()
}

impl Queue {
    /// Says whether there was room. If not, the pod's next review asks again.
    pub(crate) fn push(&self, request: Request) -> bool {
        let mut waiting = self.waiting();
        if waiting.open.len() >= ROOM {
            return false;
        }
        if waiting.open.insert((request.uid.clone(), request.question.clone())) {
            if request.known.is_none() { &mut waiting.first_time } else { &mut waiting.again }.push_back(request);
            self.added.notify_one();
        }
        true
    }

    /// The next question. Trouble that has no answer yet goes first.
    pub(super) async fn pop(&self) -> Request {
        loop {
            let added = self.added.notified();
            if let Some(request) = self.waiting().next() {
                return request;
            }
            added.await;
        }
    }

    /// Lets the question be asked again.
    pub(super) fn close(&self, uid: PodUid, question: Question) {
        self.waiting().open.remove(&(uid, question));
    }

    pub(crate) fn len(&self) -> usize {
        self.waiting().open.len()
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Waiting {
    fn next(&mut self) -> Option<Request> {
        self.first_time.pop_front().or_else(|| self.again.pop_front())
    }
}
