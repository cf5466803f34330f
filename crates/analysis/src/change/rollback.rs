//! Whether a rollback will help.

use podvitals_model::change::{BaselineState, ConfigChange, ConfigState, Regression, RollbackReason};
use podvitals_model::observation::ChangeKind;
use podvitals_model::{Category, Code, Time};

use crate::render;

/// Memory is the new revision's fault if pods of the one before lasted this many times longer.
const OUTLASTED: f64 = 10.0;

/// Sets the verdict and the sentences from the rest.
pub(super) fn conclude(regression: &mut Regression, now: Time) {
    regression.rollback_reason = reason(regression);
    regression.rollback = regression.rollback_reason.rollback();
    render::change::regression(regression, now);
}

fn reason(regression: &Regression) -> RollbackReason {
    let Regression { baseline, worked_seconds: worked, changes_complete, code, .. } = regression;
    let has_moved = regression.images.iter().any(|image| image.is_same_tag);
    let has_config = regression.config.iter().flatten().any(ConfigChange::is_suspect);
    let is_touched = regression.config.iter().flatten().any(|config| config.state == ConfigState::Touched);
    let differs = regression.changes.iter().any(|change| change.kind != ChangeKind::Restart);
    let doubts_template = worked.is_none() && baseline.is_some() && (differs || !changes_complete);
    let state = baseline.as_ref().map(|baseline| baseline.state);
    let is_outlasted = || {
        let before = baseline.as_ref().and_then(|baseline| baseline.worked_seconds);
        code.traits().category == Category::Memory
            && *code != Code::OomNode
            && before >= worked.map(|it| it * OUTLASTED)
    };
    match state {
        _ if *code == Code::NodeLost => RollbackReason::NodeFailed,
        _ if has_moved && !doubts_template => RollbackReason::TagMoved,
        _ if has_config && !doubts_template => RollbackReason::ConfigChanged,
        Some(BaselineState::Failing) => RollbackReason::BaselineFails,
        _ if has_moved || has_config => RollbackReason::SeveralChanges,
        _ if regression.node.is_some() => RollbackReason::OneNode,
        _ if worked.is_some() && !(differs && is_outlasted()) => RollbackReason::WorkedBefore,
        None => RollbackReason::NoBaseline,
        _ if !differs && *changes_complete => RollbackReason::OnlyRestarted,
        _ if regression.dependency.is_some() => RollbackReason::DependencyDown,
        _ if !differs => RollbackReason::ChangesUnknown,
        Some(BaselineState::Unseen) => RollbackReason::BaselineUnseen,
        _ if is_touched => RollbackReason::ConfigTouched,
        Some(BaselineState::Serving | BaselineState::Served) => RollbackReason::NewRevisionFails,
    }
}
