//! Leaks, spikes and thrashing, and the curves that are none of them.

use podvitals_analysis::Sampler;
use podvitals_model::CauseCode::{MemoryLeak, MemorySpike};
use podvitals_model::observation::*;
use podvitals_model::*;
use serde_json::json;

use crate::story::*;

fn limited() -> Story {
    let resources = Resources { memory_limit: Some(64 * MIB), memory_request: Some(64 * MIB), ..Resources::default() };
    Story::running(ContainerSpec { resources, ..container("app") }, "server")
}

/// Killed at its 64Mi limit a second after the last of these samples, which are `step` seconds apart.
pub(crate) fn killed(step: f64, mebibytes: &[u64]) -> Story {
    let mut pod = limited();
    let curve: Vec<_> = (1..).zip(mebibytes).map(|(n, used)| (time(1.0 + f64::from(n) * step), used * MIB)).collect();
    let (limit, charged) = (Some(64 * MIB), Some(Memory { anon: 63 * MIB, ..Memory::default() }));
    let kill =
        OomKill { victim: pod.init(), scope: OomScope::Container, limit, rss: None, charged, score_adjust: 0, curve };
    pod.at(2.0 + step * mebibytes.len() as f64).trace(Fact::Oom(Box::new(kill))).die(Signal::KILL);
    pod
}

/// It reads so much from disk again each second, and stalls for that share of the time.
pub(crate) fn rereading(seconds: u32, used: u64, refaults: impl Fn(u32) -> u64, stalled: f64) -> Story {
    let (mut pod, mut sampler, mut refaulted) = (limited(), Sampler::default(), 0);
    for second in (5..=seconds).step_by(5) {
        refaulted += 5 * refaults(second) * MIB;
        let pressure = Some(Pressure { io: Span::from(f64::from(second) * stalled), ..Pressure::default() });
        let totals = Totals { memory: used * MIB, memory_peak: used * MIB, refaulted, pressure, ..Totals::default() };
        pod.at(1.0 + f64::from(second)).sample(&mut sampler, totals);
    }
    pod
}

#[test]
fn the_curve_tells_a_leak_from_a_spike() {
    let cases: [(f64, &[u64], _); 9] = [
        (5.0, &[12, 22, 32, 42, 52, 62], Some(MemoryLeak)),
        (5.0, &[40, 40, 40, 40, 44, 48, 52, 55, 59, 62], Some(MemoryLeak)),
        (3600.0, &[30, 38, 36, 47, 54, 53, 62], Some(MemoryLeak)),
        (5.0, &[20, 20, 20, 20, 20, 20], Some(MemorySpike)),
        (5.0, &[5, 10, 15, 20, 25, 30], Some(MemorySpike)),
        (1.0, &[], Some(MemorySpike)),
        (5.0, &[58, 59, 60, 60, 61, 62], None),
        (5.0, &[20, 20, 20, 60, 60, 60, 60], None),
        (5.0, &[20, 40, 60], None),
    ];
    for (step, curve, expected) in cases {
        assert_eq!(killed(step, curve).cause_of(Code::OomLimit), expected, "{curve:?}");
    }
}

#[test]
fn a_leak_has_a_rate_and_only_a_spike_has_a_patch() {
    let leak = killed(60.0, &[12, 22, 32, 42, 52, 62]).finding(Code::OomLimit).unwrap();
    assert!(leak.summary.contains("10Mi a minute") && leak.patch.is_none(), "{leak:?}");
    let resources = json!({"limits": {"memory": "128Mi"}, "requests": {"memory": "128Mi"}});
    let spike = killed(5.0, &[20, 20, 20]).finding(Code::OomLimit).unwrap();
    assert_eq!(spike.patch, Some(json!({"containers": [{"name": "app", "resources": resources}]})));
}

#[test]
fn thrashing_is_rereading_files_for_which_the_heap_leaves_no_room() {
    let finding = rereading(40, 50, |_| 16, 0.05).finding(Code::MemoryThrashing).unwrap();
    assert!(finding.summary.contains("64Mi") && finding.patch.is_some(), "{finding:?}");
    assert_eq!(
        rereading(7260, 50, |second| if second > 7200 { 16 } else { 0 }, 0.05).alarms(),
        [Code::MemoryThrashing]
    );

    let (warm, scan) = (rereading(120, 50, |_| 1, 0.05), rereading(120, 4, |_| 16, 0.05));
    let (brief, unhurt) = (rereading(15, 50, |_| 16, 0.05), rereading(120, 50, |_| 16, 0.0));
    for pod in [warm, scan, brief, unhurt] {
        assert_eq!(pod.alarms(), []);
    }
}
