//! How the pods behind a peer stood at one moment.
//!
//! The API server knows every pod, but only as it is now. The store knows how they were, what they listened on and
//! why they died, but only where an agent runs.

use std::collections::{BTreeMap, HashSet};

use podvitals_analysis::backend::{Backend, RECENT, had_turned};
use podvitals_api::http::Host;
use podvitals_cluster::{ListedPod, Service, now};
use podvitals_model::observation::{PeerFault, PortMismatch, Trouble, Workload};
use podvitals_model::service::ServiceSummary;
use podvitals_model::{CauseCode, Code, Name, PodUid, Time};
use podvitals_store::{LabelRule, Query, Result};

use crate::state::Hub;

/// The most histories that are read of the pods that are there, and as many of those that are gone.
const MOST_READ: usize = 16;

pub(super) struct Inspection<'a> {
    pub(super) hub: &'a Hub,
    pub(super) namespace: Name,
    pub(super) at: Time,
}

pub(super) enum Outcome {
    Fault(PeerFault),
    /// A pod may have served.
    Unexplained,
    /// There was none. These came just before or since.
    NoPod(Vec<Member>),
}

/// One pod at that moment.
pub(super) struct Member {
    workload: Workload,
    /// It was not ready, or one of its containers was down.
    is_out: bool,
    /// What it did in place of serving the port.
    instead: Option<PortMismatch>,
    trouble: Option<(Code, Option<CauseCode>)>,
}

impl Member {
    /// `listed` is the Ready condition that the API server gave.
    fn new(workload: Workload, known: Option<Backend>, listed: Option<(Time, bool)>, needs_ready: bool) -> Self {
        let readiness = known.as_ref().and_then(|known| known.readiness).max(listed);
        let is_unready = readiness.is_some_and(|(_, is_ready)| !is_ready);
        let (is_down, instead, trouble) = known.map(|it| (it.is_down, it.instead, it.trouble)).unwrap_or_default();
        // With no readiness probe, a pod is ready again as soon as it has been restarted.
        let is_starting = instead == Some(PortMismatch::Listens(Vec::new())) && (is_unready || trouble.is_some());
        Self { workload, is_out: is_down || is_starting || (is_unready && needs_ready), instead, trouble }
    }

    fn may_serve(&self) -> bool {
        !self.is_out && self.instead.is_none()
    }
}

impl Inspection<'_> {
    /// `meant` are those of `all` the selected pods that the client asked for.
    pub(super) fn of_service<'p>(
        &self,
        service: &Service,
        target: Option<&Name>,
        meant: impl Iterator<Item = &'p ListedPod>,
        all: impl Iterator<Item = &'p ListedPod>,
    ) -> Result<Outcome> {
        let (number, needs_ready) = (target.and_then(|target| target.parse().ok()), !service.publishes_unready);
        let is_live = |pod: &&ListedPod| pod.created <= self.at && pod.deleted.is_none_or(|deleted| deleted > self.at);
        let (mut members, mut former) = (Vec::new(), Vec::new());
        for pod in meant.filter(is_live) {
            let named = pod.named_ports.iter().find(|(name, _)| Some(name) == target).map(|(_, port)| *port);
            let known = if members.len() < MOST_READ { self.backend(&pod.uid, number.or(named))? } else { None };
            if known.as_ref().is_some_and(|known| known.is_relabelled) {
                return Ok(Outcome::Unexplained);
            }
            let is_unread = members.len() >= MOST_READ;
            let mut member = Member::new(pod.workload.clone(), known, self.readiness(pod), needs_ready);
            if target.is_some() && number.or(named).is_none() {
                member.instead =
                    Some(PortMismatch::Names(pod.named_ports.iter().map(|(name, _)| name.clone()).collect()));
            } else if is_unread {
                // None of those that were read served the port, so one more of their workload will not.
                let like =
                    members.iter().take(MOST_READ).find(|read: &&Member| !read.is_out && read.workload == pod.workload);
                member.instead = like.and_then(|like| like.instead.clone());
            }
            if member.may_serve() {
                return Ok(Outcome::Unexplained);
            }
            members.push(member);
        }
        let mut seen = HashSet::new();
        for pod in all {
            if is_live(&pod) {
                seen.insert(&pod.uid);
            } else {
                former.push(Member::new(pod.workload.clone(), None, None, needs_ready));
            }
        }
        let rule = |(key, value): (&Name, &Name)| LabelRule {
            key: key.to_string(),
            values: vec![value.to_string()],
            negated: false,
        };
        let query = Query { labels: service.summary.selector.iter().map(rule).collect(), ..self.recent() };
        let others = self.hub.store.find(&query, seen.len() + MOST_READ)?;
        for (uid, _) in others.iter().filter(|(uid, _)| !seen.contains(uid)).take(MOST_READ) {
            let Some(known) = self.backend(uid, number)? else { continue };
            let pods = if known.is_live { &mut members } else { &mut former };
            pods.push(Member::new(known.workload.clone(), Some(known), None, needs_ready));
        }
        Ok(match fault(&members, &former, target) {
            Some(fault) => Outcome::Fault(fault),
            None if members.is_empty() => Outcome::NoPod(former),
            None => Outcome::Unexplained,
        })
    }

    /// A client of a pod's own address reaches it whether it is ready or not.
    pub(super) fn of_pod(&self, pod: &ListedPod, port: u16) -> Result<Option<PeerFault>> {
        let member = Member::new(pod.workload.clone(), self.backend(&pod.uid, Some(port))?, self.readiness(pod), false);
        Ok(fault(&[member], &[], Some(&port.to_string().into())))
    }

    /// For a workload that should have had pods. Its own finding, such as a quota's refusal, says why it had none.
    pub(super) fn of_podless(&self, workload: Workload, former: Vec<Member>) -> Result<PeerFault> {
        let (kind, name) = (Some(workload.kind.to_string()), Some(workload.name.to_string()));
        let query = Query { workload_kind: kind, workload: name, name: Some(String::new()), ..self.recent() };
        let mut own = None;
        for (uid, _) in self.hub.store.find(&query, MOST_READ)? {
            own = own.or(self.backend(&uid, None)?.and_then(|known| known.trouble));
        }
        let own = own.map(|(code, cause)| Trouble { code, cause, pods: 0 });
        Ok(PeerFault::Down { workload, pods: 0, trouble: own.or_else(|| Some(commonest(&former)?.1)) })
    }

    /// For a selector that no controller's template meets. `pods` are the namespace's.
    pub(super) fn of_unmatched(
        &self,
        service: &ServiceSummary,
        pods: &[ListedPod],
        client: &PodUid,
        former: Vec<Member>,
    ) -> Result<Option<PeerFault>> {
        let own = pods.iter().find(|pod| pod.uid == *client).map(|pod| &pod.workload);
        let near = || {
            let others = pods.iter().filter(|pod| Some(&pod.workload) != own && !service.selects(&pod.labels));
            others.filter(|pod| service.nearly_selects(&pod.labels))
        };
        for pod in near().take(MOST_READ) {
            if self.backend(&pod.uid, None)?.is_some_and(|known| known.is_relabelled) {
                return Ok(None);
            }
        }
        let nearest = service.nearest_labels(near().map(|pod| (&pod.workload, &pod.labels)));
        // The pods that it selected have gone, unless their workload has only taken other labels.
        let mut gone = former.iter().map(|member| &member.workload);
        Ok(Some(match gone.find(|gone| nearest.as_ref().is_none_or(|near| near.workload != **gone)) {
            Some(workload) => {
                let (workload, trouble) = commonest(&former).map_or((workload, None), |(its, it)| (its, Some(it)));
                PeerFault::Down { workload: workload.clone(), pods: 0, trouble }
            }
            None => PeerFault::NoMatch { selector: service.selector_text(), nearest },
        }))
    }

    fn recent(&self) -> Query {
        Query { namespaces: Some(vec![self.namespace.to_string()]), since: Some(self.at - RECENT), ..Query::default() }
    }

    fn readiness(&self, pod: &ListedPod) -> Option<(Time, bool)> {
        had_turned(pod.readiness, self.at).then_some(pod.readiness)
    }

    fn backend(&self, uid: &PodUid, port: Option<u16>) -> Result<Option<Backend>> {
        Ok(self.hub.store.load_pod(uid)?.map(|pod| Backend::of(&self.hub.history(pod), port, self.at, now())))
    }
}

/// None if there is no pod, or one may have served.
fn fault(members: &[Member], former: &[Member], target: Option<&Name>) -> Option<PeerFault> {
    if members.iter().any(Member::may_serve) {
        return None;
    }
    let up: Vec<_> = members.iter().filter(|member| !member.is_out).collect();
    if let Some(first) = up.first() {
        let instead = first.instead.clone().filter(|_| up.iter().all(|other| other.instead == first.instead))?;
        let (workload, target) = (first.workload.clone(), target?.clone());
        return Some(PeerFault::NotServed { workload, pods: up.len() as u32, target, instead });
    }
    let first = &members.first()?.workload;
    let (workload, trouble) =
        commonest(members).or_else(|| commonest(former)).map_or((first, None), |(its, it)| (its, Some(it)));
    let pods = members.iter().filter(|member| member.workload == *workload).count() as u32;
    Some(PeerFault::Down { workload: workload.clone(), pods, trouble })
}

/// The finding that most pods of one workload had, and its cause if they agree on that.
fn commonest(members: &[Member]) -> Option<(&Workload, Trouble)> {
    let mut causes = BTreeMap::<_, Vec<_>>::new();
    for (member, (code, cause)) in members.iter().filter_map(|member| Some((member, member.trouble?))) {
        causes.entry((&member.workload, code)).or_default().push(cause);
    }
    let ((workload, code), causes) = causes.into_iter().rev().max_by_key(|(_, causes)| causes.len())?;
    let cause = causes[0].filter(|_| causes.iter().all(|cause| *cause == causes[0]));
    Some((workload, Trouble { code, cause, pods: causes.len() as u32 }))
}
