//! The Events that wait to be written. Notices for the same Event become one.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

use podvitals_model::observation::Workload;
use podvitals_model::{Code, Name, PodUid};

use crate::notice::Notice;

/// The most Events that wait for pods, and for workloads. Each takes about a kilobyte.
const ROOM: usize = 5000;

/// Which object of a notice an Event is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum On {
    Pod,
    Workload,
}

#[derive(Default)]
pub(super) struct Queue {
    pods: Lane<PodUid>,
    workloads: Lane<(Name, Workload, Option<Name>)>,
}

type Key<Object> = (Object, Code, Option<Name>);

#[derive(Default)]
struct Lane<Object> {
    order: VecDeque<Key<Object>>,
    notices: HashMap<Key<Object>, Notice>,
}

impl Queue {
    /// Returns how many Events it had no room for.
    pub(super) fn push(&mut self, notice: &Notice) -> usize {
        let workload = (notice.namespace.clone(), notice.workload.clone(), notice.job_uid.clone());
        let lost_on_pod = !notice.pod.is_empty() && !self.pods.push(notice.uid.clone(), notice);
        let lost_on_workload = notice.workload.kind != "Pod" && !self.workloads.push(workload, notice);
        usize::from(lost_on_pod) + usize::from(lost_on_workload)
    }

    /// The oldest of workloads and then of pods, up to `count` of each, so that neither starves the other.
    pub(super) fn take(&mut self, count: usize) -> Vec<(On, Notice)> {
        let workloads = self.workloads.take(count).map(|notice| (On::Workload, notice));
        workloads.chain(self.pods.take(count).map(|notice| (On::Pod, notice))).collect()
    }

    pub(super) fn len(&self) -> usize {
        self.pods.order.len() + self.workloads.order.len()
    }
}

impl<Object: Clone + Eq + std::hash::Hash> Lane<Object> {
    /// Says whether there was room.
    fn push(&mut self, object: Object, notice: &Notice) -> bool {
        match self.notices.entry((object, notice.code, notice.container.clone())) {
            Entry::Occupied(waiting) => {
                let waiting = waiting.into_mut();
                let occurrences = waiting.occurrences.saturating_add(notice.occurrences);
                // One replica whose cause went unseen does not hide that of the others.
                if notice.cause.is_some() || waiting.cause.is_none() || notice.uid == waiting.uid {
                    *waiting = notice.clone();
                }
                waiting.occurrences = occurrences;
            }
            Entry::Vacant(_) if self.order.len() >= ROOM => return false,
            Entry::Vacant(place) => {
                self.order.push_back(place.key().clone());
                place.insert(notice.clone());
            }
        }
        true
    }

    fn take(&mut self, count: usize) -> impl Iterator<Item = Notice> {
        self.order.drain(..count.min(self.order.len())).filter_map(|key| self.notices.remove(&key))
    }
}

#[cfg(test)]
mod tests {
    use podvitals_model::{CauseCode, Time};

    use super::*;
    use crate::testing::notice;

    #[test]
    fn replicas_make_one_event_on_their_workload_and_it_keeps_the_cause() {
        let mut queue = Queue::default();
        for replica in 0..500 {
            let cause = (replica == 7).then_some(CauseCode::MemoryLeak);
            queue.push(&Notice { cause, ..notice(&format!("web-{replica}"), Code::OomLimit, Time::default()) });
        }
        queue.push(&notice("db-0", Code::OomLimit, Time::default()));
        let round = queue.take(2);
        let round: Vec<_> = round.iter().map(|(on, notice)| (*on, notice.pod.as_str(), notice.occurrences)).collect();
        let expected =
            [(On::Workload, "web-7", 500), (On::Workload, "db-0", 1), (On::Pod, "web-0", 1), (On::Pod, "web-1", 1)];
        assert_eq!((round, queue.len()), (expected.to_vec(), 499));
    }

    #[test]
    fn a_full_queue_counts_what_it_drops_and_still_folds() {
        let mut queue = Queue::default();
        let mut push = |replica| queue.push(&notice(&format!("web-{replica}"), Code::Crashed, Time::default()));
        assert_eq!(((0..ROOM + 3).map(&mut push).sum::<usize>(), push(0)), (3, 0));
        assert_eq!(queue.take(1)[0].1.occurrences as usize, ROOM + 4);
    }
}
