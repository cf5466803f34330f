//! podvitals itself: whether it sees everything, and what it costs. Every panel stays readable with thousands of nodes.

use crate::dashboard::Dashboard;
use crate::panel::{areas, lines, matrix, ranking, stat};

const AGENTS: &str = r#"podvitals_build_info{role="agent", node=~"$node"}"#;
const HUB: &str = r#"podvitals_build_info{role="hub"}"#;

/// Job names differ from one Prometheus to the next, so targets are told apart by their role.
fn of(role: &str, query: &str) -> String {
    format!("({query} and on (job, instance) {role})")
}

/// The agents' highest and median, and the hub's, under the label `of`.
fn spread(query: &str) -> String {
    let (agents, hub) = (of(AGENTS, query), of(HUB, query));
    let parts = [
        ("highest agent", format!("max{agents}")),
        ("median agent", format!("quantile(0.5, {agents})")),
        ("hub", format!("max{hub}")),
    ];
    parts.map(|(name, part)| format!(r#"label_replace({part}, "of", "{name}", "", "")"#)).join(" or ")
}

pub(crate) fn dashboard() -> Dashboard {
    let rate = |counter: &str| format!("rate({counter}[$__rate_interval])");
    let risen = |counter: &str| format!("round(sum(increase({counter}[$__range])))");
    let lacking = |gauge: &str| format!("sum(min by (job, instance) ({gauge}) == bool 0)");
    let by = |labels: &str, role: &str, query: &str| format!("sum by ({labels}) {}", of(role, query));
    let (cpu, memory) = (rate("process_cpu_seconds_total"), "process_resident_memory_bytes");
    let (observations, dropped) = (rate("podvitals_observations_total"), rate("podvitals_events_dropped_total"));

    Dashboard::new("health", "Agent health", "Whether podvitals sees everything, and what it costs.")
        .variable("node", "node", &[r#"__name__="podvitals_build_info""#])
        .line([
            stat("Agents", "green", r#"count(podvitals_build_info{role="agent"})"#)
                .about("Compare with your Linux nodes. `kubectl vitals doctor` names those that have none."),
            stat("Hubs", "green", &format!("count({HUB})")),
            stat("Missing a kernel hook", "orange", &lacking("max by (job, instance, hook) (podvitals_hook_attached)")),
            stat("Cut off from the API", "red", &lacking("podvitals_watch_up")),
            stat("Store in memory only", "orange", &lacking("podvitals_store_durable")),
            stat("Updates past the series cap", "orange", &risen("podvitals_series_overflow_total"))
                .about("They are counted under the workload `_overflow`. Raise metrics.maxSeries."),
        ])
        .heading("What the agents see")
        .line([
            areas("Observations", "{{source}}", &by("source", AGENTS, &observations)).unit("ops"),
            lines("Events dropped", "{{reason}}", &by("reason", AGENTS, &dropped))
                .unit("ops")
                .about("A pod that forks or signals without end spends only its own budget."),
            matrix(
                "Agents, by hook and method",
                "hook",
                "method",
                &by("hook, method", AGENTS, "podvitals_hook_attached"),
            ),
        ])
        .heading("What it costs")
        .line([
            lines("Memory", "{{of}}", &spread(memory))
                .unit("bytes")
                .about("Resident memory, without the probe's maps."),
            lines("CPU, as a share of one core", "{{of}}", &spread(&cpu)).unit("percentunit"),
            ranking("Busiest nodes", "{{node}}", &format!("topk(8, {})", by("node", AGENTS, &cpu))).unit("percentunit"),
        ])
        .line([
            lines("Series", "{{of}}", &spread("podvitals_series")),
            lines("Store size", "{{of}}", &spread("podvitals_store_bytes")).unit("bytes"),
            areas("Versions", "{{role}} {{version}}", "count by (role, version) (podvitals_build_info)"),
        ])
        .heading("Hub")
        .line([
            lines("Agents that call it", "agents", "sum(podvitals_hub_agents)"),
            lines("Agents that cannot reach it", "agents", &lacking("podvitals_hub_connected"))
                .about("They keep what they see, and send it when they can."),
            lines("Lag", "lag", "max(podvitals_hub_lag_seconds)")
                .unit("s")
                .about("How far its lists and metrics are behind what it has stored."),
            lines("Batches refused", "{{reason}}", &by("reason", HUB, &rate("podvitals_hub_refused_batches_total")))
                .unit("ops"),
        ])
        .line([
            areas("Observations received", "{{source}}", &by("source", HUB, &observations)).unit("ops"),
            lines("Watches up", "{{resource}}", &by("resource", HUB, "podvitals_watch_up")),
            lines("Pods dropped before their time", "{{of}}", &spread(&rate("podvitals_store_evicted_pods_total")))
                .unit("ops")
                .about("Above 0, the store's size and not its retention decides how far back history goes."),
        ])
}
