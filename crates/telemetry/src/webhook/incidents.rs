//! Folds notices into incidents, and knows which are still to be sent. No I/O and no clock.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use podvitals_model::observation::Workload;
use podvitals_model::{Category, Code, Name, Severity, Span, Time};
use serde::{Deserialize, Serialize};

use crate::notice::Notice;

/// How many incidents may be open or unsent, whoever has them. Each takes about 2 KB.
pub(super) const ROOM: usize = 1000;
/// So that one tenant cannot silence the others, this many more are for nodes, and for namespaces that have few.
pub(super) const RESERVE: usize = 500;
pub(super) const FEW: usize = 10;
/// An incident waits this long for its other pods, its cause and its origin.
pub(super) const GATHER: Span = Span::secs(30);
/// Other findings that come this soon after the first are part of the same trouble.
const FOLLOW_UP: Span = Span::secs(120);
/// An incident is over when nothing has been heard of it for this long. The hub repeats what lasts every two minutes.
pub(super) const QUIET: Span = Span::secs(300);
/// An incident that could not be sent for this long is given up.
pub(super) const LONGEST_UNSENT: Span = Span::secs(24 * 3600);
/// The most pods and workloads that an incident names.
pub(super) const NAMED: usize = 20;

/// Whose trouble an incident is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Scope {
    Workload { namespace: Name, workload: Workload },
    Node(Name),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Incident {
    pub(super) scope: Scope,
    /// The most telling finding. Once it is sent, only its sentences and its cause change.
    pub(super) lead: Notice,
    pub(super) severity: Severity,
    pub(super) codes: BTreeSet<Code>,
    /// Each as `namespace/name`.
    pub(super) pods: BTreeSet<String>,
    /// Each as `namespace/Kind/name`.
    pub(super) workloads: BTreeSet<String>,
    pub(super) has_more_pods: bool,
    /// When the first of its gravest findings began.
    pub(super) began: Time,
    opened: Time,
    /// When it was last heard of, or was first sent if that is later.
    heard: Time,
    /// Set from the first try at sending it, which may have arrived.
    is_fixed: bool,
    /// When the webhook last took it.
    sent: Option<Time>,
    /// Set once it is over, until the webhook has been told.
    pub(super) ended: Option<Time>,
}

/// All that the webhook must remember.
#[derive(Serialize, Deserialize)]
pub(super) struct Incidents {
    /// What began before this may have been sent by a hub whose state is lost.
    since: Time,
    /// By a number that rises, and that no later state uses again.
    open: BTreeMap<i64, Incident>,
    /// It has changed in a way that a restart must not lose.
    #[serde(skip)]
    pub(super) is_unsaved: bool,
}

impl Incidents {
    pub(super) fn new(since: Time) -> Self {
        Self { since, open: BTreeMap::new(), is_unsaved: true }
    }

    /// Nothing could be heard while the hub was down, so that time ends no incident.
    pub(super) fn resume(&mut self, now: Time) {
        self.open.values_mut().for_each(|incident| incident.heard = now);
    }

    /// Takes what is wrong with one pod. Returns how many new findings it had no room for.
    pub(super) fn add(&mut self, notices: &[Notice], now: Time) -> usize {
        // A client's crash loop is its dependency's doing as much as its failed connection is.
        let origin = notices.iter().find_map(|notice| notice.origin.as_ref().filter(|it| **it != notice.workload));
        let mut notices: Vec<_> = notices.iter().collect();
        notices.sort_by_key(|notice| Reverse(notice.severity));
        let mut dropped = 0;
        for notice in notices {
            let of = |workload: &Workload| Scope::Workload {
                namespace: notice.namespace.clone(),
                workload: workload.clone(),
            };
            let scope = match (&notice.node, origin) {
                (Some(node), _) if notice.blames_node => Scope::Node(node.clone()),
                (_, Some(origin)) => {
                    // It was heard of before its origin was known.
                    let own = of(&notice.workload);
                    self.open.retain(|_, it| it.is_fixed || it.scope != own || it.lead.code != notice.code);
                    of(origin)
                }
                (_, None) => of(&notice.workload),
            };
            dropped += usize::from(!self.file(scope, notice, now) && notice.occurrences > 0);
        }
        dropped
    }

    /// Says whether there was room.
    fn file(&mut self, scope: Scope, notice: &Notice, now: Time) -> bool {
        let fitting = self.open.values_mut().filter(|it| it.scope == scope && it.takes(notice, now));
        if let Some(incident) = fitting.min_by_key(|it| !it.codes.contains(&notice.code)) {
            self.is_unsaved |= incident.add(notice, now);
        } else if self.has_room_for(&scope) {
            let id = self.open.last_key_value().map_or(0, |(last, _)| last + 1).max(now.as_nanos());
            self.open.insert(id, Incident::new(scope, notice, now));
            self.is_unsaved = true;
        } else {
            return false;
        }
        true
    }

    fn has_room_for(&self, scope: &Scope) -> bool {
        let has_few = || {
            let Scope::Workload { namespace: own, .. } = scope else { return true };
            let is_own = |it: &&Incident| matches!(&it.scope, Scope::Workload { namespace, .. } if namespace == own);
            self.open.values().filter(is_own).take(FEW).count() < FEW
        };
        self.open.len() < ROOM || (self.open.len() < ROOM + RESERVE && has_few())
    }

    /// Ends those that were quiet up to `heard_through`. Returns how many it gave up unsent.
    pub(super) fn expire(&mut self, heard_through: Time, now: Time) -> usize {
        for incident in self.open.values_mut().filter(|incident| incident.sent.is_some()) {
            if incident.ended.is_none() && heard_through - incident.heard >= QUIET {
                (incident.ended, self.is_unsaved) = (Some(now), true);
            }
        }
        let before = self.open.len();
        self.open.retain(|_, it| now - it.ended.or(it.sent.map(|_| now)).unwrap_or(it.opened) < LONGEST_UNSENT);
        self.is_unsaved |= self.open.len() < before;
        before - self.open.len()
    }

    /// For a webhook that is told of each incident once: the next to send.
    pub(super) fn next_message(&mut self, now: Time) -> Vec<(i64, Incident)> {
        self.open.retain(|_, incident| incident.ended.is_none());
        for incident in
            self.open.values_mut().filter(|it| it.began < self.since && it.sent.is_none() && it.is_ripe(now))
        {
            (incident.is_fixed, incident.sent) = (true, Some(now));
        }
        self.take(1, |incident| incident.sent.is_none() && incident.is_ripe(now))
    }

    /// For one that is told again every `period`, and of the end: up to `most` to send.
    pub(super) fn next_alerts(&mut self, period: Span, most: usize, now: Time) -> Vec<(i64, Incident)> {
        self.take(most, |it| it.ended.is_some() || it.sent.map_or(it.is_ripe(now), |sent| (now - sent).abs() >= period))
    }

    fn take(&mut self, most: usize, is_due: impl Fn(&Incident) -> bool) -> Vec<(i64, Incident)> {
        let due = self.open.iter_mut().filter(|(_, incident)| is_due(incident)).take(most);
        due.map(|(id, incident)| {
            self.is_unsaved |= !incident.is_fixed;
            incident.is_fixed = true;
            (*id, incident.clone())
        })
        .collect()
    }

    /// Notes that these need not be tried again. Returns how many of them were new.
    pub(super) fn settle(&mut self, sent: &[(i64, Incident)], now: Time) -> usize {
        let mut new = 0;
        for (id, as_sent) in sent {
            self.is_unsaved |= as_sent.sent.is_none() || as_sent.ended.is_some();
            if as_sent.ended.is_some() {
                self.open.remove(id);
            } else if let Some(incident) = self.open.get_mut(id)
                && incident.sent.replace(now).is_none()
            {
                // An alert that resolved at once would never be shown.
                incident.heard = now;
                new += 1;
            }
        }
        new
    }

    pub(super) fn unsent(&self) -> usize {
        self.open.values().filter(|incident| incident.sent.is_none()).count()
    }
}

impl Incident {
    fn new(scope: Scope, notice: &Notice, now: Time) -> Self {
        let mut incident = Self {
            scope,
            lead: notice.clone(),
            severity: notice.severity,
            codes: BTreeSet::new(),
            pods: BTreeSet::new(),
            workloads: BTreeSet::new(),
            has_more_pods: false,
            began: notice.time,
            opened: now,
            heard: now,
            is_fixed: false,
            sent: None,
            ended: None,
        };
        incident.add(notice, now);
        incident
    }

    fn is_ripe(&self, now: Time) -> bool {
        (now - self.opened).abs() >= GATHER
    }

    /// What is graver than the message that went out, or is another trouble, needs a message of its own.
    fn takes(&self, notice: &Notice, now: Time) -> bool {
        let follows = self.codes.contains(&notice.code)
            || is_symptom(notice)
            || self.is_from_client(notice)
            || now - self.opened < FOLLOW_UP;
        self.ended.is_none() && (!self.is_fixed || (follows && notice.severity <= self.severity))
    }

    fn is_from_client(&self, notice: &Notice) -> bool {
        matches!(&self.scope, Scope::Workload { workload, .. } if *workload != notice.workload)
    }

    /// Says whether that changed what is still to be sent, or which findings belong here.
    fn add(&mut self, notice: &Notice, now: Time) -> bool {
        let rank = |it: &Notice| (!self.is_from_client(it), it.severity, !is_symptom(it), it.cause.is_some());
        let (new, old) = (rank(notice), rank(&self.lead));
        let is_same = (&notice.uid, notice.code) == (&self.lead.uid, self.lead.code);
        let leads = (new > old || (new == old && is_same)) && (!self.is_fixed || notice.code == self.lead.code);
        let is_reworded = leads && (notice.cause, &notice.fix) != (self.lead.cause, &self.lead.fix);
        if leads {
            self.lead = notice.clone();
        }
        if !self.is_fixed && notice.severity >= self.severity {
            self.began = if notice.severity > self.severity { notice.time } else { self.began.min(notice.time) };
            self.severity = notice.severity;
        }
        let Notice { namespace, pod, workload: Workload { kind, name }, .. } = notice;
        if self.workloads.len() < NAMED {
            self.workloads.insert(format!("{namespace}/{kind}/{name}"));
        }
        let pod = Some(format!("{namespace}/{pod}")).filter(|it| !pod.is_empty() && !self.pods.contains(it));
        self.has_more_pods |= pod.is_some() && self.pods.len() >= NAMED;
        self.pods.extend(pod.filter(|_| !self.has_more_pods));
        self.heard = now;
        self.codes.insert(notice.code) || (is_reworded && self.sent.is_none())
    }
}

/// Whether it follows from other findings, as a Job's failure does from its pods'.
fn is_symptom(Notice { code, pod, .. }: &Notice) -> bool {
    matches!(code, Code::CrashLoop | Code::NotReady | Code::InitBlocked)
        || (pod.is_empty() && code.traits().category == Category::Crash)
}
