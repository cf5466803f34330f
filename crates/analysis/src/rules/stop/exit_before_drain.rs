use podvitals_model::observation::ContainerKind;
use podvitals_model::{Code, Confidence, Name, Severity, Span};

use crate::draft::Draft;
use crate::lifecycle::{Pod, Run, Stop};

/// No proxy or load balancer can be trusted to hear of a deletion this quickly.
const AT_ONCE: Span = Span::secs(1);

pub(crate) struct ExitBeforeDrain<'a> {
    pub run: &'a Run<'a>,
    pub stop: &'a Stop<'a>,
    pub service: &'a Name,
    pub took: Span,
}

/// A ready endpoint of a Service had no preStop delay and exited at once.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    let service = pod.facts.services.first()?;
    let halt = pod.halt.filter(|halt| !halt.by_kubelet && halt.covers(run))?;
    let stop = run.stop.as_ref().filter(|_| run.spec.kind == ContainerKind::App)?;
    let took = Some(run.exit?.time - stop.signal?.time).filter(|took| *took < AT_ONCE)?;
    let hook_took = |hook| Some(run.hook_exit(hook)?.time - run.hook_exec(hook)?.time);
    let had_delay = run.spec.pre_stop.as_ref().is_some_and(|hook| hook_took(hook).is_none_or(|took| took >= AT_ONCE));
    // Ports need not be declared, so with none at all the first container is taken to serve.
    let mut apps = pod.spec.containers.iter().filter(|container| container.kind == ContainerKind::App);
    let serves = !run.spec.ports.is_empty()
        || (apps.clone().all(|app| app.ports.is_empty()) && apps.next().is_some_and(|app| app.name == run.spec.name));
    let before = pod.facts.statuses.iter().rfind(|status| status.deletion.is_none() && status.time <= halt.time)?;
    if had_delay || !serves || !before.condition("Ready")?.holds {
        return None;
    }
    let draft = Draft::of_stop(
        Code::ExitBeforeDrain,
        Severity::Info,
        pod,
        (run, stop),
        ExitBeforeDrain { run, stop, service, took },
    );
    Some(draft.confidence(Confidence::Inferred).needs_hub(true))
}
