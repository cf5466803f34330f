//! Clients that could not reach one dependency, together with that dependency's own trouble.

use std::collections::{BTreeMap, BTreeSet};

use podvitals_model::incident::Incident;
use podvitals_model::observation::Workload;
use podvitals_model::{FindingOrigin, Name, Span, Time};

use super::found::{Found, group, names, shared};

/// Troubles this close are one: kubelet's longest back-off, and a start.
const LINK: Span = Span::secs(360);
/// How far an origin that is itself a client is followed.
const HOPS: usize = 4;

/// One dependency's outage.
pub(crate) struct Outage<'a> {
    /// Without its sentence.
    pub incident: Incident,
    /// What the first client could not reach.
    pub peer: &'a str,
    /// How many pods are clients, and of which workloads.
    pub clients: usize,
    pub workloads: BTreeSet<&'a Workload>,
    /// Every finding that is part of it.
    pub(super) findings: Vec<Found<'a>>,
}

/// What clients have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Dependency<'a> {
    Origin(&'a Name, Workload),
    /// A name with no dot means something else in each namespace.
    Peer(&'a str, Option<&'a Name>),
}

pub(super) fn find<'a>(findings: &[Found<'a>]) -> Vec<Outage<'a>> {
    let mut clients: Vec<_> = findings.iter().copied().filter(|(_, finding)| finding.peer.is_some()).collect();
    if clients.is_empty() {
        return Vec::new();
    }
    clients.sort_by_key(|(pod, finding)| (finding.time, &pod.uid));
    let roots = Roots::of(&clients);
    let by_workload = group(findings.iter().copied(), |(pod, _)| (&pod.namespace, &pod.workload));
    let mut outages = Vec::new();
    for same in group(clients.iter().copied(), |found| roots.dependency(found)).into_values() {
        for spell in spells(same) {
            let origins = spell.iter().filter_map(|found| roots.root(*found));
            let origin = origins.max_by_key(|origin| (origin.code.is_some(), origin.service.is_some()));
            let own = origin.and_then(|origin| by_workload.get(&(&origin.namespace, origin.workload.as_ref()?)));
            outages.extend(Outage::of(origin, own.map_or(&[][..], Vec::as_slice), spell));
        }
    }
    outages
}

/// The latest origin that is known of each peer, and of each workload that is a client.
struct Roots<'a> {
    of_peer: BTreeMap<Dependency<'a>, &'a FindingOrigin>,
    of_workload: BTreeMap<(&'a Name, &'a Workload), (&'a FindingOrigin, Time, Time)>,
}

impl<'a> Roots<'a> {
    /// `clients` are in order of time.
    fn of(clients: &[Found<'a>]) -> Self {
        let mut roots = Self { of_peer: BTreeMap::new(), of_workload: BTreeMap::new() };
        for &(pod, finding) in clients {
            let Some(origin) = &finding.origin else { continue };
            roots.of_peer.insert(peer((pod, finding)), origin);
            let (start, end) = (finding.time, finding.lasted_until());
            let known = roots.of_workload.entry((&pod.namespace, &pod.workload)).or_insert((origin, start, end));
            let goes_on = known.0.key() == origin.key() && is_linked(known.2, start);
            *known = if goes_on { (origin, known.1, known.2.max(end)) } else { (origin, start, end) };
        }
        roots
    }

    /// The finding's origin, or that origin's own if it was a client at the time.
    fn root(&self, (_, finding): Found<'a>) -> Option<&'a FindingOrigin> {
        let upstream = |origin: &&'a FindingOrigin| {
            let &(next, start, end) = self.of_workload.get(&(&origin.namespace, origin.workload.as_ref()?))?;
            (is_linked(end, finding.time) && is_linked(finding.lasted_until(), start)).then_some(next)
        };
        std::iter::successors(finding.origin.as_ref(), upstream).take(HOPS).last()
    }

    /// A client that has no origin, such as one of another namespace, goes with those of the same peer that have.
    fn dependency(&self, found: Found<'a>) -> Dependency<'a> {
        match self.root(found).or_else(|| self.of_peer.get(&peer(found)).copied()).map(FindingOrigin::key) {
            Some((namespace, workload)) => Dependency::Origin(namespace, workload),
            None => peer(found),
        }
    }
}

fn peer((pod, finding): Found<'_>) -> Dependency<'_> {
    let peer = finding.peer.as_deref().unwrap_or_default();
    Dependency::Peer(peer, (!peer.contains(['.', ':'])).then_some(&pod.namespace))
}

/// Whether what begins at `start` follows closely enough on what lasted until `end`.
fn is_linked(end: Time, start: Time) -> bool {
    start - LINK <= end
}

/// Cuts findings that are in order of time wherever all was well for a while.
fn spells(findings: Vec<Found<'_>>) -> Vec<Vec<Found<'_>>> {
    let (mut spells, mut end) = (Vec::<Vec<Found>>::new(), Time::default());
    for found in findings {
        match spells.last_mut().filter(|_| is_linked(end, found.1.time)) {
            Some(spell) => spell.push(found),
            None => spells.push(vec![found]),
        }
        end = end.max(found.1.lasted_until());
    }
    spells
}

impl<'a> Outage<'a> {
    /// `own` are all the findings of the origin's workload.
    fn of(origin: Option<&FindingOrigin>, own: &[Found<'a>], clients: Vec<Found<'a>>) -> Option<Self> {
        let (first, last) = (clients.first()?.1, clients.last()?.1);
        let until = clients.iter().map(|(_, finding)| finding.lasted_until()).max()?;
        let code = origin.and_then(|origin| origin.code);
        let is_part = |(_, finding): &Found| {
            Some(finding.code) == code
                && is_linked(finding.lasted_until(), first.time)
                && is_linked(until, finding.time)
        };
        let findings: Vec<_> = own.iter().copied().filter(is_part).chain(clients.iter().copied()).collect();
        let incident = Incident {
            code: code.unwrap_or(first.code),
            start: findings.iter().map(|(_, finding)| finding.time).min()?,
            end: findings.iter().map(|(_, finding)| finding.time).fold(last.time, Time::max),
            node: None,
            workload: shared(&findings, |pod| (&pod.namespace, &pod.workload)).map(|(_, workload)| workload.clone()),
            origin: origin.cloned(),
            pods: Some(names(&findings)).filter(|pods| pods.len() > 1)?,
            summary: String::new(),
        };
        let (peer, workloads) = (first.peer.as_deref()?, clients.iter().map(|(pod, _)| &pod.workload).collect());
        Some(Self { incident, peer, clients: names(&clients).len(), workloads, findings })
    }
}
