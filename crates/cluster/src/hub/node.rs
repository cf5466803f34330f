//! A node, as far as it decides which pods it takes.

use k8s_openapi::api::core::v1::{NodeSelectorRequirement, NodeSelectorTerm, Taint};
use podvitals_model::Name;

use crate::amounts::Amounts;

/// The key that stands for a node's name in a [`Requirement`].
pub(super) const NAME_FIELD: &str = "metadata.name";

/// Cluster Autoscaler ends the machine first, and the Node goes only later. This taint is all that tells of it.
pub(super) const SCALE_DOWN_TAINT: &str = "ToBeDeletedByClusterAutoscaler";

pub(super) struct Node {
    pub(super) name: Name,
    pub(super) labels: Box<[(Name, Name)]>,
    /// Those that keep pods off.
    pub(super) taints: Vec<Taint>,
    pub(super) is_cordoned: bool,
    pub(super) allocatable: Amounts,
}

/// One requirement on a node's labels or name.
#[derive(Clone, Debug)]
pub(super) struct Requirement(pub(super) NodeSelectorRequirement);

impl Node {
    /// Cluster Autoscaler and Karpenter taint a node that they empty, and do not cordon it.
    pub(super) fn is_draining(&self) -> bool {
        let is_emptying = |taint: &Taint| [SCALE_DOWN_TAINT, "karpenter.sh/disrupted"].contains(&&*taint.key);
        self.is_cordoned || self.taints.iter().any(is_emptying)
    }

    pub(super) fn label(&self, key: &str) -> Option<&Name> {
        let label = self.labels.iter().find(|(known, _)| known == key).map(|(_, value)| value);
        label.or((key == NAME_FIELD).then_some(&self.name))
    }
}

impl Requirement {
    pub(super) fn new(key: &str, operator: &str, value: Option<&String>) -> Self {
        let values = value.map(|value| vec![value.clone()]);
        Self(NodeSelectorRequirement { key: key.into(), operator: operator.into(), values })
    }

    pub(super) fn all_of(term: &NodeSelectorTerm) -> Vec<Self> {
        term.match_expressions.iter().chain(&term.match_fields).flatten().cloned().map(Self).collect()
    }

    pub(super) fn values(&self) -> &[String] {
        self.0.values.as_deref().unwrap_or_default()
    }

    pub(super) fn is_met_by(&self, node: &Node) -> bool {
        let label = node.label(&self.0.key);
        let is_listed = label.is_some_and(|label| self.values().iter().any(|value| value == label));
        let order = || Some(label?.parse::<i64>().ok()?.cmp(&self.values().first()?.parse().ok()?));
        match self.0.operator.as_str() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => label.is_some(),
            "DoesNotExist" => label.is_none(),
            "Gt" => order().is_some_and(std::cmp::Ordering::is_gt),
            "Lt" => order().is_some_and(std::cmp::Ordering::is_lt),
            // A newer operator is not to be blamed.
            _ => true,
        }
    }
}

impl std::fmt::Display for Requirement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let key = &self.0.key;
        match (self.0.operator.as_str(), self.values()) {
            ("In", [value]) => write!(f, "{key}={value}"),
            ("NotIn", [value]) => write!(f, "{key}!={value}"),
            ("Gt", [value]) => write!(f, "{key}>{value}"),
            ("Lt", [value]) => write!(f, "{key}<{value}"),
            ("Exists", _) => write!(f, "{key}"),
            ("DoesNotExist", _) => write!(f, "!{key}"),
            (operator, values) => write!(f, "{key} {} ({})", operator.to_lowercase(), values.join(",")),
        }
    }
}
