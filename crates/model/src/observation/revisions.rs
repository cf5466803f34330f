//! A workload's revisions and how their templates differ. Of a variable or an argument, only that it changed is kept.

use schemars::JsonSchema;

use crate::{Name, Time, words};

facts! {
    /// One revision beside those before it.
    pub struct Revisions {
        /// The one that was asked about.
        pub own: Revision,
        /// The last few before it and any that has ready pods, the latest first.
        pub earlier: Vec<EarlierRevision>,
    }

    /// One version of a workload's template.
    #[derive(Default, JsonSchema)]
    #[serde(default)]
    pub struct Revision {
        /// The hash that its pods carry.
        pub hash: Name,
        /// Its number in `kubectl rollout history`, if the cluster told.
        pub number: Option<u64>,
        /// When it was first made.
        pub created: Option<Time>,
        /// Its `kubernetes.io/change-cause`, without any value that it sets.
        pub change_cause: Option<String>,
    }

    /// A revision, and what the one that was asked about has changed since.
    pub struct EarlierRevision {
        /// Which.
        pub revision: Revision,
        /// It has ready pods.
        pub is_serving: bool,
        /// From it to the later one.
        pub difference: Difference,
    }

    /// How one template differs from another.
    #[derive(Default)]
    pub struct Difference {
        /// The most telling first.
        pub changes: Vec<FieldChange>,
        /// Every field was compared, and no change is left out.
        pub is_complete: bool,
    }

    /// One field that differs.
    pub struct FieldChange {
        /// What it is about.
        pub kind: ChangeKind,
        /// Unset for the pod's own fields.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub container: Option<Name>,
        /// Its path within the container or the pod's spec.
        pub field: Name,
        /// What happened to it.
        pub action: ChangeAction,
        /// Its old value, if that may be shown.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub from: Option<Name>,
        /// Its new one, likewise.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub to: Option<Name>,
    }
}

words! {
    /// What a change to a template is about.
    pub enum ChangeKind {
        /// A whole container.
        Container,
        /// Its image.
        Image,
        /// `command` or `args`.
        Command,
        /// `env` or `envFrom`.
        Variable,
        /// A probe.
        Probe,
        /// Requests and limits.
        Resources,
        /// A volume or a mount.
        Volume,
        /// A security context, the service account, or a namespace of the host.
        Security,
        /// Any other field of the spec.
        Other,
        /// A label or an annotation.
        Metadata,
        /// An annotation that is only there to replace the pods, as that of `kubectl rollout restart` or a checksum.
        Restart,
    }

    /// What happened to a field.
    pub enum ChangeAction {
        /// It is new.
        Added,
        /// It has another value.
        Changed,
        /// It is gone.
        Removed,
    }
}
