//! What a program was doing at the end of its grace period, in words.

use podvitals_model::timeline::Finding;
use serde_json::json;

use super::activity::{doing, percent};
use crate::causes::stop::{Progress, StopActivity, Stopping};
use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;
use crate::render::amounts::count;

impl Evidence for Stopping<'_> {
    fn explain(&self, pod: &Pod, _: &Finding) -> Explanation {
        let grace = self.stop.grace;
        let explanation = match self.doing {
            StopActivity::Draining(progress) => {
                let how = match progress {
                    Progress::Cpu(share) => format!("at {}% of a CPU", percent(share)),
                    Progress::Data => "with data moving on its connections".into(),
                    Progress::Exits(exits) => format!("with {} ended so far", count(exits, "worker")),
                };
                let explanation = Explanation::new(format!("it was still making progress, {how}"));
                if grace > pod.spec.grace {
                    // The delete or the probe set it.
                    explanation.fix(format!("Give it more than the {grace} that this stop had, or shut down faster."))
                } else {
                    explanation
                        .fix(format!(
                            "Raise terminationGracePeriodSeconds (now {grace}) above the longest shutdown, or shut \
                             down faster."
                        ))
                        .patch_pod(json!({"terminationGracePeriodSeconds": (grace * 2.0).as_secs().ceil() as u32}))
                }
            }
            StopActivity::OpenRequest(socket) => Explanation::new(format!(
                "it had {} on port {} unanswered for {}",
                count(socket.count, "request"),
                socket.local.port(),
                socket.idle
            ))
            .fix(
                "End long polls and hung requests when the stop begins, or give its shutdown a deadline. More \
                 terminationGracePeriodSeconds helps only if such a request does finish.",
            ),
            StopActivity::IdleConnection(socket) => Explanation::new(format!(
                "it did no work, and kept {} on port {} open",
                count(socket.count, "idle connection"),
                socket.local.port()
            ))
            .notes(socket.peer.map(|peer| format!("the connection from {peer} had been idle for {}", socket.idle)))
            .fix(
                "Have it close idle connections when the stop begins, or set STOPSIGNAL to a signal that does, such as \
                 SIGINT for PostgreSQL. A longer grace period will not help.",
            ),
            StopActivity::Asleep(program) => {
                Explanation::new(format!("it did no work, with {program} asleep on a timer")).fix(format!(
                    "A fixed delay in its shutdown has to fit within terminationGracePeriodSeconds (now {grace})."
                ))
            }
            StopActivity::Idle => Explanation::new("it was idle").fix(
                "Check that its handler ends the program, and what its shutdown waits for. A longer grace period helps \
                 only if that is a fixed delay.",
            ),
        };
        explanation.moments([doing(self.sample)])
    }
}
