//! One workload's pods, from start to stop.

use serde_json::json;

use crate::dashboard::Dashboard;
use crate::panel::{areas, buckets, events, lines, matrix, ranking, stat, table};
use crate::query::{ANY_WORKLOAD, total, with_why};

const CHOSEN: &str = r#"namespace=~"$namespace", workload_kind=~"$kind", workload=~"$workload""#;
/// Also matches a histogram that has no workload labels, as is the default.
const CHOSEN_OR_UNLABELLED: &str = r#"namespace=~"$namespace|", workload_kind=~"$kind|", workload=~"$workload|""#;

/// podvitals' metric `name` of the chosen workloads.
fn metric(name: &str, matchers: &str) -> String {
    format!("podvitals_{name}{{{CHOSEN}, {matchers}}}").replace(", }", "}")
}

/// The mean length of the `stages` that ended in `window`, for each `labels`.
fn mean(labels: &str, stages: &str, window: &str) -> String {
    let sum =
        |name| format!("sum by ({labels}) (increase({}[{window}]))", metric(name, &format!(r#"stage=~"{stages}""#)));
    format!("{} / ({} > 0)", sum("stage_seconds_total"), sum("stages_total"))
}

pub(crate) fn dashboard() -> Dashboard {
    let ends = |matchers| metric("container_ends_total", matchers);
    let count = |counter: &str| format!("round(sum(increase({counter}[$__range])))");
    let rate = |labels: &str, counter: &str| format!("sum by ({labels}) (rate({counter}[$__rate_interval])) > 0");
    let (pods, oom_kills) = (|matchers| metric("pods", matchers), metric("oom_kills_total", ""));
    let findings =
        total("namespace, workload_kind, workload, container, code, cause, severity", &metric("findings_total", ""));
    let (start, stop) = ("scheduling|sandbox|image_pull|init|post_start|starting", "pre_stop|stopping|terminating");
    let probe_time = format!("podvitals_exec_probe_duration_seconds_bucket{{{CHOSEN_OR_UNLABELLED}}}");

    Dashboard::new("workload", "Workload", "Where a workload's pods spend their time, and how its containers end.")
        .variable("namespace", "namespace", &[ANY_WORKLOAD])
        .variable("kind", "workload_kind", &[ANY_WORKLOAD, r#"namespace=~"$namespace""#])
        .variable("workload", "workload", &[ANY_WORKLOAD, r#"namespace=~"$namespace", workload_kind=~"$kind""#])
        .line([
            stat("Pods ready now", "green", &format!("sum({})", pods(r#"stage="ready""#))),
            stat("Pods not ready now", "yellow", &format!("sum({})", pods(r#"stage!="ready""#))),
            stat("Containers ended", "text", &count(&ends(""))),
            stat("OOM kills", "red", &count(&oom_kills)),
            stat("Forced stops", "orange", &count(&ends(r#"ending="grace_expired""#))),
            stat("Probe kills", "orange", &count(&ends(r#"trigger=~"liveness|startup""#))),
        ])
        .line([table(
            "Findings",
            &["namespace", "workload_kind", "workload", "container", "code", "cause", "severity", "times", "why"],
            "times",
            &with_why(&format!("topk(25, {findings})")),
        )
        .field("why", "custom.minWidth", json!(460))])
        .line([events("Findings by cause", &["code", "cause"], &metric("findings_total", r#"cause!="""#))
            .about("Why they came about. A finding whose evidence names no cause is not here.")])
        .heading("Where the time goes")
        .line([
            areas("Pods by stage", "{{stage}}", &format!("sum by (stage) ({}) > 0", pods(""))).weight(2),
            ranking("A start, on average", "{{stage}}", &mean("stage", start, "$__range")).unit("s"),
            ranking("A stop, on average", "{{stage}}", &mean("stage", stop, "$__range"))
                .unit("s")
                .about("pre_stop and stopping share the grace period. terminating is the whole pod's stop."),
        ])
        .heading("How containers end")
        .line([
            matrix("Who asked, against how it ended", "trigger", "ending", &total("trigger, ending", &ends("")))
                .about("In a healthy rollout every stop is under deletion, and none is grace_expired."),
            events("Ends", &["ending"], &ends("")),
        ])
        .line([
            events("Signals", &["signal", "result", "stage"], &metric("signals_total", ""))
                .about("What the kernel did with each. A stop signal that is dropped costs the whole grace period."),
            events("OOM kills", &["container", "scope", "stage"], &oom_kills)
                .about("By whose limit was reached and when. A group kill counts once."),
        ])
        .heading("CPU and probes")
        .line([
            lines("Throttling by stage", "{{stage}}", &rate("stage", &metric("cpu_throttled_seconds_total", "")))
                .about("Seconds throttled each second, summed over CPUs and pods. In `starting` it slows rollouts."),
            events("Stops by a probe", &["container", "trigger"], &ends(r#"trigger=~"liveness|startup""#)),
            lines("Programs started", "{{kind}}", &rate("kind", &metric("execs_total", "")))
                .unit("ops")
                .about("Exec probes and hooks run inside the container's CPU and memory limits."),
        ])
        .heading("Distributions: of the whole cluster, unless metrics.histogramWorkloadLabels is on")
        .line([
            buckets(
                "Share of the grace period used",
                &format!("podvitals_grace_used_ratio_bucket{{{CHOSEN_OR_UNLABELLED}}}"),
            ),
            lines(
                "Exec probes, 95th percentile",
                "{{probe}}",
                &format!("histogram_quantile(0.95, sum by (probe, le) (rate({probe_time}[15m]))) >= 0"),
            )
            .unit("s")
            .about("Compare with timeoutSeconds, which is 1 unless it is set."),
        ])
}
