//! The source under test, running as it does in the agent, and what it has said.

use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use podvitals_kernel::{Attention, Config, DropReason, Health, ProbeMode, Source};
use podvitals_model::observation::{Gap, Process, Totals, WaitStatus};
use podvitals_model::{CommandKey, Fact, Observation, PodUid};
use tokio::sync::{mpsc, oneshot};

use crate::node::{self, CGROUPS, LOGS};
use crate::runtime::Container;
use crate::system;

pub(crate) const KEY: CommandKey = CommandKey([9; 16]);

pub(crate) fn config(probe: ProbeMode) -> Config {
    Config { cgroup_root: CGROUPS.into(), container_logs: LOGS.into(), command_key: KEY, capture_args: false, probe }
}

pub(crate) struct Agent {
    pub(crate) health: Health,
    pub(crate) attention: Attention,
    observations: Arc<Mutex<Vec<Observation>>>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Agent {
    pub(crate) fn start(config: Config) -> Self {
        let load = thread::spawn(move || {
            system::keep_capabilities(&[system::CAP_BPF, system::CAP_PERFMON, system::CAP_SYS_RESOURCE]);
            Source::start(config).unwrap_or_else(|error| panic!("{error}"))
        });
        let source = load.join().unwrap();
        let (health, observations) = (source.health(), Arc::new(Mutex::new(Vec::new())));
        let attention = source.attention();
        let (kept, (stop, stopped)) = (observations.clone(), oneshot::channel());
        let work = async move {
            let (sender, mut receiver) = mpsc::channel(64);
            tokio::spawn(async move {
                while let Some(observation) = receiver.recv().await {
                    kept.lock().unwrap().push(observation);
                }
            });
            tokio::select! {
                result = tokio::spawn(source.run(sender)) => panic!("the source ended: {result:?}"),
                _ = stopped => {}
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let thread = thread::Builder::new().name("agent".into()).spawn(move || runtime.block_on(work)).unwrap();
        Self { health, attention, observations, running: Some((stop, thread)) }
    }

    /// Holds the source's thread still, so that records stay in the ring buffer for as long as `meanwhile` takes.
    pub(crate) fn stall<T>(&self, meanwhile: impl FnOnce() -> T) -> T {
        let _paused = system::Paused::new(node::poll(|| node::idle_thread("kernel")).expect("the source's thread"));
        meanwhile()
    }

    /// Holds the receiver's thread still at its next observation, as a slow disk does.
    pub(crate) fn stall_receiver<T>(&self, meanwhile: impl FnOnce() -> T) -> T {
        let _held = self.observations.lock().unwrap();
        meanwhile()
    }

    /// Removes the container's cgroup, and returns all that was said of it.
    pub(crate) fn finish(&self, container: &Container) -> Story {
        container.remove();
        self.wait_for(container, |fact| *fact == Fact::Released)
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, container: &Container, is_awaited: impl Fn(&Fact) -> bool) -> Story {
        let story = || Story(self.select(|observation| observation.container == Some(container.id)));
        let complete = node::poll(|| Some(story()).filter(|story| story.facts().any(&is_awaited)));
        complete.unwrap_or_else(|| panic!("waited in vain, and saw {:#?}", story().lines()))
    }

    pub(crate) fn gaps(&self, pod: &PodUid) -> Vec<Gap> {
        Story(self.select(|observation| observation.pod == *pod)).pick(|fact| match fact {
            Fact::Gap(gap) => Some(*gap),
            _ => None,
        })
    }

    pub(crate) fn dropped(&self, reason: DropReason) -> u64 {
        self.health.dropped().find(|(counted, _)| *counted == reason).unwrap().1
    }

    pub(crate) fn select(&self, is_wanted: impl Fn(&Observation) -> bool) -> Vec<Observation> {
        self.observations.lock().unwrap().iter().filter(|observation| is_wanted(observation)).cloned().collect()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        let (stop, thread) = self.running.take().unwrap();
        drop(stop);
        thread.join().unwrap();
    }
}

/// One container's observations, in the order of their sending.
pub(crate) struct Story(pub(crate) Vec<Observation>);

impl Story {
    pub(crate) fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.0.iter().map(|observation| &observation.fact)
    }

    pub(crate) fn pick<T>(&self, pick: impl Fn(&Fact) -> Option<T>) -> Vec<T> {
        self.facts().filter_map(pick).collect()
    }

    pub(crate) fn totals(&self) -> Totals {
        self.pick(|fact| if let Fact::Totals(totals) = fact { Some(*totals.clone()) } else { None }).pop().unwrap()
    }

    /// The execs, exits, signals and OOM kills, a line each.
    pub(crate) fn lines(&self) -> Vec<String> {
        self.pick(line)
    }

    /// Those of the lines that hold `word`.
    pub(crate) fn lines_with(&self, word: &str) -> Vec<String> {
        self.lines().into_iter().filter(|line| line.contains(word)).collect()
    }
}

fn line(fact: &Fact) -> Option<String> {
    let who = |process: &Process| format!("{:?} {}", process.role, process.name);
    Some(match fact {
        Fact::Exec(exec) => format!("{:?} runs {}", exec.process.role, exec.program),
        Fact::Exit(exit) => match exit.status {
            _ if exit.session.as_ref().is_some_and(|run| run.cut_off) => format!("{} is cut off", who(&exit.process)),
            WaitStatus::Exited(status) => format!("{} exits {status}", who(&exit.process)),
            WaitStatus::Signaled(signal) => format!("{} dies of {signal}", who(&exit.process)),
        },
        Fact::Signal(sent) => {
            format!("{} from {:?} to {}: {:?}", sent.signal, sent.origin, who(&sent.target), sent.result)
        }
        Fact::Oom(kill) => format!("OOM of {:?} takes {}", kill.scope, who(&kill.victim)),
        _ => return None,
    })
}
