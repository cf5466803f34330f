//! OOM kills and thrashing in words.

use podvitals_model::Span;
use podvitals_model::observation::OomScope;
use podvitals_model::timeline::Finding;

use crate::draft::{Evidence, Explanation};
use crate::lifecycle::{OomIncident, Pod, Run};
use crate::render::amounts::Bytes;
use crate::render::explanation::tense;
use crate::render::facts;
use crate::rules::memory::cause::Cause;
use crate::rules::memory::oom::{OomKilled, ReportedOom};
use crate::rules::memory::oom_child::OomChild;
use crate::rules::memory::thrashing::Thrashing;

impl Evidence for OomKilled<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let Self { run, incident, cause } = self;
        let why = match cause {
            Cause::Limit => {
                let joint = if finding.cause.is_some() { ", when" } else { ":" };
                incident
                    .kill
                    .rss
                    .map(|rss| format!("{joint} {} was using {}", incident.kill.victim.name, Bytes(rss.anon)))
            }
            Cause::Tmpfs { volume, .. } => Some(format!(", filled by the memory-backed emptyDir {}", volume.name)),
            Cause::Node => Some(", not at a limit of its own".into()),
        };
        let summary = format!(
            "{} was OOM-killed at {}{}",
            run.spec.name,
            facts::oom_limit(run, incident),
            why.unwrap_or_default()
        );
        with_kill(Explanation::new(summary), pod, run, incident, cause)
    }
}

impl Evidence for ReportedOom<'_> {
    fn explain(&self, _: &Pod, _: &Finding) -> Explanation {
        let (run, name) = (self.run, &self.run.spec.name);
        let (place, field) = match self.limit {
            Some(limit) => (format!("most likely at its {} memory limit", Bytes(limit)), "limits"),
            None => ("with no limit of its own, so the node ran out".into(), "requests"),
        };
        Explanation::new(format!("{name} was OOM-killed, {place}"))
            .start(run)
            .end(run)
            .note("there is no eBPF data for this OOM kill")
            .fix(format!("Raise resources.{field}.memory of {name}, or find out why the program grows."))
    }
}

impl Evidence for OomChild<'_> {
    fn explain(&self, pod: &Pod, _: &Finding) -> Explanation {
        let Self { run, count, last, cause } = self;
        let again = if *count > 1 { format!(" ({count} times)") } else { String::new() };
        let victim = if last.kill.victim.pid == 0 { "A process" } else { &last.kill.victim.name };
        let (name, limit) = (&run.spec.name, facts::oom_limit(run, last));
        let summary = format!("{victim} was OOM-killed in {name} at {limit}{again}, and the container kept running");
        with_kill(Explanation::new(summary), pod, run, last, cause)
    }
}

impl Evidence for Thrashing<'_> {
    fn explain(&self, _: &Pod, finding: &Finding) -> Explanation {
        let Self { run, intervals } = self;
        let length: Span = intervals.iter().map(|interval| interval.end - interval.start).sum();
        let bytes = intervals.iter().map(|interval| interval.refaulted_bytes).fold(0, u64::saturating_add);
        let stalls = intervals.iter().filter_map(|interval| interval.pressure);
        let stalled = stalls.map(|stalled| stalled.memory.max(stalled.io)).reduce(|sum, more| sum + more);
        let (keeps, rate) = (tense(finding, "keeps", "kept"), Bytes((bytes as f64 / length.as_secs()) as u64));
        Explanation::new(format!("{} {keeps} reading the same files from disk, at {rate} a second", run.spec.name))
            .start(run)
            .at(
                finding.time,
                format!(
                    "from here it re-read {} in {length}, which the kernel had dropped from the page cache",
                    Bytes(bytes)
                ),
            )
            .notes(stalled.map(|stalled| {
                format!("it waited for memory or the disk for {:.0}% of that time", stalled.share_of(length) * 100.0)
            }))
            .note("the kernel can always reclaim the page cache, so no OOM kill will end this")
    }
}

/// Adds the kill, the measurements and the fix.
fn with_kill(explanation: Explanation, pod: &Pod, run: &Run, incident: &OomIncident, cause: &Cause) -> Explanation {
    let charged = incident.kill.charged.map(|charged| {
        let (anon, shmem, file) = (Bytes(charged.anon), Bytes(charged.shmem), Bytes(charged.file));
        format!("memory in use at the kill: {anon} anon, {shmem} tmpfs and shared memory, {file} file cache")
    });
    let standing = matches!(cause, Cause::Node).then(|| {
        let request = run.spec.resources.memory_request.map_or("none".into(), |bytes| Bytes(bytes).to_string());
        let qos = pod.spec.qos.as_deref().unwrap_or("unknown");
        format!("QoS class {qos}, oom_score_adj {}, memory request {request}", incident.kill.score_adjust)
    });
    explanation
        .start(run)
        .end(run)
        .at(incident.time, facts::oom(run, incident))
        .notes(charged)
        .notes(standing)
        .fix(fix(pod, run, incident, cause))
}

fn fix(pod: &Pod, run: &Run, incident: &OomIncident, cause: &Cause) -> String {
    let (name, victim) = (&run.spec.name, &incident.kill.victim.name);
    let limit = match incident.scope {
        OomScope::Pod if pod.spec.resources.memory_limit.is_some() => "the pod's spec.resources.limits.memory".into(),
        _ => format!("resources.limits.memory of {name}"),
    };
    match cause {
        Cause::Node => format!(
            "Set resources.requests.memory of {name} to what it really uses, so that the node is not overcommitted, \
             and give the node's other pods memory limits."
        ),
        Cause::Tmpfs { volume, .. } => format!(
            "Files in the volume {} count as memory. Drop its `medium: Memory`, or set its sizeLimit and raise {limit} \
             by as much.",
            volume.name
        ),
        Cause::Limit if victim == "java" => {
            format!(
                "Raise {limit}, or lower -Xmx or -XX:MaxRAMPercentage: a JVM needs about a third on top of its heap."
            )
        }
        Cause::Limit => format!("Raise {limit}, or find out why the program grows."),
    }
}
