//! What changed since a workload last worked. The JSON form of these types is the HTTP API, so fields are only ever added.

use crate::observation::{ChangeAction, ChangeKind, Revision, Workload};
use crate::{Code, Name, Span, Time, answers, words};

answers! {
    /// One field in which a template differs from an earlier one.
    #[schemars(rename = "TemplateChange")]
    pub struct Change {
        /// What it is about.
        pub kind: ChangeKind,
        /// Null for the pod's own fields.
        pub container: Option<Name>,
        /// Its path within the container or the pod's spec, such as `env[PORT]`. Empty for a whole container.
        pub field: Name,
        /// What happened to it.
        pub action: ChangeAction,
        /// Its old value. Always null for a variable, an argument or an annotation.
        pub from: Option<Name>,
        /// Its new one, likewise.
        pub to: Option<Name>,
        /// The same in a few words.
        pub summary: String,
    }

    /// A workload that fails now, beside what last worked.
    pub struct Regression {
        /// The revision that fails. Null for a kind that has none, such as a CronJob.
        pub revision: Option<Revision>,
        /// Its most telling finding's code.
        pub code: Code,
        /// The pod that has that finding. Null if its pods cannot be created.
        pub pod: Option<Name>,
        /// Another workload that the pod could not reach, and that is at fault for that.
        pub dependency: Option<Workload>,
        /// When the pods that fail began to.
        pub since: Time,
        /// How many of its pods fail.
        pub failing_pods: u32,
        /// How many are ready and well.
        pub well_pods: u32,
        /// The node of all that fail, if it has none that is well and other nodes have.
        pub node: Option<Name>,
        /// The longest that one of its pods worked. Null if none did.
        pub worked_seconds: Option<Span>,
        /// When a pod that then worked last started, whatever its revision.
        pub last_good_start: Option<Time>,
        /// The last other revision that worked, which a rollback would go to.
        pub baseline: Option<Baseline>,
        /// What differs from that. Without revisions, from the last pod that worked.
        pub changes: Vec<Change>,
        /// Whole templates were compared. Otherwise changes may be missing, above all of variables and arguments.
        pub changes_complete: bool,
        /// The containers whose image has another digest than in any pod that worked.
        pub images: Vec<ImageChange>,
        /// Its ConfigMaps and Secrets that changed, are gone or could not be read. Only the plugin looks at them, with
        /// the caller's rights: otherwise it is null.
        pub config: Option<Vec<ConfigChange>>,
        /// One sentence on what changed. Empty if there is nothing to compare with.
        pub summary: String,
        /// A line for each change, and for who fails.
        pub evidence: Vec<String>,
        /// Whether going back to the baseline will help.
        pub rollback: Rollback,
        /// Why.
        pub rollback_reason: RollbackReason,
        /// Both in words. Empty if there is nothing to roll back to.
        pub rollback_summary: String,
    }

    /// The revision that a failing one is compared with.
    pub struct Baseline {
        /// Which.
        pub revision: Revision,
        /// How its pods are, or were.
        pub state: BaselineState,
        /// The longest that one of them worked, if any is known.
        pub worked_seconds: Option<Span>,
    }

    /// A container that runs another image than when it worked.
    pub struct ImageChange {
        /// Its name.
        pub container: Name,
        /// The image that it asks for.
        pub image: Name,
        /// The digest that worked: `@sha256:…` if a registry has it, and otherwise the runtime's own ID.
        pub from: Name,
        /// The one that fails.
        pub to: Name,
        /// It asked for the same image then, so the tag has moved.
        pub is_same_tag: bool,
    }

    /// A ConfigMap or a Secret, by its metadata alone.
    pub struct ConfigChange {
        /// Which of the two.
        pub kind: ConfigKind,
        /// Its name.
        pub name: Name,
        /// What is known of it.
        pub state: ConfigState,
        /// When its data was last written.
        pub time: Option<Time>,
    }
}

words! {
    /// How the pods of the revision that last worked are.
    pub enum BaselineState {
        /// Some are ready and well now.
        Serving,
        /// They worked, and none is ready now.
        Served,
        /// They have the same finding now.
        Failing,
        /// None is on record, so it is only the revision before.
        Unseen,
    }

    /// Where a pod's settings are kept.
    pub enum ConfigKind {
        /// A ConfigMap.
        #[strum(to_string = "ConfigMap")]
        ConfigMap,
        /// A Secret.
        #[strum(to_string = "Secret")]
        Secret,
    }

    /// What is known of a ConfigMap or a Secret.
    pub enum ConfigState {
        /// It was written after a pod that worked last started, and before the failure.
        Changed,
        /// It was last written after the failure began, which hides any earlier change.
        ChangedLater,
        /// A client that owns its data and a label such as the chart's version wrote it, so maybe only that changed.
        Touched,
        /// The pods need it, and it does not exist.
        Missing,
        /// The caller may not get it.
        Refused,
        /// The API server did not tell, or there were too many to ask about.
        Unread,
    }

    /// Whether a rollback will help.
    pub enum Rollback {
        /// The evidence points at the template.
        Helps,
        /// It points at something that a rollback leaves as it is.
        WillNotHelp,
        /// It points at both, or at neither.
        Unknown,
    }

    /// Why a rollback will help or not.
    pub enum RollbackReason {
        /// Only the new revision fails, and its template differs.
        NewRevisionFails,
        /// A ConfigMap or a Secret changed, and the template is not in doubt.
        ConfigChanged,
        /// An image's tag moved to another digest, and the template is not in doubt.
        TagMoved,
        /// The revision before fails in the same way.
        BaselineFails,
        /// The new revision only replaced the pods.
        OnlyRestarted,
        /// The pods' node is at fault.
        NodeFailed,
        /// The template changed, and so did a ConfigMap, a Secret or a tag.
        SeveralChanges,
        /// Only the new revision fails, but a ConfigMap or a Secret was written, maybe only in its labels.
        ConfigTouched,
        /// The template changed, and its pods fail because another workload is down.
        DependencyDown,
        /// It fails on one node and works on others.
        OneNode,
        /// The revision worked before it failed.
        WorkedBefore,
        /// The templates could not be compared, and the pods show no change.
        ChangesUnknown,
        /// No pod of the revision before is on record.
        BaselineUnseen,
        /// No other revision is known to have worked.
        NoBaseline,
    }
}

impl RollbackReason {
    /// The verdict that follows from it.
    pub fn rollback(self) -> Rollback {
        match self {
            Self::NewRevisionFails => Rollback::Helps,
            Self::ConfigChanged | Self::TagMoved | Self::BaselineFails | Self::OnlyRestarted | Self::NodeFailed => {
                Rollback::WillNotHelp
            }
            Self::SeveralChanges
            | Self::ConfigTouched
            | Self::DependencyDown
            | Self::OneNode
            | Self::WorkedBefore
            | Self::ChangesUnknown
            | Self::BaselineUnseen
            | Self::NoBaseline => Rollback::Unknown,
        }
    }
}

impl ConfigChange {
    /// Whether it may be why the pods fail.
    pub fn is_suspect(&self) -> bool {
        matches!(self.state, ConfigState::Changed | ConfigState::Missing)
    }
}
