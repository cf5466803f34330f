//! A recording from the lab, to be played again as any pod at any time, each time with numbers of its own.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::sync::LazyLock;

use fastrand::Rng;
use podvitals_analysis::Analyze;
use podvitals_model::observation::{Delivery, Resources, WordsSource, Workload};
use podvitals_model::policy::{Producer, Urgency};
use podvitals_model::{ContainerId, Fact, Observation, PodHistory, PodUid, Severity, Span, Time, recording};

use super::pod::{Pod, node_name};

static HEALTHY: LazyLock<[Script; 5]> = LazyLock::new(|| {
    ["tini-stops-cleanly", "go-starts-and-stops", "node-starts-and-stops", "jvm-stops-cleanly", "nginx-quits"]
        .map(Script::of_life)
});
/// Each has failed calls and last words.
static TROUBLED: LazyLock<[Script; 5]> = LazyLock::new(|| {
    ["python-is-refused", "go-nil-pointer", "jvm-on-a-read-only-root", "memory-spikes", "stop-held-by-a-request"]
        .map(Script::of_life)
});

const SECOND: i64 = 1_000_000_000;
/// The most by which the time between two instants differs from the recording's.
const JITTER: Span = Span::millis(50);
/// Numbers that one factor scales, so that those which only grow still do.
const AMOUNTS: [&str; 8] = ["cpu", "cpuPeak", "memory", "memoryPeak", "shmemPeak", "io", "took", "slowest"];

pub(super) struct Script {
    pub(super) steps: Vec<Step>,
    /// Every time that it mentions, in order.
    instants: Vec<Time>,
}

/// One observation.
pub(super) struct Step {
    pub(super) urgency: Urgency,
    pub(super) is_agents: bool,
    pub(super) is_sums: bool,
    instant: usize,
    /// Its JSON.
    pieces: Vec<Piece>,
}

enum Piece {
    Text(String),
    Name(fn(&Pod) -> &str),
    Node,
    Container(u64),
    /// By its place among the instants.
    Time(usize),
    /// The same, as the API server gives it: in whole seconds.
    ApiTime(usize),
    Pid(u32),
    Count(f64),
    Seconds(f64),
    LogLine,
}

/// A script as one pod lives it.
pub(super) struct Play<'a> {
    pub(super) script: &'a Script,
    pod: &'a Pod,
    instants: Vec<Time>,
    seed: u64,
    scale: f64,
}

pub(super) fn recorded(scenario: &str) -> PodHistory {
    let path = format!("{}/../../tests/recordings/{scenario}.jsonl", env!("CARGO_MANIFEST_DIR"));
    recording::read(&fs::read_to_string(path).unwrap()).unwrap().pods.remove(0)
}

impl Script {
    /// From a pod's scheduling to its removal.
    pub(super) fn life_of(pod: &Pod) -> &'static Self {
        let scripts = if pod.ends_badly() { &TROUBLED } else { &HEALTHY };
        &scripts[pod.workload_number % scripts.len()]
    }

    pub(super) fn longest_life() -> Span {
        HEALTHY.iter().chain(&*TROUBLED).map(Self::length).max().unwrap()
    }

    fn of_life(scenario: &str) -> Self {
        let mut history = recorded(scenario);
        if !history.observations().iter().any(|seen| matches!(seen.fact, Fact::Removed(_))) {
            let time = history.observations().last().unwrap().time + Span::secs(3);
            history.insert(Observation::of_pod(time, history.uid().clone(), Fact::Removed(Delivery::Watched)));
        }
        Self::new(&history)
    }

    pub(super) fn new(history: &PodHistory) -> Self {
        let (observations, image) = (history.observations(), &history.spec().unwrap().containers[0].image);
        let blank = |seen| serde_json::to_string(&blank(seen)).unwrap().replace(image.as_str(), "@image");
        let lines: Vec<_> = observations.iter().map(blank).collect();
        let times = lines.iter().flat_map(|line| line.split('"')).filter_map(|text| text.parse().ok());
        let instants = Vec::from_iter(times.map(instant_of).collect::<BTreeSet<_>>());
        let step = |(seen, line): (&Observation, &String)| Step {
            urgency: seen.fact.policy().urgency,
            is_agents: seen.fact.policy().producer != Producer::Hub
                && seen.fact.as_spec().is_none_or(|spec| spec.node.is_some()),
            is_sums: matches!(seen.fact, Fact::Totals(_)),
            instant: instants.binary_search(&instant_of(seen.time)).unwrap(),
            pieces: pieces(line, &instants),
        };
        Self { steps: observations.iter().zip(&lines).map(step).collect(), instants }
    }

    pub(super) fn length(&self) -> Span {
        *self.instants.last().unwrap() - self.instants[0]
    }

    /// The same pod and beginning give the same play.
    pub(super) fn play<'a>(&'a self, pod: &'a Pod, began: Time) -> Play<'a> {
        let (mut random, mut instants) = (Rng::with_seed(pod.number as u64), vec![began]);
        for pair in self.instants.windows(2) {
            let gap = pair[1] - pair[0];
            instants.push(instants[instants.len() - 1] + gap + (gap * 0.5).min(JITTER) * (random.f64() * 2.0 - 1.0));
        }
        Play { script: self, pod, instants, seed: random.u64(..), scale: 0.8 + random.f64() * 0.4 }
    }
}

/// The observation as a Deployment's pod would have it, with a mark for each name.
fn blank(observation: &Observation) -> Observation {
    let mut blank = Observation { pod: PodUid::new("@uid"), ..observation.clone() };
    if let Fact::Spec(spec) = &mut blank.fact {
        (spec.namespace, spec.name) = ("@namespace".into(), "@name".into());
        (spec.node, spec.revision) = (spec.node.as_ref().map(|_| "@node".into()), Some("@revision".into()));
        spec.workload = Workload { kind: "Deployment".into(), name: "@workload".into() };
        let keys = ["name", "instance", "component", "part-of", "version"];
        spec.labels = keys.map(|key| (format!("app.kubernetes.io/{key}").into(), "@workload".into())).into();
        spec.labels.insert("pod-template-hash".into(), "@revision".into());
        for container in spec.containers.iter_mut().filter(|it| it.resources == Resources::default()) {
            let (memory_request, memory_limit) = (Some(512 << 20), Some(2 << 30));
            container.resources = Resources { cpu_request: Some(500), cpu_limit: None, memory_request, memory_limit };
        }
    } else if let Fact::Container(status) = &mut blank.fact {
        status.image_digest = status.id.map(|_| "@digest".into());
    } else if let Fact::LastWords(words) = &mut blank.fact {
        // The lab's programs log nothing before they fail. A real one fills the 20 lines, or the 4 KiB.
        let room = (4096 - words.lines.iter().map(|line| line.len() + 1).sum::<usize>().min(4096)) / 100;
        let count = if words.source == WordsSource::Log { room.min(20 - words.lines.len()) } else { 0 };
        words.lines.splice(..0, vec!["@log".into(); count]);
    }
    blank
}

/// An API time stands for the middle of its second.
fn instant_of(time: Time) -> Time {
    if time.as_nanos() % SECOND == 0 { time + Span::millis(500) } else { time }
}

fn pieces(line: &str, instants: &[Time]) -> Vec<Piece> {
    let (mut pieces, mut key) = (Vec::new(), "");
    for (place, text) in line.split('"').enumerate() {
        let (before, piece, after) = match variable(key, text, instants) {
            Some((before, piece, after)) => (before, Some(piece), after),
            None => (text, None, ""),
        };
        let literal = |text: &str| Some(Piece::Text(text.into())).filter(|_| !text.is_empty());
        for piece in [literal(if place == 0 { "" } else { "\"" }), literal(before), piece, literal(after)] {
            match (pieces.last_mut(), piece) {
                (Some(Piece::Text(last)), Some(Piece::Text(more))) => *last += &more,
                (_, piece) => pieces.extend(piece),
            }
        }
        key = text;
    }
    pieces
}

/// What differs from pod to pod in the text between two quotes, with the text before and after it.
fn variable<'a>(key: &str, text: &'a str, instants: &[Time]) -> Option<(&'a str, Piece, &'a str)> {
    if let Some((before, after)) = text.split_once("@image") {
        return Some((before, Piece::Name(|pod| &pod.image), after));
    }
    if let Some(value) = text.strip_prefix(':') {
        let (number, after) = value.split_at(value.find([',', '}'])?);
        let piece = match key {
            "pid" | "senderPid" => Piece::Pid(number.parse().ok().filter(|pid| *pid > 0)?),
            _ if !AMOUNTS.contains(&key) => return None,
            _ if number.parse::<u64>().is_ok() => Piece::Count(number.parse().ok()?),
            _ => Piece::Seconds(number.parse().ok()?),
        };
        return Some((":", piece, after));
    }
    let piece = match text {
        "@uid" => Piece::Name(|pod| &pod.uid),
        "@namespace" => Piece::Name(|pod| &pod.namespace),
        "@name" => Piece::Name(|pod| &pod.name),
        "@workload" => Piece::Name(|pod| &pod.workload),
        "@revision" => Piece::Name(|pod| &pod.revision),
        "@digest" => Piece::Name(|pod| &pod.image_digest),
        "@node" => Piece::Node,
        "@log" => Piece::LogLine,
        _ if text.len() == 16 && ContainerId::parse(text).is_some() => {
            Piece::Container(u64::from_str_radix(text, 16).ok()?)
        }
        _ => {
            let time = text.parse().ok()?;
            let place = instants.binary_search(&instant_of(time)).unwrap();
            if instants[place] == time { Piece::Time(place) } else { Piece::ApiTime(place) }
        }
    };
    Some(("", piece, ""))
}

impl Play<'_> {
    pub(super) fn time(&self, step: &Step) -> Time {
        self.instants[step.instant]
    }

    pub(super) fn line(&self, step: &Step) -> String {
        let (mut line, mut random) = (String::with_capacity(1024), Rng::with_seed(self.seed));
        for piece in &step.pieces {
            match piece {
                Piece::Text(text) => line.write_str(text),
                Piece::Name(name) => line.write_str(name(self.pod)),
                Piece::Node => line.write_str(&node_name(self.pod.node_number)),
                Piece::Container(id) => write!(line, "{:016x}", Rng::with_seed(id ^ self.seed).u64(..)),
                Piece::Time(place) => write!(line, "{}", self.instants[*place]),
                Piece::ApiTime(place) => {
                    write!(line, "{}", Time::from_nanos(self.instants[*place].as_nanos() / SECOND * SECOND))
                }
                // Other processes start in between, more of them on a busier node.
                Piece::Pid(pid) => write!(line, "{}", (f64::from(*pid) * self.scale * 2.0) as u64 + (self.seed >> 43)),
                Piece::Count(count) => write!(line, "{}", (count * self.scale) as u64),
                Piece::Seconds(seconds) => write!(line, "{}", (seconds * self.scale * 1e6).round() / 1e6),
                Piece::LogLine => {
                    let time = self.time(step) - Span::millis(random.i64(0..1000));
                    let (trace, order, took) = (random.u64(..), random.u32(..1_000_000), random.u8(..));
                    write!(line, "{time} INFO GET /orders/{order} 200 {took}ms trace={trace:016x}")
                }
            }
            .unwrap();
        }
        line + "\n"
    }

    pub(super) fn observation(&self, step: &Step) -> Observation {
        serde_json::from_str(&self.line(step)).unwrap()
    }

    /// What the agent and the hub saw.
    pub(super) fn history(&self) -> PodHistory {
        let mut history = PodHistory::new(PodUid::new(&self.pod.uid));
        history.extend(self.script.steps.iter().map(|step| self.observation(step)));
        history
    }
}

#[test]
fn every_played_life_ends_and_only_a_troubled_one_has_a_warning() {
    let began = Time::from_nanos(1_800_000_000 * SECOND);
    for pod in (0..100).map(Pod::new) {
        for (scripts, is_troubled) in [(&HEALTHY, false), (&TROUBLED, true)] {
            let script = &scripts[pod.number % scripts.len()];
            let history = script.play(&pod, began + Span::millis(pod.number as i64 * 37)).history();
            let timeline = history.timeline(began + Span::secs(3600));
            assert_eq!((timeline.is_final(), timeline.pod.name.as_str()), (true, &*pod.name));
            let warning = timeline.findings.iter().find(|finding| finding.severity > Severity::Info);
            assert_eq!(
                warning.map(|it| it.cause.is_some()),
                is_troubled.then_some(true),
                "{}: {warning:?}",
                pod.number
            );
        }
    }
}
