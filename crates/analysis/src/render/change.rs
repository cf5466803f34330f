//! What changed, and whether a rollback will help, in words.

use podvitals_model::change::{
    BaselineState, Change, ConfigChange, ConfigState, ImageChange, Regression, RollbackReason,
};
use podvitals_model::observation::{ChangeAction, ChangeKind, Difference, FieldChange, Revision, Workload};
use podvitals_model::{Span, Time};

use super::amounts::count;

/// The changes, and whether they are all.
pub(crate) fn changes(difference: Difference) -> (Vec<Change>, bool) {
    (difference.changes.into_iter().map(change).collect(), difference.is_complete)
}

fn change(FieldChange { kind, container, field, action, from, to }: FieldChange) -> Change {
    let variable = field.strip_prefix("env[").and_then(|rest| rest.strip_suffix(']'));
    let what = match (&container, variable) {
        (Some(container), _) if field.is_empty() => format!("container {container}"),
        (Some(container), Some(variable)) => format!("{container}: variable {variable}"),
        (Some(container), None) => format!("{container}: {field}"),
        (None, _) => field.to_string(),
    };
    let summary = match (action, &from, &to) {
        _ if field.ends_with("/restartedAt]") => "the pods were restarted".to_owned(),
        (ChangeAction::Changed, Some(from), Some(to)) => format!("{what} {from} → {to}"),
        (ChangeAction::Added, _, Some(value)) | (ChangeAction::Removed, Some(value), _) => {
            format!("{what} {action} ({value})")
        }
        _ => format!("{what} {action}"),
    };
    Change { kind, container, field, action, from, to, summary }
}

pub(crate) fn regression(regression: &mut Regression, now: Time) {
    regression.summary = summary(regression, now);
    regression.evidence = evidence(regression, now);
    regression.rollback_summary = rollback(regression).unwrap_or_default();
}

fn name(revision: &Revision) -> String {
    revision.number.map_or_else(|| format!("revision {}", revision.hash), |number| format!("revision {number}"))
}

fn ago(time: Time, now: Time) -> String {
    format!("{} ago", Span::secs((now - time).as_secs().max(0.0) as i64))
}

fn dated(revision: &Revision, now: Time) -> String {
    name(revision) + &revision.created.map(|time| format!(" ({})", ago(time, now))).unwrap_or_default()
}

fn moved_tags(regression: &Regression) -> impl Iterator<Item = &ImageChange> {
    regression.images.iter().filter(|image| image.is_same_tag)
}

/// What changed that no template holds.
fn outside(regression: &Regression) -> Vec<String> {
    let config = regression.config.iter().flatten().filter(|config| config.is_suspect());
    let tags = moved_tags(regression).map(|image| format!("the image behind {}", image.image));
    tags.chain(config.map(|config| format!("{} {}", config.kind, config.name))).collect()
}

fn blames_template(regression: &Regression) -> bool {
    matches!(regression.rollback_reason, RollbackReason::NewRevisionFails | RollbackReason::ConfigTouched)
}

fn summary(regression: &Regression, now: Time) -> String {
    let Regression { revision, baseline, changes, .. } = regression;
    let outside = outside(regression).join(", ");
    let is_template_cleared =
        matches!(regression.rollback_reason, RollbackReason::ConfigChanged | RollbackReason::TagMoved);
    match (revision, baseline, regression.worked_seconds) {
        _ if is_template_cleared && regression.last_good_start.is_some() => format!("{outside}, since it last worked"),
        _ if is_template_cleared => format!("{outside}, before it failed"),
        (None, ..) if changes.is_empty() => String::new(),
        (None, ..) => "its spec, since the last pod that worked".to_owned(),
        (Some(own), _, Some(worked)) if !blames_template(regression) => {
            format!("nothing in the template since {}, which worked for {worked}", dated(own, now))
        }
        (Some(own), Some(baseline), _) => {
            let which = if baseline.state == BaselineState::Unseen { "the one before" } else { "the last that worked" };
            format!("{} replaced {}, {which}", dated(own, now), name(&baseline.revision))
        }
        (Some(own), None, _) if regression.node.is_some() => format!("nothing known since {}", dated(own, now)),
        (Some(_), None, _) => String::new(),
    }
}

fn evidence(regression: &Regression, now: Time) -> Vec<String> {
    let Regression { revision, baseline, changes, .. } = regression;
    let mut lines: Vec<_> = moved_tags(regression).map(moved).collect();
    lines.extend(regression.config.iter().flatten().filter_map(|config| config_change(config, now)));
    let (own, before) = (revision.as_ref().map(name), baseline.as_ref().map(|baseline| name(&baseline.revision)));
    let is_older = regression.worked_seconds.is_some() && !blames_template(regression);
    let prefix = own.as_ref().filter(|_| is_older).map(|own| format!("Earlier, with {own}: ")).unwrap_or_default();
    let told = changes.iter().filter(|change| !(is_older && change.kind == ChangeKind::Restart));
    lines.extend(told.map(|change| format!("{prefix}{}", change.summary)));
    lines.extend(revision.iter().flat_map(|own| &own.change_cause).map(|cause| format!("Change cause: {cause}")));
    if !regression.changes_complete && (baseline.is_some() || !changes.is_empty()) {
        lines.push("More may have changed: not every field, variable and argument could be compared".to_owned());
    }
    let failing = count(regression.failing_pods, "pod");
    match (&regression.node, own.zip(before), baseline.as_ref().map(|baseline| baseline.state)) {
        (Some(node), ..) => {
            lines.push(format!(
                "It fails only on node {node} ({failing}), with {} healthy on other nodes",
                regression.well_pods
            ));
        }
        (_, Some((own, before)), Some(BaselineState::Serving)) => {
            lines.push(format!("Only {own} fails: {before} is still serving"));
        }
        (_, Some((_, before)), Some(BaselineState::Failing)) => lines.push(format!("Pods of {before} fail too")),
        _ => {}
    }
    for (state, why) in
        [(ConfigState::Refused, "you may not get"), (ConfigState::Unread, "the API server gave no answer for")]
    {
        let unread = regression.config.iter().flatten().filter(|config| config.state == state);
        let names: Vec<_> = unread.map(|config| format!("{} {}", config.kind, config.name)).collect();
        lines.extend((!names.is_empty()).then(|| format!("Not checked: {why} {}", names.join(", "))));
    }
    lines
}

fn moved(ImageChange { container, image, from, to, .. }: &ImageChange) -> String {
    let short = |digest: &str| digest.trim_start_matches('@').chars().take("sha256:".len() + 12).collect::<String>();
    format!("{container}: {image} moved from {} to {}", short(from), short(to))
}

fn config_change(ConfigChange { kind, name, state, time }: &ConfigChange, now: Time) -> Option<String> {
    let when = time.map(|time| ago(time, now)).unwrap_or_default();
    match state {
        ConfigState::Changed => Some(format!("{kind} {name} changed {when}")),
        ConfigState::ChangedLater => Some(format!("{kind} {name} last changed {when}, after the failure began")),
        ConfigState::Touched => Some(format!("{kind} {name} was written {when}, maybe only in its labels")),
        ConfigState::Missing => Some(format!("{kind} {name} is gone")),
        ConfigState::Refused | ConfigState::Unread => None,
    }
}

fn rollback(regression: &Regression) -> Option<String> {
    let own = name(regression.revision.as_ref()?);
    let before = regression.baseline.as_ref().map(|baseline| name(&baseline.revision));
    let outside = outside(regression).join(", ");
    let is_unchecked = regression.config.as_ref().is_none_or(|all| all.iter().any(|config| !config.is_suspect()));
    let unless = if is_unchecked { ", unless a ConfigMap or a Secret changed too" } else { "" };
    Some(match regression.rollback_reason {
        RollbackReason::NewRevisionFails => format!("A rollback to {} should help{unless}.", before?),
        RollbackReason::ConfigChanged => {
            format!("A rollback will not help: it leaves {outside} as it is. Restore that, and restart the pods.")
        }
        RollbackReason::TagMoved => {
            let ImageChange { image, from, .. } = moved_tags(regression).next()?;
            let fix = if from.starts_with('@') { format!("Pin {image}{from}") } else { "Restore the old image".into() };
            format!("A rollback will not help: it does not restore the image behind the tag. {fix}.")
        }
        RollbackReason::BaselineFails => format!("A rollback will not help: {} fails in the same way.", before?),
        RollbackReason::OnlyRestarted => format!(
            "A rollback will not help: {own} only replaced the pods, so new pods of {} would fail too. Look at what \
             they read or call when they start.",
            before?
        ),
        RollbackReason::NodeFailed => "A rollback will not help: the node is at fault.".to_owned(),
        RollbackReason::SeveralChanges => {
            format!("A rollback may not be enough: it undoes the template, and leaves {outside} as it is.")
        }
        RollbackReason::ConfigTouched => {
            let touched = regression.config.iter().flatten().filter(|config| config.state == ConfigState::Touched);
            let names: Vec<_> = touched.map(|config| format!("{} {}", config.kind, config.name)).collect();
            format!("A rollback to {} should help, unless the data of {} changed too.", before?, names.join(", "))
        }
        RollbackReason::DependencyDown => {
            let Workload { kind, name } = regression.dependency.as_ref()?;
            format!(
                "A rollback to {} helps only if that revision does not need {kind}/{name}. Look at {kind}/{name} \
                 first.",
                before?
            )
        }
        RollbackReason::OneNode => {
            format!("A rollback is unlikely to help, as {own} works on other nodes. Look at the node first.")
        }
        RollbackReason::WorkedBefore => {
            format!("A rollback to {} may not help, as {own} worked before it failed.", before?)
        }
        RollbackReason::ChangesUnknown => {
            format!("A rollback to {} helps only if the template really changed, which could not be seen.", before?)
        }
        RollbackReason::BaselineUnseen => {
            format!("A rollback to {} may help, but no pod of it is on record to show that it worked.", before?)
        }
        RollbackReason::NoBaseline => return None,
    })
}
