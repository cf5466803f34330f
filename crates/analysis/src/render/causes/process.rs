//! Limits, capabilities and seccomp in words.

use podvitals_model::Errno;
use podvitals_model::observation::FailedCall;

use super::call::could_not;
use crate::causes::diagnosis::{Failure, Limit};
use crate::draft::Explanation;

pub(super) const OPEN_FILES: &str = "Look for files or connections that it never closes. If it needs that many, raise \
     the limit with `ulimit -n` in its `command`, or with LimitNOFILE of the node's runtime.";

pub(super) fn limit(call: &FailedCall, limit: Limit) -> Explanation {
    let of = |limit: Option<u64>| limit.map_or("on".into(), |limit| format!("of {limit}"));
    let (reason, fix) = match limit {
        Limit::OpenFiles if call.errno == Errno::NFILE => (
            "the node has reached its limit on open files".into(),
            "Find the process on the node that holds them, or raise the node's fs.file-max.",
        ),
        Limit::OpenFiles => (format!("it has reached its limit {} open files", of(call.limit)), OPEN_FILES),
        Limit::Inotify if call.errno == Errno::NOSPC => (
            format!("user {} has used up the node's inotify watches", call.user),
            "Raise fs.inotify.max_user_watches on the node, or watch fewer files. All pods of one user share it.",
        ),
        Limit::Inotify => (
            format!("user {} has used up the node's inotify instances", call.user),
            "Raise fs.inotify.max_user_instances on the node. All pods of one user share it.",
        ),
        Limit::Pids(Some(limit)) => (
            format!("it has reached the limit of {limit} PIDs"),
            "Look for threads or processes that pile up. If it needs that many, raise kubelet's podPidsLimit.",
        ),
        Limit::Pids(None) => (
            "it has reached a limit on processes".into(),
            "Look for threads or processes that pile up. Then check `ulimit -u`, kubelet's podPidsLimit and the node's \
             kernel.pid_max.",
        ),
    };
    Explanation::new(format!("{}, since {reason}", could_not(call))).fix(fix)
}

pub(super) fn capability(&Failure { run, call, .. }: &Failure, capability: &str) -> Explanation {
    let explanation = Explanation::new(format!("{}, since it lacks the capability {capability}", could_not(call)));
    match call.user {
        0 if run.spec.added_capabilities.iter().any(|added| added == capability) => explanation.fix(
            "It is already in capabilities.add, so the program dropped it, or has it only within a user namespace \
                 (hostUsers).",
        ),
        0 => explanation
            .fix(format!("Add {capability} to securityContext.capabilities.add, if it should be allowed to do that."))
            .patch_capability(run.spec, capability),
        user => explanation.fix(format!(
            "It runs as user {user}, for whom added capabilities do nothing. Leave that step out, or do it as root \
             with {capability}, or give the program's file that capability with setcap and add it too."
        )),
    }
}

pub(super) fn seccomp(&Failure { run, call, .. }: &Failure) -> Explanation {
    let what = if call.errno == Errno::NOSYS { "killed it for that" } else { "forbids that" };
    let fix = match &run.spec.seccomp {
        Some(profile) => {
            format!("Name a profile that allows the call in securityContext.seccompProfile, which is {profile} now.")
        }
        None => {
            "The spec names no seccompProfile, so look for a filter of the program's own, or kubelet's seccompDefault."
                .into()
        }
    };
    Explanation::new(format!("{}, since a seccomp filter {what}", could_not(call))).fix(fix)
}
