//! Pod templates in a form that can be compared. Their hashes could be used to test guesses of a secret, so nothing here
//! can be serialized.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use crate::Name;
use crate::change::ConfigKind;
use crate::observation::{ChangeAction, ChangeKind, Difference, EarlierRevision, FieldChange, Revision, Revisions};

/// The most fields of one template that are compared.
const MOST_FIELDS: usize = 1024;
/// The most changes in one difference.
const MOST_CHANGES: usize = 32;
/// How many revisions before one are compared with it, and as many again that have ready pods.
const MOST_EARLIER: usize = 3;

/// A template's fields, by container and path.
#[derive(Default)]
pub struct Template {
    fields: BTreeMap<(Option<Name>, Name), Field>,
    /// Some fields are not known.
    pub is_partial: bool,
    /// The same for two templates only if all of them is.
    pub hash: u64,
    /// The ConfigMaps and Secrets that it names, and whether it needs each.
    pub configs: BTreeMap<(ConfigKind, Name), bool>,
}

struct Field {
    kind: ChangeKind,
    hash: u64,
    shown: Option<Name>,
}

/// A revision that the cluster still has.
pub struct KnownRevision {
    /// Which.
    pub revision: Revision,
    /// It has ready pods.
    pub is_serving: bool,
    /// What its pods are made from.
    pub template: Template,
}

/// The revisions of one workload, the latest first.
pub struct History(Vec<Arc<KnownRevision>>);

/// A hash that is the same throughout one process.
pub fn hash_of(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

impl Template {
    /// Adds a field. One with no path stands for its whole container, and `a` for all of `a.b` when it comes or goes.
    pub fn set(&mut self, container: Option<&Name>, path: Name, kind: ChangeKind, hash: u64, shown: Option<Name>) {
        if self.fields.len() < MOST_FIELDS {
            self.fields.insert((container.cloned(), path), Field { kind, hash, shown });
        } else {
            self.is_partial = true;
        }
    }

    /// What differs from `earlier`.
    pub fn since(&self, earlier: &Self) -> Difference {
        let has_only_one = |container: &Option<Name>, path: &str| {
            let key = (container.clone(), Name::from(path));
            self.fields.contains_key(&key) != earlier.fields.contains_key(&key)
        };
        let is_cut = self.fields.len().max(earlier.fields.len()) == MOST_FIELDS;
        let keys: BTreeSet<_> = self.fields.keys().chain(earlier.fields.keys()).collect();
        let change = |key: &(Option<Name>, Name)| {
            let ((container, path), from, to) = (key, earlier.fields.get(key), self.fields.get(key));
            let is_part_of_another = (!path.is_empty() && has_only_one(container, ""))
                || path.match_indices('.').any(|(end, _)| has_only_one(container, &path[..end]));
            let action = match (from, to) {
                _ if is_part_of_another => return None,
                (Some(from), Some(to)) if from.hash == to.hash => return None,
                (Some(_), Some(_)) => ChangeAction::Changed,
                // It may only have fallen on the other side of the limit.
                _ if is_cut => return None,
                (None, _) => ChangeAction::Added,
                (_, None) => ChangeAction::Removed,
            };
            let kind = to.or(from)?.kind;
            let [from, to] = [from, to].map(|field| field?.shown.clone());
            let (from, to) = if from == to { (None, None) } else { (from, to) };
            Some(FieldChange { kind, container: container.clone(), field: path.clone(), action, from, to })
        };
        let mut changes: Vec<_> = keys.into_iter().filter_map(change).collect();
        let is_whole = !self.is_partial && !earlier.is_partial;
        if changes.is_empty() && is_whole && self.hash != earlier.hash {
            let (kind, field, action) = (ChangeKind::Other, "the order of a list".into(), ChangeAction::Changed);
            changes.push(FieldChange { kind, container: None, field, action, from: None, to: None });
        }
        changes.sort();
        let is_complete = is_whole && changes.len() <= MOST_CHANGES;
        changes.truncate(MOST_CHANGES);
        Difference { changes, is_complete }
    }
}

impl FromIterator<Arc<KnownRevision>> for History {
    fn from_iter<I: IntoIterator<Item = Arc<KnownRevision>>>(revisions: I) -> Self {
        let mut revisions = Vec::from_iter(revisions);
        revisions.sort_by_key(|known| Reverse(known.revision.number));
        Self(revisions)
    }
}

impl History {
    /// The latest first.
    pub fn all(&self) -> impl Iterator<Item = &KnownRevision> {
        self.0.iter().map(Arc::as_ref)
    }

    /// The revision of that hash.
    pub fn get(&self, hash: &str) -> Option<&KnownRevision> {
        self.all().find(|known| known.revision.hash == hash)
    }

    /// The revision of that hash, or else the latest, beside those before it.
    pub fn compare(&self, hash: Option<&str>) -> Option<Revisions> {
        let place = self.all().position(|known| hash.is_none_or(|hash| known.revision.hash == hash))?;
        let (own, before) = self.0[place..].split_first()?;
        let serving = before.iter().skip(MOST_EARLIER).filter(|known| known.is_serving).take(MOST_EARLIER);
        let earlier = before.iter().take(MOST_EARLIER).chain(serving).map(|known| EarlierRevision {
            revision: known.revision.clone(),
            is_serving: known.is_serving,
            difference: own.template.since(&known.template),
        });
        // A controller copies the annotation to each new revision until someone changes it.
        let is_stale = before.first().is_some_and(|last| last.revision.change_cause == own.revision.change_cause);
        let change_cause = own.revision.change_cause.clone().filter(|_| !is_stale);
        Some(Revisions { own: Revision { change_cause, ..own.revision.clone() }, earlier: earlier.collect() })
    }
}
