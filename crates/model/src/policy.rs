//! What each kind of fact means for storage, shipping and export. A new kind does not compile until it is here.

use std::mem::{Discriminant, discriminant};

use crate::observation::{Collector, Fact, GapReason, KubeEventKind, Observation, Question, Role, WordsSource};
use crate::{ContainerId, Name, Time};

/// How facts of one kind are handled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy<'a> {
    /// Who may state it.
    pub producer: Producer,
    /// Set if a later fact with the same key takes its place.
    pub replacement: Option<ReplacementKey<'a>>,
    /// The container that it names, if it does.
    pub container: Option<&'a Name>,
    /// What compaction may do with it.
    pub retention: Retention,
    /// How soon the hub wants it.
    pub urgency: Urgency,
    /// Whether it may leave the cluster as it is.
    pub sensitivity: Sensitivity,
    /// The agent holds it back, and stores it only if its run has a finding that wants it.
    pub is_only_for_trouble: bool,
}

/// Who may state a fact. The hub refuses an agent's word for what only it can know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Producer {
    /// The agent on the pod's node.
    Agent,
    /// The hub.
    Hub,
    /// Whichever follows the pod at the time.
    Either,
}

/// What two facts of one pod share if they say the same thing about an earlier and a later moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is named after its kind of fact")]
pub enum ReplacementKey<'a> {
    Totals { since: Time },
    Gap { start: Time, reason: GapReason, collector: Option<Collector> },
    Elided { container: &'a Name },
    Past { from_hub: bool },
    LastWords { source: WordsSource },
    ClockOffset,
    UsualStart,
}

/// What compaction may do with a fact, besides dropping it with its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Retention {
    /// Of many of one kind and group, the first and the last few stay.
    Ends(Group),
    /// It is a point of a time series, whose older points are thinned out.
    Thinned,
    /// It stands for what was dropped, so it stays.
    Summary,
}

/// Facts of one kind that are bounded apart, so that a flood of one does not push out the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Group {
    /// Any other.
    Rest,
    /// Those about processes of one role.
    Role(Discriminant<Role>),
    /// Events of one kind.
    Event(Discriminant<KubeEventKind>),
    /// Answers to one kind of question.
    Lookup(Discriminant<Question>),
}

/// How soon a fact is wanted at the hub.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// Every running pod makes these.
    Routine,
    /// It changes an answer.
    Prompt,
    /// It is part of a death, and the node itself may be next.
    Death,
}

/// Whether a fact may leave the cluster as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sensitivity {
    /// It holds nothing that a tenant would call a secret.
    Plain,
    /// It may hold a program's arguments.
    Arguments,
    /// It is text from a container's log, which takes the right to `pods/log`.
    Log,
}

impl Fact {
    /// How it is handled.
    pub fn policy(&self) -> Policy<'_> {
        use Producer::{Agent, Either, Hub};
        use Sensitivity::{Arguments, Log, Plain};
        use Urgency::{Death, Prompt, Routine};

        let policy = |producer, urgency, sensitivity| Policy {
            producer,
            replacement: None,
            container: None,
            retention: Retention::Ends(Group::Rest),
            urgency,
            sensitivity,
            is_only_for_trouble: false,
        };
        let death_if_init = |role| if role == Role::Init { Death } else { Prompt };
        match self {
            Self::Spec(_) | Self::Status(_) => policy(Either, Prompt, Plain),
            Self::Container(status) => policy(Either, Prompt, Plain).names(Some(&status.name)),
            Self::Removed(_) => policy(Either, Death, Plain),
            Self::Created | Self::Adopted | Self::Released | Self::Listening(_) => policy(Agent, Prompt, Plain),
            Self::Named(name) => policy(Agent, Prompt, Plain).names(Some(name)),
            Self::Exec(exec) => policy(Agent, Prompt, Arguments).by_role(exec.process.role),
            Self::Exit(exit) => policy(Agent, death_if_init(exit.process.role), Plain).by_role(exit.process.role),
            Self::Signal(sent) => policy(Agent, death_if_init(sent.target.role), Plain).by_role(sent.target.role),
            Self::Oom(_) | Self::Fault(_) => policy(Agent, Death, Plain),
            Self::FailedCalls(_) | Self::Activity(_) => policy(Agent, Death, Plain).only_for_trouble(),
            Self::LastWords(words) => policy(Agent, Death, Log)
                .replaces(ReplacementKey::LastWords { source: words.source })
                .only_for_trouble(),
            Self::Throttled(_) => policy(Agent, Routine, Plain),
            Self::Totals(totals) => {
                policy(Agent, Routine, Plain).replaces(ReplacementKey::Totals { since: totals.since })
            }
            Self::Sample(_) => policy(Agent, Routine, Plain).kept(Retention::Thinned),
            Self::Event(event) => policy(Hub, Prompt, Plain)
                .names(event.container.as_ref())
                .kept(Retention::Ends(Group::Event(discriminant(&event.kind)))),
            Self::Lookup(lookup) => {
                policy(Hub, Prompt, Plain).kept(Retention::Ends(Group::Lookup(discriminant(&lookup.question))))
            }
            Self::Serves(_) | Self::Node(_) | Self::Refused(_) => policy(Hub, Prompt, Plain),
            Self::Controller(_) | Self::Drain(_) => policy(Hub, Prompt, Plain),
            Self::ClockOffset(_) => policy(Hub, Prompt, Plain).replaces(ReplacementKey::ClockOffset),
            Self::UsualStart(_) => policy(Either, Prompt, Plain).replaces(ReplacementKey::UsualStart),
            Self::Gap(gap) => {
                let key = ReplacementKey::Gap { start: gap.start, reason: gap.reason, collector: gap.collector };
                let producer = if gap.reason == GapReason::HubDown { Hub } else { Either };
                let policy = policy(producer, Prompt, Plain).replaces(key);
                // Every later time rests on a step back.
                if gap.reason == GapReason::Trimmed || gap.back { policy.kept(Retention::Summary) } else { policy }
            }
            Self::Elided(elided) => policy(Either, Prompt, Plain)
                .replaces(ReplacementKey::Elided { container: &elided.container })
                .kept(Retention::Summary),
            Self::Reduced => policy(Hub, Routine, Plain).kept(Retention::Summary),
            Self::Past(past) => policy(if past.from_hub { Hub } else { Either }, Routine, Plain)
                .replaces(ReplacementKey::Past { from_hub: past.from_hub })
                .kept(Retention::Summary),
        }
    }

    /// Whether it takes the right to `pods/log` to see it.
    pub fn is_log(&self) -> bool {
        self.policy().sensitivity == Sensitivity::Log
    }

    /// What of it may leave the cluster, if anything. Text from a log leaves only when it is asked for.
    pub fn redacted(mut self, with_log: bool) -> Option<Self> {
        match self.policy().sensitivity {
            Sensitivity::Plain => {}
            Sensitivity::Log => return with_log.then_some(self),
            Sensitivity::Arguments => {
                if let Self::Exec(exec) = &mut self {
                    exec.arguments = None;
                }
            }
        }
        Some(self)
    }
}

impl Observation {
    /// Set if a later observation of the pod with the same key takes its place.
    pub fn replacement_key(&self) -> Option<(Option<ContainerId>, ReplacementKey<'_>)> {
        let key = self.fact.policy().replacement?;
        Some((
            self.container.filter(|_| matches!(key, ReplacementKey::Totals { .. } | ReplacementKey::LastWords { .. })),
            key,
        ))
    }
}

impl<'a> Policy<'a> {
    fn replaces(self, key: ReplacementKey<'a>) -> Self {
        Self { replacement: Some(key), ..self }
    }

    fn names(self, container: Option<&'a Name>) -> Self {
        Self { container, ..self }
    }

    fn kept(self, retention: Retention) -> Self {
        Self { retention, ..self }
    }

    fn only_for_trouble(self) -> Self {
        Self { is_only_for_trouble: true, ..self }
    }

    fn by_role(self, role: Role) -> Self {
        self.kept(Retention::Ends(Group::Role(discriminant(&role))))
    }
}
