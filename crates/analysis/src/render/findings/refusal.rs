//! A refusal to create a pod, in words.

use podvitals_model::observation::{Attempted, Candidates, Refusal};
use podvitals_model::timeline::Finding;
use podvitals_model::units::quantity;

use crate::causes::refusal::{Excess, Missing, Quota, Refuser};
use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;
use crate::render::amounts::count;
use crate::render::explanation::tense;
use crate::rules::wait::refused::{Refused, RefusedBy};

impl Evidence for Refused<'_> {
    fn explain(&self, _: &Pod, finding: &Finding) -> Explanation {
        let Self { first, last, count: times } = *self;
        let what = match &last.attempted {
            Attempted::Pod => "a pod".into(),
            Attempted::Claim(name) => format!("the PersistentVolumeClaim {name}"),
            Attempted::Job => "a Job".into(),
        };
        let (workload, cannot) = (&last.workload, tense(finding, "cannot", "could not"));
        let head = format!("{}/{} {cannot} create {what}", workload.kind, workload.name);
        let (why, fix) = match Refuser::of(&last.message) {
            Refuser::Quota(quota) => of_quota(&quota, last.fact),
            Refuser::Unknown => (last.message.clone(), "Fix what the API server's error reports.".into()),
            // The cause says the rest.
            _ => Default::default(),
        };
        let controller =
            last.controller.as_ref().map_or("its controller".into(), |it| format!("{} {}", it.kind, it.name));
        let shown = (first.message != last.message).then_some(first).into_iter().chain([last]);
        Explanation::new(if why.is_empty() { head } else { format!("{head}: {why}") })
            .moments(shown.map(|refusal| (refusal.time, refusal.message.clone())))
            .note(format!("the API server refused {controller} {}", count(times, "time")))
            .fix(fix)
    }
}

/// Where the refused object's spec is written.
fn template(refusal: &Refusal) -> &'static str {
    match refusal.attempted {
        Attempted::Pod => "the pod template",
        Attempted::Claim(_) => "volumeClaimTemplates",
        Attempted::Job => "the jobTemplate",
    }
}

fn of_quota(quota: &Quota, refusal: &Refusal) -> (String, String) {
    match quota {
        Quota::Exceeded(name, excesses) if excesses.is_empty() => (
            format!("the ResourceQuota {name} has no room for it"),
            format!("Raise the ResourceQuota's spec.hard, or lower `resources` in {}.", template(refusal)),
        ),
        Quota::Exceeded(name, excesses) => {
            let each = |words: &dyn Fn(&Excess) -> String| excesses.iter().map(words).collect::<Vec<_>>();
            let lacks = each(&|&Excess { resource, requested, used, hard }| {
                let [left, hard, requested] =
                    [hard.saturating_sub(used), hard, requested].map(|it| amount(resource, it));
                format!("{left} of its {hard} {resource} left, and {requested} is requested")
            });
            let enough =
                each(&|it| format!("{}={}", it.resource, amount(it.resource, it.used.saturating_add(it.requested))));
            let is_size =
                |it: &Excess| it.used < it.hard && !it.resource.starts_with("count/") && it.resource != "pods";
            let other = if excesses.iter().all(is_size) {
                format!("lower `resources` in {} to what is left", template(refusal))
            } else {
                "delete something else that it counts".into()
            };
            (
                format!("the ResourceQuota {name} has {}", lacks.join("; ")),
                format!(
                    "Raise the ResourceQuota {name} to at least {}, which fits one more, or {other}.",
                    enough.join(", ")
                ),
            )
        }
        Quota::Unset(name, fields) => (
            format!("the ResourceQuota {name} admits only pods that set {fields}"),
            format!("Set {fields} in the containers' `resources`, or give the namespace a LimitRange with defaults."),
        ),
        Quota::Other => (
            refusal.message.clone(),
            "See `kubectl describe quota`. A PriorityClass or scope that is limited needs a ResourceQuota that covers \
             it."
            .into(),
        ),
    }
}

/// As a manifest has it.
fn amount(resource: &str, thousandths: u64) -> String {
    match thousandths {
        0 => "0".into(),
        _ if ["memory", "storage", "hugepages"].iter().any(|it| resource.contains(it))
            && !resource.ends_with("claims") =>
        {
            quantity(thousandths / 1000)
        }
        whole if whole.is_multiple_of(1000) => (whole / 1000).to_string(),
        _ => format!("{thousandths}m"),
    }
}

impl Evidence for RefusedBy<'_> {
    fn explain(&self, _: &Pod, finding: &Finding) -> Explanation {
        let (namespace, template) = (&self.refusal.namespace, template(self.refusal));
        match Refuser::of(&self.refusal.message) {
            Refuser::Missing(missing, name) => of_missing(missing, name, self.candidates, finding),
            Refuser::PodSecurity { level, violations } => {
                let each = || violations.split("), ").map(|it| it.split_once(" (").unwrap_or((it, "")));
                let checks: Vec<_> = each().map(|(check, _)| check).collect();
                let details: Vec<_> =
                    each().map(|(check, it)| if it.is_empty() { check } else { it.trim_end_matches(')') }).collect();
                Explanation::new(format!("the namespace's Pod Security level {level} forbids {}", checks.join(", ")))
                    .fix(format!(
                        "Change {template}: {}. If it needs these rights, lower the label \
                     pod-security.kubernetes.io/enforce of the namespace {namespace}.",
                        details.join("; ")
                    ))
            }
            Refuser::Policy { name, why } => {
                Explanation::new(format!("the ValidatingAdmissionPolicy {name} denies it: {why}")).fix(format!(
                    "Change {template} to meet the policy: `kubectl get validatingadmissionpolicy {name} -o \
                     yaml` has its rules."
                ))
            }
            Refuser::WebhookDenied { name, why } => {
                let why = if why.is_empty() { ", and gives no reason".into() } else { format!(": {why}") };
                Explanation::new(format!("the admission webhook {name} denies it{why}"))
                    .fix(format!("Change {template} as the webhook asks, or have its owner exempt the workload."))
            }
            Refuser::WebhookUnreachable { name, why } => of_unreachable(name, why),
            Refuser::LimitRange(why) => {
                let names = self.candidates.map(|it| it.names.join(" or ")).filter(|names| !names.is_empty());
                let range = names.map_or("a LimitRange".into(), |names| format!("the LimitRange {names}"));
                Explanation::new(format!("{range} forbids it: {why}"))
                    .fix(format!("Bring `resources` in {template} within those bounds, or widen {range}."))
            }
            // The template was valid, so something added the limit.
            Refuser::Invalid(why)
                if why.contains("resources.requests") && why.contains("must be less than or equal to") =>
            {
                Explanation::new(format!("it is invalid once the default limit is applied: {why}")).fix(format!(
                    "Set resources.limits in {template} to at least the request, or raise the default of the \
                     namespace's LimitRange."
                ))
            }
            Refuser::Invalid(why) if why.contains("must be no more than 63") => {
                Explanation::new(format!("it is invalid: {why}")).fix(
                    "Shorten that value. If it is made from the workload's name, shorten that name: a StatefulSet's \
                     may have at most 52 characters.",
                )
            }
            Refuser::Invalid(why) => Explanation::new(format!("it is invalid: {why}")).fix(format!(
                "Correct that field in {template}. If it is already correct there, a mutating webhook is \
                     changing it."
            )),
            Refuser::Quota(_) | Refuser::Unknown => Explanation::default(),
        }
    }
}

fn of_missing(missing: Missing, name: &str, candidates: Option<&Candidates>, finding: &Finding) -> Explanation {
    let (kind, does) = (missing.kind(), tense(finding, "does", "did"));
    let (field, create) = match missing {
        Missing::ServiceAccount => ("serviceAccountName", format!("it (`kubectl create serviceaccount {name}`)")),
        Missing::PriorityClass => ("priorityClassName", "that PriorityClass".into()),
        Missing::RuntimeClass => ("runtimeClassName", "that RuntimeClass, if the nodes have its runtime".into()),
    };
    let lacks = format!("the {kind} {name} {does} not exist");
    match candidates {
        Some(Candidates { exists: true, .. }) if finding.active => {
            Explanation::new(format!("the {kind} {name} did not exist at its last try")).fix(
                "It exists now, and the controller tries again within 17 minutes. Any change to the workload makes it \
                 retry immediately.",
            )
        }
        Some(Candidates { nearest: Some(nearest), exists: false, .. }) => {
            Explanation::new(format!("{lacks}, but {nearest} {does}"))
                .fix(format!("Set {field} to {nearest} if that was meant. Otherwise create {create}."))
        }
        _ => {
            let others = candidates.filter(|it| !it.exists).map(|it| match it.names.join(", ") {
                names if names.is_empty() => format!("there is no {kind} that it could use instead"),
                names => format!("those that exist include {names}"),
            });
            Explanation::new(lacks).notes(others).fix(format!("Create {create}, or correct {field}."))
        }
    }
}

fn of_unreachable(name: &str, why: &str) -> Explanation {
    // Go's error begins with the URL.
    let called = why.strip_prefix("Post \"https://").and_then(|rest| rest.split_once(' '));
    let (host, error) = called.map_or((None, why), |(url, error)| (url.split([':', '/']).next(), error));
    let service = host.and_then(|host| host.strip_suffix(".svc")?.split_once('.'));
    let server =
        service.map_or("its server".into(), |(service, namespace)| format!("the Service {namespace}/{service}"));
    let fix = if error.contains("x509") || error.contains("tls:") {
        format!("Renew the certificate of {server}, or the caBundle in the webhook's configuration.")
    } else if error.starts_with("service ") && error.ends_with("not found") {
        format!(
            "Restore {server}. If the webhook was uninstalled, delete its Validating- or MutatingWebhookConfiguration."
        )
    } else {
        format!("Check that {server} has ready pods, and that the API server can reach their port.")
    };
    Explanation::new(format!("the admission webhook {name} cannot be called: {error}"))
        .note("its failurePolicy is Fail, so nothing that it checks can be created")
        .fix(fix)
}
