//! The failure that is blamed, in words.

use podvitals_model::timeline::Finding;
use serde_json::json;

use super::{call, file, network, process, program};
use crate::causes::diagnosis::{Diagnosis, Failure};
use crate::causes::exit::LoggedError;
use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;

impl Evidence for Failure<'_> {
    fn explain(&self, pod: &Pod, _: &Finding) -> Explanation {
        let explanation = match self.diagnosis {
            Diagnosis::File(error) => file::explain(pod.spec, self, error),
            Diagnosis::Program(error) => program::explain(self, error),
            Diagnosis::Network(error) => network::explain(pod.spec, self, error),
            Diagnosis::Limit(limit) => process::limit(self.call, limit),
            Diagnosis::Capability(capability) => process::capability(self, capability),
            Diagnosis::Seccomp => process::seccomp(self),
        };
        explanation.moments([call::moment(self.call)])
    }
}

/// Fixed words only: not everyone who sees a finding may read the log.
impl Evidence for LoggedError {
    fn explain(&self, _: &Pod, _: &Finding) -> Explanation {
        let explanation = match self {
            Self::ServiceVariable => {
                Explanation::new("it mistook a Service's environment variable for one of its own settings")
                    .fix(
                        "Kubelet sets NAME_PORT to a tcp:// address for each Service in the namespace. Set \
                         enableServiceLinks to false, or set that variable in `env`.",
                    )
                    .patch_pod(json!({"enableServiceLinks": false}))
            }
            Self::NoSpace => Explanation::new("it ran out of disk space")
                .fix("Find the full volume with `df` in the container, and enlarge it or delete files from it."),
            Self::ReadOnly => Explanation::new("it wrote to a filesystem that is read-only")
                .fix("Mount a writable volume where it writes, or check readOnlyRootFilesystem and its volumeMounts."),
            Self::OpenFiles => Explanation::new("it reached its limit on open files").fix(process::OPEN_FILES),
        };
        explanation.note("this cause is inferred only from the end of its log")
    }
}
