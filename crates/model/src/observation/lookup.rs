//! What the hub finds when it looks up the objects behind a pod's trouble.

use super::claim::ClaimState;
use super::controller::{Candidates, ControllerState, FailedRuns, JobOutcome, ObjectName, UpdateState};
use super::node_fit::NodeFit;
use super::peer::{Peer, PeerState};
use super::revisions::Revisions;
use super::spec::Workload;
use crate::{Name, Span, Time};

facts! {
    /// A question that the hub asked for a pod in trouble, and what it learnt.
    pub struct Lookup {
        /// What it asked.
        pub question: Question,
        /// What it learnt. It names nothing of another namespace.
        pub answer: Answer,
    }

    /// What a rule wants to know of the cluster. Names are those of the pod's own namespace.
    #[derive(Hash)]
    pub enum Question {
        /// How this PersistentVolumeClaim stands.
        Claim(Name),
        /// How a revision differs from those before it.
        Revisions {
            /// Whose.
            workload: Workload,
            /// Its hash. Without one, it is the latest.
            revision: Option<Name>,
        },
        /// Whether this controller still has something to create.
        Controller(ObjectName),
        /// Which objects there are of this one's kind. Its name may be empty.
        Candidates(ObjectName),
        /// How this workload replaces its pods.
        Update(Workload),
        /// This failed Job's limits, and what its pods died of.
        Job(Name),
        /// How this CronJob's runs have gone.
        CronJob(Name),
        /// What was behind a peer at a moment on the pod's clock, or with none, what is behind it now.
        Peer(Peer, Option<Time>),
        /// Why no node fits the pod.
        Nodes,
    }

    /// What came of a [`Question`].
    pub enum Answer {
        /// The API server did not tell.
        Failed(LookupFailure),
        /// To [`Question::Claim`].
        Claim(ClaimState),
        /// To [`Question::Revisions`], if the cluster still has the revision.
        Revisions(Option<Revisions>),
        /// To [`Question::Controller`].
        Controller(ControllerState),
        /// To [`Question::Candidates`].
        Candidates(Candidates),
        /// To [`Question::Update`].
        Update(UpdateState),
        /// To [`Question::Job`].
        Job(JobOutcome),
        /// To [`Question::CronJob`].
        CronJob(FailedRuns),
        /// To [`Question::Peer`].
        Peer(PeerState),
        /// To [`Question::Nodes`].
        Nodes(NodeFit),
    }

    /// Why a look-up gave nothing.
    #[derive(Copy)]
    pub enum LookupFailure {
        /// The hub may not read the object.
        Refused,
        /// The answer did not come in time.
        Slow,
        /// Any other error.
        Error,
    }
}

/// A question about one spell of trouble. Only an answer from that time explains it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inquiry {
    /// What to ask.
    pub question: Question,
    /// When the trouble began, on the pod's clock.
    pub since: Time,
    /// When it ended. Until then the hub asks again now and then.
    pub until: Option<Time>,
}

impl Inquiry {
    /// How long after the trouble an answer still counts, if none came during it.
    pub const LATEST_ANSWER: Span = Span::secs(300);

    /// Whether an answer at `time` is about this trouble.
    pub fn covers(&self, time: Time) -> bool {
        time >= self.since && self.until.is_none_or(|until| time - until <= Self::LATEST_ANSWER)
    }

    /// Whether a look-up at `time`, on the pod's clock, answers it.
    pub fn is_answered_by(&self, lookup: &Lookup, time: Time) -> bool {
        lookup.question == self.question && self.covers(time)
    }
}
