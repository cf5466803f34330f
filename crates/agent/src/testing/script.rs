//! Scripted pods, as the watch and the kernel source would report them.

use podvitals_cluster::{PodChanges, PodUpdate, convert};
use podvitals_model::observation::*;
use podvitals_model::{CommandKey, ContainerId, Fact, Observation, PodUid, Signal, SignalSet, Span, Time};
use serde_json::{Value, json};

use crate::input::Input;

const KEY: CommandKey = CommandKey([7; 16]);

/// One pod with one container, `app`, which has an exec probe. Each step adds to its inputs and moves its time on.
pub struct PodScript {
    /// The time of its last step.
    pub time: Time,
    pub(super) inputs: Vec<(Time, Input)>,
    pod: Value,
    changes: PodChanges,
    container: ContainerId,
    since: Time,
    /// How far the kernel source's times are ahead of `time`.
    ahead: Span,
    /// How much earlier it dates the container's start than kubelet did.
    rebased: Span,
    message: Option<String>,
}

impl PodScript {
    /// Pod number `n` of the Deployment `shop/web`.
    pub fn new(n: usize, time: Time) -> Self {
        let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-7d9f8b6c5", "uid": "set"});
        Self::with(n, time, json!({"labels": {"pod-template-hash": "7d9f8b6c5"}, "ownerReferences": [owner]}))
    }

    /// A pod with this metadata, which has just been scheduled.
    pub fn with(n: usize, time: Time, metadata: Value) -> Self {
        let mut pod = json!({
            "metadata": {
                "namespace": "shop", "name": format!("pod-{n}"), "creationTimestamp": time,
                "uid": format!("{n:08x}-0000-4000-8000-000000000000"),
            },
            "spec": {"nodeName": "node1", "restartPolicy": "Never", "containers": [{
                "name": "app", "image": "shop/web:1", "resources": {"limits": {"cpu": "1", "memory": "64Mi"}},
                "readinessProbe": {"exec": {"command": ["check"]}},
            }]},
            "status": {"phase": "Pending", "conditions": conditions(time, &["PodScheduled"])},
        });
        pod["metadata"].as_object_mut().unwrap().extend(metadata.as_object().unwrap().clone());
        let (changes, container) = (PodChanges::new(KEY).with_last_words(), ContainerId::from(n as u64 + 1));
        Self {
            time,
            inputs: Vec::new(),
            pod,
            changes,
            container,
            since: time,
            ahead: Span::ZERO,
            rebased: Span::ZERO,
            message: None,
        }
        .publish()
    }

    /// Its UID.
    pub fn uid(&self) -> PodUid {
        convert::pod_uid(&serde_json::from_value(self.pod.clone()).unwrap())
    }

    /// Starts the container, which is ready 3 s later.
    pub fn start(mut self) -> Self {
        self = self.wait(1);
        self.since = self.time;
        let exec = Exec {
            process: self.init(),
            program: "web".into(),
            loaded: None,
            digest: None,
            arguments: None,
            score_adjust: None,
        };
        self = self.kernel(Fact::Created).kernel(Fact::Named("app".into())).kernel(Fact::Exec(exec.into()));
        let running = json!({"running": {"startedAt": self.time}});
        self.pod["status"]["phase"] = "Running".into();
        self = self.condition(&["PodReadyToStartContainers", "Initialized"]).state(&running, false).wait(3);
        self.condition(&["ContainersReady", "Ready"]).state(&running, true)
    }

    /// Runs healthily, with sums every 10 s.
    pub fn serve(self, seconds: i64) -> Self {
        (0..seconds / 10).fold(self, |script, _| script.wait(10).sums())
    }

    /// Is deleted, and stops within a second.
    pub fn stop(mut self) -> Self {
        self.pod["metadata"]["deletionTimestamp"] = json!(self.time + Span::secs(30));
        self.pod["metadata"]["deletionGracePeriodSeconds"] = 30.into();
        let signal = SignalSent {
            signal: Signal::TERM,
            target: self.init(),
            origin: Origin::Host,
            sender: "runc".into(),
            sender_pid: 9,
            result: SignalResult::Caught,
            handles: SignalSet::default(),
        };
        self = self.publish();
        self.time = self.time + Span::millis(50);
        self.kernel(Fact::Signal(signal.into())).wait(1).exit(WaitStatus::Exited(0), "Completed").remove()
    }

    /// Dies at its memory limit, with a child in the same group kill.
    pub fn run_out_of_memory(self) -> Self {
        let (scope, limit) = (OomScope::Container, Some(64 << 20));
        let kill = |victim| {
            Fact::Oom(
                OomKill { victim, scope, limit, rss: None, charged: None, score_adjust: 0, curve: Vec::new() }.into(),
            )
        };
        let (init, child) = (self.init(), Process { pid: 101, inner_pid: 7, role: Role::Child, ..self.init() });
        self.kernel(kill(child)).kernel(kill(init)).exit(WaitStatus::Signaled(Signal::KILL), "OOMKilled")
    }

    /// Its container will leave this termination message.
    pub fn with_termination_message(self, message: &str) -> Self {
        Self { message: Some(message.into()), ..self }
    }

    /// Has a connection refused.
    pub fn be_refused(self) -> Self {
        let call = FailedCall {
            call: Call::Connect,
            errno: podvitals_model::Errno::CONNREFUSED,
            target: Target::Address(([10, 0, 0, 7], 5432).into()),
            program: "web".into(),
            pid: 100,
            role: Role::Init,
            user: 0,
            first: self.time,
            last: self.time,
            count: 1,
            work_after: Some(0),
            has_recovered: false,
            is_usual: false,
            capability: None,
            syscall: None,
            limit: None,
        };
        let report = FailedCalls { since: Some(self.since), calls: vec![call], pid_limit: None };
        self.kernel(Fact::FailedCalls(report.into())).kernel(Fact::Activity(Box::default()))
    }

    /// Fails its readiness probe from now on.
    pub fn lose_readiness(self) -> Self {
        let running = json!({"running": {"startedAt": self.since}});
        self.wait(1).state(&running, false)
    }

    /// Exits by itself.
    pub fn end_with(self, code: u8) -> Self {
        self.exit(WaitStatus::Exited(code), if code == 0 { "Completed" } else { "Error" })
    }

    /// Kubelet refuses it, with a status that tells no time.
    pub fn reject(mut self) -> Self {
        self.pod["status"] = json!({"phase": "Failed", "reason": "OutOfcpu", "message": "Pod was rejected"});
        self.publish()
    }

    /// Its API object goes away.
    pub fn remove(mut self) -> Self {
        let removed = self.changes.remove(self.uid(), Delivery::Watched, self.time);
        self.inputs.push((self.time, Input::Watch(PodUpdate::Observed(vec![removed]))));
        self
    }

    /// Lets time pass.
    pub fn wait(mut self, seconds: i64) -> Self {
        self.time = self.time + Span::secs(seconds);
        self
    }

    /// Has the clock stepped back, which the kernel source's times do not follow. It must have started.
    pub fn step_back(mut self, by: Span) -> Self {
        (self.time, self.ahead) = (self.time - by, self.ahead + by);
        self
    }

    /// Has a kernel source that began after the steps back, and so dates everything by the clock as it stands.
    pub fn seen_by_a_new_source(self) -> Self {
        Self { rebased: self.rebased + self.ahead, ahead: Span::ZERO, ..self }
    }

    /// Forgets what has happened, as a new agent would, and delivers the pod as it is at `time` by a list.
    pub fn listed_at(mut self, time: Time) -> Self {
        let pod = serde_json::from_value(self.pod.clone()).unwrap();
        (self.time, self.changes) = (time, PodChanges::new(KEY).with_last_words());
        self.inputs = vec![(time, Input::Watch(PodUpdate::Observed(self.changes.apply(&pod, Delivery::Listed, time))))];
        self
    }

    /// Loses what the watch has said so far.
    pub fn unwatched(mut self) -> Self {
        self.inputs.retain(|(_, input)| matches!(input, Input::Kernel(_)));
        self
    }

    /// All that has been observed of it.
    pub fn observations(self) -> impl Iterator<Item = Observation> {
        self.inputs.into_iter().flat_map(|(_, input)| match input {
            Input::Kernel(observation) => vec![observation],
            Input::Watch(PodUpdate::Observed(observations)) => observations,
            Input::Watch(_) => Vec::new(),
        })
    }

    fn exit(mut self, status: WaitStatus, reason: &str) -> Self {
        self.time = self.time + Span::millis(5);
        let exit = Exit { process: self.init(), status, parent: "containerd-shim".into(), session: None };
        let ended = json!({"terminated": {
            "message": self.message, "exitCode": status.exit_code(), "reason": reason, "startedAt": self.since, "finishedAt": self.time,
            "containerID": format!("containerd://{}", self.container),
        }});
        self = self.kernel(Fact::Exit(exit.into())).sums().kernel(Fact::Released).wait(1);
        self.pod["status"]["phase"] = if status.exit_code() == 0 { "Succeeded" } else { "Failed" }.into();
        for condition in self.pod["status"]["conditions"].as_array_mut().unwrap() {
            if condition["type"].as_str().unwrap().contains("Ready") {
                (condition["status"], condition["lastTransitionTime"]) = ("False".into(), json!(self.time));
            }
        }
        self.state(&ended, false)
    }

    /// Ten more runs of its probe pass as quickly as ever, but for one that takes 3 s.
    pub fn slow_probe(self) -> Self {
        self.wait(100).sums_with(1)
    }

    fn sums(self) -> Self {
        self.sums_with(0)
    }

    fn sums_with(self, slow_runs: u32) -> Self {
        let age = self.time + self.ahead - self.since + self.rebased;
        let runs = (age.as_secs() / 10.0) as u32 + 1;
        let probe = CommandTotals {
            digest: KEY.of_command(&["check"]),
            runs,
            failures: 0,
            cut_off: 0,
            streak: 0,
            took: Span::millis(20 * i64::from(runs - slow_runs) + 3000 * i64::from(slow_runs)),
            slowest: Span::millis(if slow_runs > 0 { 3000 } else { 20 }),
            buckets: vec![0, runs - slow_runs, 0, 0, 0, 0, 0, slow_runs],
            latest: self.time + self.ahead,
        };
        let (since, periods, throttled) = (self.since - self.rebased, 100 * u64::from(runs), Span::millis(runs.into()));
        let (cpu, child_execs, commands) = (age * 0.1, runs.into(), vec![probe]);
        self.kernel(Fact::Totals(
            Totals { since, cpu, periods, throttled, child_execs, commands, ..Totals::default() }.into(),
        ))
    }

    fn init(&self) -> Process {
        Process { pid: 100, inner_pid: 1, name: "web".into(), role: Role::Init, started: self.since - self.rebased }
    }

    fn kernel(mut self, fact: Fact) -> Self {
        let uid = PodUid::new(self.pod["metadata"]["uid"].as_str().unwrap());
        let observation = Observation::of_container(self.time + self.ahead, uid, self.container, fact);
        self.inputs.push((self.time, Input::Kernel(observation)));
        self
    }

    fn condition(mut self, kinds: &[&str]) -> Self {
        self.pod["status"]["conditions"].as_array_mut().unwrap().extend(conditions(self.time, kinds));
        self
    }

    fn state(mut self, state: &Value, ready: bool) -> Self {
        self.pod["status"]["containerStatuses"] = json!([{
            "name": "app", "containerID": format!("containerd://{}", self.container), "image": "", "imageID": "",
            "restartCount": 0, "ready": ready, "started": state["running"].is_object(), "state": state,
        }]);
        self.publish()
    }

    fn publish(mut self) -> Self {
        let pod = serde_json::from_value(self.pod.clone()).unwrap();
        let changed = self.changes.apply(&pod, Delivery::Watched, self.time);
        self.inputs.push((self.time, Input::Watch(PodUpdate::Observed(changed))));
        self
    }
}

fn conditions(time: Time, kinds: &[&str]) -> Vec<Value> {
    kinds.iter().map(|kind| json!({"type": kind, "status": "True", "lastTransitionTime": time})).collect()
}
