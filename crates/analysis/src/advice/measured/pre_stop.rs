//! The delay before the stop signal, in which proxies and load balancers learn that the pod is going.

use serde_json::json;

use super::{Subject, spread};
use crate::advice::build::Build;
use podvitals_model::advice::{Advice, Topic, Verdict};
use podvitals_model::observation::{Action, ContainerKind};
use podvitals_model::{Span, Stage};

/// Long enough for kube-proxy and most ingress controllers.
pub(super) const DELAY: Span = Span::secs(5);
/// Few load balancers need more.
const NEEDLESS: Span = Span::secs(30);

pub(super) fn advise(subject: &Subject) -> Option<Advice> {
    let (name, (stops, stand_ins)) = (&subject.spec.name, subject.stops());
    let advice = |verdict, summary: String| Advice::new(Topic::PrestopDelay, Some(subject.spec), verdict, summary);
    if is_missing(subject) {
        let took = spread(stops.iter().filter_map(|stop| stop.stage(Stage::Stopping)).collect());
        let evidence = [
            format!(
                "It is behind a Service, and was gone before its endpoint could be withdrawn ({took} after the signal)."
            ),
            "The sleep action needs Kubernetes 1.30. A cloud load balancer may need a longer one.".into(),
        ];
        let advice = advice(Verdict::Change, format!("Give {name} a preStop delay of {DELAY}")).because(evidence);
        let sleep = json!({"sleep": {"seconds": DELAY.as_secs() as u32}});
        return Some(advice.because(stand_ins).measured(stops.len()).set(
            Some(subject.spec),
            "lifecycle.preStop",
            sleep,
        ));
    }
    if lacks_one(subject) && stops.is_empty() {
        return Some(
            advice(
                Verdict::NotEnoughData,
                format!("{name} is behind a Service with no delay, and no stop has been seen"),
            )
            .measured(0),
        );
    }
    let delay = match subject.spec.pre_stop.as_ref()? {
        Action::Sleep(sleep) => *sleep,
        Action::Exec { program, .. } if program.ends_with("sleep") => {
            stops.iter().filter_map(|stop| stop.stage(Stage::PreStop)).min()?
        }
        _ => return None,
    };
    let cost =
        "Every rollout and drain waits for it. Unless a load balancer is known to need that long, 5s to 15s is enough.";
    (delay > NEEDLESS + Span::secs(2)).then(|| {
        advice(Verdict::Review, format!("{name} sleeps {delay} before every stop"))
            .because([cost])
            .measured(stops.len())
    })
}

/// It takes traffic, has no hook, and was seen to exit at once.
pub(super) fn is_missing(subject: &Subject) -> bool {
    lacks_one(subject)
        && subject.stops().0.iter().any(|stop| stop.stage(Stage::Stopping).is_some_and(|took| took < Span::secs(1)))
}

fn lacks_one(subject: &Subject) -> bool {
    let mut apps = subject.pod.containers.iter().filter(|container| container.kind == ContainerKind::App);
    let takes_traffic = !subject.spec.ports.is_empty() || apps.all(|app| app.ports.is_empty());
    subject.is_served && takes_traffic && subject.spec.kind == ContainerKind::App && subject.spec.pre_stop.is_none()
}
