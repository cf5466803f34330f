//! The delay before the stop signal, in which proxies and load balancers learn that the pod is going.

use podvitals_model::advice::Topic;
use podvitals_model::observation::{Action, ContainerKind};
use podvitals_model::{Span, Stage};
use serde_json::json;

use crate::advice::recommendation::{Conclusion, Evidence, Recommendation};
use crate::advice::subject::Subject;

/// Long enough for kube-proxy and most ingress controllers.
pub(super) const DELAY: Span = Span::secs(5);
/// Few load balancers need more.
const NEEDLESS: Span = Span::secs(30);

pub(super) fn advise<'a>(subject: &Subject<'a>) -> Option<Recommendation<'a>> {
    let stops = &subject.stops.samples;
    let advice =
        |conclusion| Recommendation::new(Topic::PrestopDelay, Some(subject.spec), conclusion).samples(stops.len());
    if is_missing(subject) {
        let took = stops.iter().filter_map(|stop| stop.stage(Stage::Stopping)).collect();
        let advice = advice(Conclusion::AddDelay(DELAY))
            .because([Evidence::GoneAtOnce(took), Evidence::SleepAction])
            .because(subject.stops.stand_ins());
        return Some(advice.set("lifecycle.preStop", json!({"sleep": {"seconds": DELAY.as_secs() as u32}})));
    }
    if lacks_one(subject) && stops.is_empty() {
        return Some(advice(Conclusion::NoStopBehindService));
    }
    let delay = match subject.spec.pre_stop.as_ref()? {
        Action::Sleep(sleep) => *sleep,
        Action::Exec { program, .. } if program.ends_with("sleep") => {
            stops.iter().filter_map(|stop| stop.stage(Stage::PreStop)).min()?
        }
        _ => return None,
    };
    (delay > NEEDLESS + Span::secs(2)).then(|| advice(Conclusion::LongDelay(delay)).because([Evidence::DelayCost]))
}

/// It takes traffic, has no hook, and was seen to exit at once.
pub(super) fn is_missing(subject: &Subject) -> bool {
    let mut drains = subject.stops.samples.iter().filter_map(|stop| stop.stage(Stage::Stopping));
    lacks_one(subject) && drains.any(|took| took < Span::secs(1))
}

fn lacks_one(subject: &Subject) -> bool {
    let mut apps = subject.pod.containers.iter().filter(|container| container.kind == ContainerKind::App);
    let takes_traffic = !subject.spec.ports.is_empty() || apps.all(|app| app.ports.is_empty());
    subject.is_served && takes_traffic && subject.spec.kind == ContainerKind::App && subject.spec.pre_stop.is_none()
}
