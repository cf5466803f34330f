//! Steps of a story for what the flight recorder and the log tell.

use podvitals_model::observation::*;
use podvitals_model::*;

use crate::story::*;

/// When the runs of these stories end.
pub(crate) const END: f64 = 20.0;

/// A call of the main program that failed once, just before [`END`], with no work after it.
pub(crate) fn failed(call: Call, errno: Errno, target: &str) -> FailedCall {
    let target = match (target.parse(), call) {
        (Ok(address), _) => Target::Address(address),
        _ if target.is_empty() => Target::None,
        (_, Call::Resolve) => Target::Host(target.into()),
        _ => Target::Path(target.into()),
    };
    FailedCall {
        call,
        errno,
        target,
        program: "server".into(),
        pid: 101,
        role: Role::Init,
        user: 1000,
        first: time(END - 0.1),
        last: time(END - 0.1),
        count: 1,
        work_after: Some(0),
        has_recovered: false,
        is_usual: false,
        capability: None,
        syscall: None,
        limit: None,
    }
}

pub(crate) fn repeated(call: FailedCall, count: u32, first: f64, last: f64) -> FailedCall {
    FailedCall { count, first: time(first), last: time(last), ..call }
}

/// A pod of one container, `app`, with a volume of each kind at the directory of its name.
pub(crate) fn with_volumes() -> PodSpec {
    use VolumeKind::*;
    let kinds =
        [("data", PersistentVolumeClaim), ("conf", ConfigMap), ("host", HostPath), ("ram", EmptyDir), ("ro", EmptyDir)];
    let mount = |name: &str| Mount {
        volume: name.into(),
        path: format!("/{name}").into(),
        read_only: name == "ro",
        is_sub_path: false,
        is_injected: false,
    };
    PodSpec {
        volumes: kinds
            .map(|(name, kind)| Volume { name: name.into(), kind, source: Some("shop-0".into()), is_injected: false })
            .into(),
        memory_volumes: vec![MemoryVolume {
            name: "ram".into(),
            size_limit: Some(4 * MIB),
            mounted_by: vec!["app".into()],
        }],
        ..spec([ContainerSpec { mounts: kinds.map(|(name, _)| mount(name)).into(), ..container("app") }])
    }
}

/// Its `app` starts at 1 s, and exits at [`END`] right after it has logged that.
pub(crate) fn exited(spec: PodSpec, code: u8, calls: &[FailedCall], log: &str) -> Story {
    let mut pod = Story::new(spec);
    pod.at(1.0).start("app", "server").at(END).exit(code).calls(calls).log(END, log);
    pod
}

impl Story {
    pub(crate) fn calls(&mut self, calls: &[FailedCall]) -> &mut Self {
        self.trace(Fact::FailedCalls(Box::new(FailedCalls {
            since: Some(time(0.0)),
            calls: calls.into(),
            pid_limit: None,
        })))
    }

    pub(crate) fn log(&mut self, written: f64, text: &str) -> &mut Self {
        self.said(WordsSource::Log, Some(time(written)), text)
    }

    pub(crate) fn said(&mut self, source: WordsSource, written: Option<Time>, text: &str) -> &mut Self {
        self.trace(Fact::LastWords(Box::new(LastWords {
            source,
            lines: text.lines().map(Into::into).collect(),
            written,
        })))
    }

    /// The cause of a finding that must be there.
    #[track_caller]
    pub(crate) fn cause_of(&self, code: Code) -> Option<CauseCode> {
        self.finding(code).expect("the finding").cause.map(|cause| cause.code)
    }
}
