//! The same loads under each observer in turn, with the kernel's own account of the time that their programs take.

pub(crate) mod life;
mod loads;
mod observers;
pub(crate) mod recorder;
mod workloads;

use std::time::{Duration, Instant};

use loads::Load;
pub(crate) use observers::observe;
use observers::{Footprint, Observer, Running};
pub(crate) use workloads::work;

use crate::{node, system};

/// A load is run this often, and the median counts.
const ROUNDS: usize = 5;
/// podvitals leaves some records for its next tick, and that work counts too.
const LATEST_READ: Duration = Duration::from_millis(1100);

/// Nanoseconds for one repeat of a load.
#[derive(Clone, Copy)]
struct Cost {
    /// In eBPF programs.
    probe: f64,
    /// In those, and in the observer's processes.
    observer: f64,
    /// From start to end, with the load itself.
    elapsed: f64,
}

fn prepare() {
    system::adopt_orphans();
    print!("Linux {}", node::shell("uname -rm"));
    node::shell("mount -t tracefs none /sys/kernel/tracing");
}

/// What nginx needs to serve a page on port 8080.
fn prepare_nginx() {
    std::fs::write("/tmp/nginx.conf", include_str!("nginx.conf")).unwrap();
    node::shell(
        "echo nobody:x:65534:65534::/: >/etc/passwd; echo nogroup:x:65534: >/etc/group; seq 200 >/tmp/index.html",
    );
}

pub(crate) fn run() {
    prepare();
    node::shell("echo 1 >/proc/sys/kernel/bpf_stats_enabled");
    let results = Observer::ALL.map(|observer| {
        let running = observer.start();
        (Load::ALL.map(|load| measure(load, &running)), running.footprint())
    });
    let costs = results.each_ref().map(|(costs, _)| costs);
    print_costs("Time in eBPF programs", &costs, |cost| cost.probe);
    print_costs("That and the observer's CPU time", &costs, |cost| cost.observer);
    print_costs("Elapsed time", &costs, |cost| cost.elapsed);
    println!("\n| Memory, KiB | maps | RssAnon | peak RSS |\n|---|--:|--:|--:|");
    for (observer, (_, Footprint { maps, anonymous, peak })) in Observer::ALL.iter().zip(results).skip(1) {
        println!("| {} | {maps} | {anonymous} | {peak} |", observer.name());
    }
}

fn measure(load: Load, observer: &Running) -> Cost {
    let mut stage = load.prepare();
    observer.wait_for_rest();
    let rounds = [(); ROUNDS].map(|()| {
        observer.settle();
        let (probe, cpu, began) = (observer.probe_time(), observer.cpu_time(), Instant::now());
        let repeats = stage.play() as f64;
        observer.settle();
        let elapsed = began.elapsed().as_nanos() as f64;
        std::thread::sleep(LATEST_READ);
        observer.settle();
        let cpu = (observer.cpu_time() - cpu) as f64;
        let probe = (observer.probe_time() - probe) as f64;
        Cost { probe: probe / repeats, observer: (probe + cpu) / repeats, elapsed: elapsed / repeats }
    });
    stage.finish();
    let median = |pick: fn(Cost) -> f64| {
        let mut figures = rounds.map(pick);
        figures.sort_by(f64::total_cmp);
        figures[ROUNDS / 2]
    };
    let probe = median(|cost| cost.probe);
    assert!(probe > 0.0 || observer.is_nobody(), "an observer missed: {}", load.name());
    Cost { probe, observer: median(|cost| cost.observer), elapsed: median(|cost| cost.elapsed) }
}

fn print_costs(title: &str, costs: &[&[Cost; Load::ALL.len()]; Observer::ALL.len()], pick: fn(Cost) -> f64) {
    let names = Observer::ALL.map(Observer::name).join(" | ");
    println!("\n| {title}, ns each | {names} | ÷ libbpf-tools | ÷ bpftrace |\n|---|--:|--:|--:|--:|--:|--:|");
    for (index, load) in Load::ALL.iter().enumerate() {
        let figures @ [_, own, libbpf, bpftrace] = costs.map(|costs| pick(costs[index]));
        let figures = figures.map(|figure| format!("{figure:.0}")).join(" | ");
        println!("| {} | {figures} | {:.3} | {:.3} |", load.name(), own / libbpf, own / bpftrace);
    }
}
