//! Advice from measurement, in words.

use std::fmt;

use podvitals_model::Span;
use podvitals_model::advice::{Advice, Topic};

use super::amounts::{Bytes, count};
use crate::advice::recommendation::{Conclusion, Evidence, Memory, Recommendation, Spread};
use crate::advice::window::{Length, Window};

const TMPFS: &str = "is tmpfs or shared memory, which counts against the limit and cannot be reclaimed.";

pub(crate) fn advice(recommendation: Recommendation) -> Advice {
    let severity = recommendation.severity();
    let Recommendation { topic, container, conclusion, basis, samples, evidence, changes } = recommendation;
    Advice {
        topic,
        container: container.map(|container| container.name.clone()),
        verdict: conclusion.verdict(),
        severity,
        basis,
        samples,
        summary: summary(topic, container.map_or("", |container| &container.name), conclusion),
        evidence: evidence.into_iter().map(line).collect(),
        changes,
    }
}

fn summary(topic: Topic, name: &str, conclusion: Conclusion) -> String {
    use Conclusion as C;
    let resource = if topic == Topic::Cpu { "CPU" } else { "memory" };
    let cpu = |request: Option<u32>| request.map_or("no request".into(), |request| format!("a request of {request}m"));
    match conclusion {
        C::RaiseGrace { from, seconds } => format!("Raise the grace period from {from} to {seconds}s"),
        C::SignalIgnored { container } => {
            format!("A longer grace period will not help while {container} ignores its stop signal")
        }
        C::KillsItsChildren { container } => {
            format!("A longer grace period will not help while {container} kills its own processes before they finish")
        }
        C::StopWaits { container } => format!("{container} was waiting, not working, when its grace period ran out"),
        C::GraceCovers { grace, slowest } => format!("The {grace} grace period covers the slowest stop ({slowest})"),
        C::FewStops { seen, needed, slowest } => {
            format!("{} seen (slowest {slowest}), and {needed} are needed", count(seen, "stop"))
        }
        C::NoStop => "No complete stop has been seen".into(),

        C::AddDelay(delay) => format!("Give {name} a preStop delay of {delay}"),
        C::LongDelay(delay) => format!("{name} sleeps {delay} before every stop"),
        C::NoStopBehindService => {
            format!("{name} is behind a Service with no preStop delay, and no stop has been seen")
        }

        C::AddStartupProbe { seconds } => format!("Give {name} a startup probe that allows {seconds}s"),
        C::RaiseStartupBudget { from, to } => {
            format!("Raise the time that {name}'s startup probe allows from {from} to {to}")
        }
        C::StartsInTime { slowest, allowed } => format!("{name} starts within {slowest}, and is allowed {allowed}"),
        C::FewStarts { seen, needed, slowest } => {
            format!("{} of {name} seen (slowest {slowest}), and {needed} are needed", count(seen, "start"))
        }
        C::NoStart => format!("No complete start of {name} has been seen"),
        C::NoReadinessProbe => format!("{name} has no readiness probe to time its start by"),

        C::RaiseTimeout { probe, from, seconds } => {
            format!("Raise the timeout of {name}'s {probe} probe from {from} to {seconds}s")
        }
        C::ChecksInTime { probe, mean, timeout } => {
            format!("{name}'s {probe} probe takes {mean} on average, with a timeout of {timeout}")
        }
        C::StartupProbePasses { timeout } => format!("{name}'s startup probe passes within its timeout of {timeout}"),
        C::FewChecks { probe, seen, needed } => {
            format!("{} of {name}'s {probe} probe seen, and {needed} are needed", count(seen, "check"))
        }

        C::RaiseMemory { from, to } => format!("Give {name} {}; it has {}", memory(to), memory(from)),
        C::MemoryLeaks => {
            format!("Look for a leak in {name}: it grows steadily, so a higher limit only delays the OOM kill")
        }
        C::PodMemoryLimit => format!("{name} needs more memory than the pod's limit leaves it"),
        C::LowerMemory { request, enough } => {
            format!(
                "{name} requests {}, and {} is enough if the measurements include its busiest time",
                Bytes(request),
                Bytes(enough)
            )
        }
        C::MemoryFits { peak, settings } => format!("{name} peaks at {}, with {}", Bytes(peak), memory(settings)),

        C::RaiseCpuLimit { from, to } => format!("Raise the CPU limit of {name} from {from}m to {to}m, or remove it"),
        C::RaiseCpuRequest { from, to } => format!("Give {name} a CPU request of {to}m; it has {}", cpu(from)),
        C::PodCpuLimit => format!("{name} needs more CPU than the pod's limit leaves it"),
        C::LowerCpu { request, enough } => {
            format!("{name} requests {request}m, and {enough}m is enough if the measurements include its busiest time")
        }
        C::CpuFits { mean, request } => format!("{name} uses {mean}m, with {}", cpu(request)),

        C::WatchedBriefly { watched, needed } => {
            format!("{name}'s {resource} was watched for {watched} of the {needed} needed")
        }
        C::NotSampled => format!("{name}'s {resource} has not been sampled"),

        C::MakeSidecar => format!("Make {name} a native sidecar"),
    }
}

fn line(evidence: Evidence) -> String {
    use Evidence as E;
    match evidence {
        E::LowerBound => "That is only a lower bound: apply this, let it run, and ask again.".into(),
        E::EarlierRevisions => {
            "No pod of this revision has stopped yet: these are of earlier ones with the same image.".into()
        }
        E::Fix(finding) => finding.fix.clone(),

        E::KilledStopping { container, after, stops } => {
            format!("{container} was still stopping when it was killed after {after}, in {}.", count(stops, "stop"))
        }
        E::Stops { container, needs, drain } => {
            format!("{container} needs {needs}; of the slowest, {drain} came after the stop signal.")
        }
        E::ShortStops(stops) => format!(
            "Left out: {} that did not get the pod's grace period, as in a node's shutdown or a forced delete.",
            count(stops, "stop")
        ),

        E::GoneAtOnce(took) => format!(
            "It is behind a Service, and exited before its endpoint could be removed ({took} after the signal)."
        ),
        E::SleepAction => "The sleep action needs Kubernetes 1.30. A cloud load balancer may need a longer one.".into(),
        E::DelayCost => "Every rollout and drain waits for it. Unless a load balancer is known to need that long, 5s \
             to 15s is enough."
            .into(),

        E::KilledStarting { runs, longest, window } => {
            format!("{} killed while starting {window}, the longest after {longest}.", count(runs, "run"))
        }
        E::Starts(starts) => format!("From its first exec to ready: {starts}."),
        E::EarliestKill { probe, after } => format!("Its {probe} probe can kill it after {after}."),

        E::Timeouts { timeouts, checks, window } => {
            let of = checks.map(|checks| format!(" of {checks}")).unwrap_or_default();
            format!("It timed out in {timeouts}{of} checks {window}.")
        }
        E::Checks { mean, slowest, window } => {
            format!("A check took {mean} on average {window}, and the slowest {slowest}.")
        }
        E::ThrottledMeanwhile => "The container was throttled meanwhile, so more CPU may be the better fix.".into(),
        E::SlowWhileStarting => "Checks that time out while it is still starting do no harm.".into(),

        E::OomKills { kills, window } => format!("It had {} {window}.", count(kills, "OOM kill")),
        E::OldOomKill { ago } => format!("Its last OOM kill was {ago} ago, which is too old to count."),
        E::Thrashed { window } => {
            format!("Its limit left too little room for its files {window}, so it kept reading them from disk.")
        }
        E::MayLeak => "If it is OOM-killed at every limit, it leaks.".into(),
        E::Peak { bytes, watched, window } => format!(
            "It peaked at {} without reclaimable cache {window}; the longest run was watched for {watched}.",
            Bytes(bytes)
        ),
        E::Tmpfs { bytes } => format!("Up to {} {TMPFS}", Bytes(bytes)),
        E::MostlyTmpfs => format!("Most of it {TMPFS}"),
        E::Jvm => {
            "It is a JVM: keep the heap to about 75% of the limit, with -XX:MaxRAMPercentage=75 in place of -Xmx."
                .into()
        }

        E::HeldBack { times, throttled, window } => {
            format!("It was throttled {} {window}, for {throttled} in all.", count(times, "time"))
        }
        E::CpuUse { mean, peak, window } => {
            format!("It used {mean}m on average {window}. The most that it was ever seen to use is {peak}m.")
        }

        E::HoldsJobOpen { pods } => format!(
            "It ran on after the others had finished, in {}, and that keeps a Job from completing.",
            count(pods, "pod")
        ),
        E::StoppedFirst { stops } => {
            format!("It exited while another container was still shutting down, in {}.", count(stops, "stop"))
        }
        E::HowToMakeSidecar => {
            "If the others depend on it, move it to initContainers with restartPolicy: Always (Kubernetes 1.29).".into()
        }
    }
}

fn memory((request, limit): Memory) -> String {
    let setting =
        |amount: Option<u64>, what| amount.map_or(format!("no {what}"), |bytes| format!("a {} {what}", Bytes(bytes)));
    format!("{} and {}", setting(request, "memory request"), setting(limit, "limit"))
}

/// Such as `in the last 24 hours`.
impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let length = match self.length {
            Length::Hour => "hour",
            Length::Day => "24 hours",
            Length::Week => "7 days",
        };
        // Between the runs of a crash loop, it is still now.
        if self.idle > Span::secs(600) {
            write!(f, "in the {length} up to its last run, {} ago", self.idle)
        } else {
            write!(f, "in the last {length}")
        }
    }
}

/// Such as `median 3.1s, slowest 4s`.
impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.median {
            Some(median) => write!(f, "median {median}, slowest {}", self.slowest),
            None => self.slowest.fmt(f),
        }
    }
}
