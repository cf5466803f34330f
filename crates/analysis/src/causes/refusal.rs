//! What refused to create a pod, from the API server's answer.

use podvitals_model::observation::ObjectName;
use podvitals_model::{CauseCode, parse_quantity};

/// How the API server says that an object is missing: what stands before its name, and after.
const MISSING: [(&str, &str, Missing); 4] = [
    ("serviceaccount \"", "\" not found", Missing::ServiceAccount),
    ("no PriorityClass with name ", " was found", Missing::PriorityClass),
    ("RuntimeClass \"", "\" not found", Missing::RuntimeClass),
    ("runtimeclass.node.k8s.io \"", "\" not found", Missing::RuntimeClass),
];

pub(crate) enum Refuser<'a> {
    Quota(Quota<'a>),
    Missing(Missing, &'a str),
    PodSecurity { level: &'a str, violations: &'a str },
    Policy { name: &'a str, why: &'a str },
    WebhookDenied { name: &'a str, why: &'a str },
    WebhookUnreachable { name: &'a str, why: &'a str },
    LimitRange(&'a str),
    Invalid(&'a str),
    Unknown,
}

#[derive(Clone, Copy)]
pub(crate) enum Missing {
    ServiceAccount,
    PriorityClass,
    RuntimeClass,
}

pub(crate) enum Quota<'a> {
    Exceeded(&'a str, Vec<Excess<'a>>),
    /// It has room, but wants these requests or limits set.
    Unset(&'a str, &'a str),
    /// It has not been counted yet, or a scope or class needs a quota and has none.
    Other,
}

/// One resource of which a quota has too little left. Amounts are in thousandths.
pub(crate) struct Excess<'a> {
    pub resource: &'a str,
    pub requested: u64,
    pub used: u64,
    pub hard: u64,
}

impl Missing {
    pub(crate) fn kind(self) -> &'static str {
        match self {
            Self::ServiceAccount => "ServiceAccount",
            Self::PriorityClass => "PriorityClass",
            Self::RuntimeClass => "RuntimeClass",
        }
    }
}

impl<'a> Refuser<'a> {
    pub(crate) fn of(message: &'a str) -> Self {
        let quoted = |open: &str, close: &str| message.strip_prefix(open)?.split_once(close);
        let after_colon = |rest: &'a str| rest.split_once(": ").map_or("", |(_, why)| why);
        // These come first, since a denial may say anything.
        if let Some((name, rest)) = quoted("admission webhook \"", "\" denied the request") {
            return Self::WebhookDenied { name, why: after_colon(rest) };
        }
        if let Some((name, rest)) = quoted("ValidatingAdmissionPolicy '", "'") {
            return Self::Policy { name, why: after_colon(rest) };
        }
        if let Some((name, why)) = quoted("Internal error occurred: failed calling webhook \"", "\": ") {
            return Self::WebhookUnreachable { name, why: why.trim_start_matches("failed to call webhook: ") };
        }
        if let Some((level, violations)) = quoted("violates PodSecurity \"", "\": ") {
            return Self::PodSecurity { level, violations };
        }
        if let Some(why) = message.strip_prefix("invalid: ") {
            return Self::Invalid(unlisted(why));
        }
        if let Some(quota) = Quota::of(message) {
            return Self::Quota(quota);
        }
        if message.contains(" usage per ") || message.contains(" max limit to request ratio per ") {
            return Self::LimitRange(unlisted(message));
        }
        let missing = MISSING.iter().find_map(|(before, after, kind)| {
            Some(Self::Missing(*kind, message.split_once(before)?.1.split_once(after)?.0))
        });
        missing.unwrap_or(Self::Unknown)
    }

    pub(crate) fn cause(&self) -> Option<CauseCode> {
        Some(match self {
            Self::Missing(Missing::ServiceAccount, _) => CauseCode::ServiceAccountMissing,
            Self::Missing(Missing::PriorityClass, _) => CauseCode::PriorityClassMissing,
            Self::Missing(Missing::RuntimeClass, _) => CauseCode::RuntimeClassMissing,
            Self::PodSecurity { .. } => CauseCode::PodSecurity,
            Self::Policy { .. } => CauseCode::AdmissionPolicy,
            Self::WebhookDenied { .. } => CauseCode::WebhookDenied,
            Self::WebhookUnreachable { .. } => CauseCode::WebhookUnreachable,
            Self::LimitRange(_) => CauseCode::LimitRange,
            Self::Invalid(_) => CauseCode::InvalidSpec,
            Self::Quota(_) | Self::Unknown => return None,
        })
    }

    /// The object that the answer names as missing, or the kind of one that it leaves unnamed.
    pub(crate) fn wanted(&self) -> Option<ObjectName> {
        let (kind, name) = match self {
            Self::Missing(missing, name) => (missing.kind(), *name),
            Self::LimitRange(_) => ("LimitRange", ""),
            _ => return None,
        };
        Some(ObjectName { kind: kind.into(), name: name.into() })
    }
}

/// Several errors come in brackets.
fn unlisted(errors: &str) -> &str {
    errors.strip_prefix('[').map_or(errors, |list| list.strip_suffix(']').unwrap_or(list))
}

impl<'a> Quota<'a> {
    fn of(message: &'a str) -> Option<Self> {
        if let Some((_, rest)) = message.split_once("exceeded quota: ") {
            let amounts = |label: &str| {
                let list = rest.split(", ").find_map(|part| part.strip_prefix(label)).unwrap_or_default();
                list.split(',').filter_map(|pair| {
                    let (resource, amount) = pair.split_once('=')?;
                    Some((resource, (parse_quantity(amount)? * 1000.0).round() as u64))
                })
            };
            let excesses = amounts("requested: ").filter_map(|(resource, requested)| {
                let its = |label| amounts(label).find(|(other, _)| *other == resource).map(|(_, amount)| amount);
                Some(Excess { resource, requested, used: its("used: ")?, hard: its("limited: ")? })
            });
            return Some(Self::Exceeded(rest.split(',').next().unwrap_or(rest), excesses.collect()));
        }
        let failed = message.split_once("failed quota: ").map(|(_, rest)| rest);
        if let Some((name, fields)) = failed.and_then(|rest| rest.split_once(": must specify ")) {
            return Some(Self::Unset(name, fields));
        }
        let is_other =
            ["insufficient quota", "status unknown for quota"].iter().any(|start| message.starts_with(start));
        (failed.is_some() || is_other).then_some(Self::Other)
    }
}
