//! What a command is asked about, spelled as kubectl or an alert spells it.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use podvitals_model::observation::Workload;
use podvitals_model::{Name, PodUid};

use super::exit::usage;
use super::screen::words;

/// How many pods are looked through for namesakes, and for names like a mistyped one.
pub(super) const CANDIDATES: usize = 1000;

/// Each kind, and kubectl's short name for it.
const KINDS: [(&str, &str); 10] = [
    ("Pod", "po"),
    ("Node", "no"),
    ("Service", "svc"),
    ("Deployment", "deploy"),
    ("StatefulSet", "sts"),
    ("DaemonSet", "ds"),
    ("ReplicaSet", "rs"),
    ("ReplicationController", "rc"),
    ("Job", "job"),
    ("CronJob", "cj"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Target {
    /// A pod, or failing that a workload, of this name.
    Pod(String),
    Uid(PodUid),
    Workload(Workload),
    Node(String),
    Service(String),
}

/// The kind that a word names, in any of kubectl's spellings. `kubectl get -o name` adds the API group.
pub(super) fn known_kind(word: &str) -> Option<&'static str> {
    let kind = word.split('.').next()?;
    let singular = kind.strip_suffix('s').unwrap_or(kind);
    let is_it = |(long, short): &&(&str, &str)| long.eq_ignore_ascii_case(singular) || short.eq_ignore_ascii_case(kind);
    KINDS.iter().find(is_it).map(|(long, _)| *long)
}

/// Whether it can be an object's name, and so cannot change a URL.
pub(super) fn is_word(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
}

/// Fails if a target was found in several.
pub(super) fn ensure_one_namespace<'a>(found_in: impl Iterator<Item = &'a Name>) -> anyhow::Result<()> {
    let namespaces: BTreeSet<_> = found_in.collect();
    if namespaces.len() > 1 {
        return Err(usage(format!("that name is used in {}: choose with -n", words::some(namespaces, 8))));
    }
    Ok(())
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, name) = text.trim().split_once('/').unwrap_or(("pod", text.trim()));
        if !is_word(kind) || !is_word(name) {
            return Err("expected NAME or KIND/NAME, such as deploy/web; a namespace goes after -n".to_owned());
        }
        Ok(match known_kind(kind).or(kind.split('.').next()).unwrap_or(kind) {
            "Pod" => Self::Pod(name.to_owned()),
            "Node" => Self::Node(name.to_owned()),
            "Service" => Self::Service(name.to_owned()),
            "uid" => Self::Uid(PodUid::new(name)),
            kind => Self::Workload(Workload { kind: kind.into(), name: name.into() }),
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pod(name) => write!(f, "pod/{name}"),
            Self::Service(name) => write!(f, "svc/{name}"),
            Self::Uid(uid) => write!(f, "uid/{uid}"),
            Self::Workload(Workload { kind, name }) => write!(f, "{kind}/{name}"),
            Self::Node(name) => write!(f, "node/{name}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_kind_is_the_same_target() {
        let cases = [
            ("web-1 po/web-1 Pod/web-1 pods/web-1", "pod/web-1"),
            ("deploy/web deployments/web deployment.apps/web Deployment/web", "Deployment/web"),
            ("sts/db statefulsets.apps/db", "StatefulSet/db"),
            ("svc/db service/db Services/db", "svc/db"),
            ("ds/log", "DaemonSet/log"),
            ("job.batch/once jobs/once", "Job/once"),
            ("no/ip-1.internal nodes/ip-1.internal", "node/ip-1.internal"),
            ("SparkApplication/pi", "SparkApplication/pi"),
        ];
        for (spellings, expected) in cases {
            for spelling in spellings.split(' ') {
                assert_eq!(spelling.parse::<Target>().unwrap().to_string(), expected);
            }
        }
    }

    #[test]
    fn what_could_change_a_url_is_refused() {
        for text in ["", "deploy/", "/web", "shop/deploy/web", "uid/..", "a?b", "a b"] {
            assert!(text.parse::<Target>().is_err(), "{text:?}");
        }
    }
}
