//! The set of one pod's observations.

use crate::observation::PodSpec;
use crate::{Fact, Observation, PodUid, Time, Timeline};

/// What is known of one pod: its observations, in order and without duplicates.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodHistory {
    uid: PodUid,
    observations: Vec<Observation>,
}

impl PodHistory {
    /// An empty history.
    pub fn new(uid: PodUid) -> Self {
        Self { uid, observations: Vec::new() }
    }

    /// The UID that its observations carry.
    pub fn uid(&self) -> &PodUid {
        &self.uid
    }

    /// Adds an observation, and says whether it was news. It may replace an older one, as a newer `Totals` does.
    pub fn insert(&mut self, mut observation: Observation) -> bool {
        // One copy of the UID serves the whole history.
        observation.pod = self.uid.clone();
        let Err(mut place) = self.observations.binary_search(&observation) else { return false };
        if let Some(rival) = self.rival_of(&observation) {
            if rank(&self.observations[rival]) > rank(&observation) {
                return false;
            }
            self.observations.remove(rival);
            place -= usize::from(rival < place);
        }
        self.observations.insert(place, observation);
        true
    }

    /// Whether it holds this very observation. A store may drop those that it no longer does.
    pub fn contains(&self, observation: &Observation) -> bool {
        self.observations.binary_search(observation).is_ok()
    }

    /// Its observations, by time.
    pub fn observations(&self) -> &[Observation] {
        &self.observations
    }

    /// The latest spec.
    pub fn spec(&self) -> Option<&PodSpec> {
        let specs = self.observations.iter().filter_map(|observation| match &observation.fact {
            Fact::Spec(spec) => Some(&**spec),
            _ => None,
        });
        // The hub's clock may put its view of the unscheduled pod after the agent's view of the bound one.
        specs.max_by_key(|spec| spec.node.is_some())
    }

    /// Keeps the history within its bounds, and says whether that changed it.
    ///
    /// Middle runs become counts, and the middle of any long series of like facts becomes a gap.
    pub fn compact(&mut self) -> bool {
        let Some(cut) = crate::compact::plan(self) else { return false };
        let mut keep = cut.keep.into_iter();
        self.observations.retain(|_| keep.next().unwrap_or(true));
        self.extend(cut.summaries);
        true
    }

    /// The answer as of `now`.
    pub fn timeline(&self, now: Time) -> Timeline {
        crate::derive::timeline(self, now)
    }

    /// Where the observation is that says the same thing as this one about an earlier or later moment.
    fn rival_of(&self, observation: &Observation) -> Option<usize> {
        let same_subject = |other: &Observation| match (&observation.fact, &other.fact) {
            (Fact::Totals(a), Fact::Totals(b)) => observation.container == other.container && a.since == b.since,
            (Fact::Gap(a), Fact::Gap(b)) => (a.start, a.reason) == (b.start, b.reason),
            (Fact::Elided(a), Fact::Elided(b)) => a.container == b.container,
            (Fact::ClockOffset(_), Fact::ClockOffset(_)) | (Fact::UsualStart(_), Fact::UsualStart(_)) => true,
            _ => false,
        };
        // Only the kinds above are their own rivals, which spares the rest a search.
        same_subject(observation).then(|| self.observations.iter().rposition(same_subject))?
    }
}

/// Of two rivals, the greater stays.
fn rank(observation: &Observation) -> (Option<Time>, &Observation) {
    let reach = match &observation.fact {
        Fact::Gap(gap) => gap.end,
        Fact::Elided(elided) => Some(elided.end),
        _ => None,
    };
    (reach, observation)
}

impl Extend<Observation> for PodHistory {
    fn extend<I: IntoIterator<Item = Observation>>(&mut self, observations: I) {
        for observation in observations {
            self.insert(observation);
        }
    }
}
