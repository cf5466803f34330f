//! The set of one pod's observations.

use std::mem::discriminant;

use crate::observation::PodSpec;
use crate::{Fact, Observation, PodUid, Time};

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

    /// Adds an observation, and says whether it was new. It may replace an older one, as a newer `Totals` does.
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
        let specs = self.observations.iter().filter_map(|observation| observation.fact.as_spec());
        // The hub's clock may put its view of the unscheduled pod after the agent's view of the bound one.
        specs.max_by_key(|spec| spec.node.is_some())
    }

    /// Keeps only the observations that `keep` picks. It is asked about each once, in order.
    pub fn retain(&mut self, keep: impl FnMut(&Observation) -> bool) {
        self.observations.retain(keep);
    }

    /// Where the observation is that says the same thing as this one about an earlier or later moment.
    fn rival_of(&self, observation: &Observation) -> Option<usize> {
        let (key, kind) = (observation.replacement_key()?, discriminant(&observation.fact));
        self.observations
            .iter()
            .rposition(|other| discriminant(&other.fact) == kind && other.replacement_key() == Some(key))
    }
}

/// Of two rivals, the greater stays. A gap that has an end outranks an open one, whenever that was noted.
fn rank(observation: &Observation) -> (Option<Time>, &Observation) {
    (if let Fact::Gap(gap) = &observation.fact { gap.end } else { None }, observation)
}

impl Extend<Observation> for PodHistory {
    fn extend<I: IntoIterator<Item = Observation>>(&mut self, observations: I) {
        for observation in observations {
            self.insert(observation);
        }
    }
}
