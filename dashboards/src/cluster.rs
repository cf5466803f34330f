//! What dies and why, what is stuck, and which workloads are worst.

use serde_json::json;

use crate::dashboard::Dashboard;
use crate::panel::{Panel, areas, buckets, events, lines, ranking, stat, table};
use crate::query::{ANY_WORKLOAD, WORKLOAD, total, with_why};

const TROUBLE: &str = r#"severity!="info""#;
const WAITING: &str = r#"stage!="ready""#;

/// podvitals' metric `name` in the chosen namespaces.
fn metric(name: &str, matchers: &str) -> String {
    format!(r#"podvitals_{name}{{namespace=~"$namespace", {matchers}}}"#).replace(", }", "}")
}

pub(crate) fn dashboard() -> Dashboard {
    let (findings, active) = (metric("findings_total", TROUBLE), metric("findings_active", TROUBLE));
    let with_cause = metric("findings_total", &format!(r#"{TROUBLE}, cause!="""#));
    let ends = |matchers| metric("container_ends_total", matchers);
    let count = |counter: &str| format!("round(sum(increase({counter}[$__range])))");
    let oom_kills = metric("oom_kills_total", "");
    let start_stages =
        r#"podvitals_stage_duration_seconds_bucket{stage=~"scheduling|sandbox|image_pull|init|post_start|starting"}"#;
    let throttled = metric("cpu_throttled_seconds_total", "");

    Dashboard::new("cluster", "Cluster", "What dies and why, what is stuck, and which workloads are worst.")
        .variable("namespace", "namespace", &[ANY_WORKLOAD])
        .line([
            stat("OOM kills", "red", &count(&oom_kills))
                .about("With the kills of child processes, which Kubernetes does not report."),
            stat("Forced stops", "orange", &count(&ends(r#"ending="grace_expired""#)))
                .about("Containers that got SIGKILL because their grace period ran out."),
            stat("Probe kills", "orange", &count(&ends(r#"trigger=~"liveness|startup""#)))
                .about("Containers stopped by a liveness or startup probe."),
            stat("Crash loops now", "red", &format!("sum({})", metric("findings_active", r#"code="crash_loop""#))),
            stat("Workloads in trouble now", "orange", &format!("count(sum by ({WORKLOAD}) ({active}) > 0)")),
            stat("Pods ready now", "green", &format!("sum({})", metric("pods", r#"stage="ready""#))),
        ])
        .heading("What dies, and why")
        .line([
            events("Findings", &["code"], &findings)
                .weight(2)
                .about("New findings above info. `kubectl vitals why` gives the evidence."),
            ranking("Commonest findings", "{{code}}", &format!("topk(8, {})", total("code", &findings))),
        ])
        .line([
            events("Findings by cause", &["cause"], &with_cause)
                .weight(2)
                .about("Why they came about. A finding whose evidence names no cause is not here."),
            ranking("Commonest causes", "{{cause}}", &format!("topk(8, {})", total("cause", &with_cause))),
        ])
        .line([
            events("Containers that did not exit by themselves", &["ending"], &ends(r#"ending!="exited""#))
                .about("kubectl can show Error 137 for signaled, grace_expired and oom_killed alike."),
            events("OOM kills, by whose limit was reached", &["scope"], &oom_kills)
                .about("Raising a container's limit does not help when it is the node that ran out."),
        ])
        .line([workloads("Worst workloads", "times", &total(&format!("{WORKLOAD}, code, cause"), &findings))])
        .heading("What is stuck")
        .line([workloads("Wrong right now", "findings", &format!("sum by ({WORKLOAD}, code, cause) ({active}) > 0"))])
        .line([
            areas(
                "Pods that are not ready, by stage",
                "{{stage}}",
                &format!("sum by (stage) ({}) > 0", metric("pods", WAITING)),
            ),
            lines(
                "Slow starts: 95th percentile of each stage, all namespaces",
                "{{stage}}",
                &format!("histogram_quantile(0.95, sum by (stage, le) (rate({start_stages}[15m]))) >= 0"),
            )
            .unit("s"),
        ])
        .heading("What is close to trouble")
        .line([
            buckets("Share of the grace period used, all namespaces", "podvitals_grace_used_ratio_bucket")
                .about("Stops, by the upper bound of their bucket. Those near 1 will be killed on a slower day."),
            ranking(
                "Most throttled workloads",
                "{{namespace}}/{{workload}}",
                &format!("topk(8, sum by (namespace, workload) (increase({throttled}[$__range])) > 0)"),
            )
            .unit("s")
            .about("Time spent held back by a CPU limit, summed over CPUs and pods."),
        ])
}

/// The top of `query`, each row with a link to its workload's dashboard and a command to paste.
fn workloads(title: &str, value: &str, query: &str) -> Panel {
    let url = "/d/podvitals-workload?${datasource:queryparam}&${__url_time_range}\
        &var-namespace=${__data.fields.namespace}&var-kind=${__data.fields.workload_kind}&var-workload=${__value.raw}";
    let columns = ["namespace", "workload_kind", "workload", "code", "cause", value, "why"];
    table(title, &columns, value, &with_why(&format!("topk(25, {query})")))
        .field("workload", "links", json!([{"title": "Open this workload", "url": url}]))
        .field("why", "custom.minWidth", json!(460))
}
