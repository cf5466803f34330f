//! What the agent costs beside a kubelet, with its eBPF programs and the hub, on the lab.

use std::process::Stdio;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use podvitals_lab::cluster::Lab;
use podvitals_lab::cluster::prometheus::SCRAPE_INTERVAL;
use podvitals_lab::shell::command;
use serde_json::{Value, json};

use crate::agent::Agent;
use crate::pod::TestPod;

/// As many as an emulated node starts in a couple of minutes.
const PODS: usize = 20;
/// With many more, an emulated node's runtime times out and loses sandboxes.
const STARTING_AT_ONCE: usize = 5;
const DEATHS: usize = 10;
const MINUTE: Duration = Duration::from_secs(60);
/// A young container is sampled and saved more often, and has its calls watched and its threads looked at.
const YOUNG: Duration = Duration::from_secs(200);
const CHARTS_SCRAPE_INTERVAL: &str = "30s";

/// Prints the figures. It leaves no pod behind, and Prometheus at the lab's interval.
pub fn run(lab: &Lab) -> Result<()> {
    let container = |n| {
        json!({
            "command": ["sh", "-c", format!("{}; exec nc 127.0.0.1 9", server(n))],
            "livenessProbe": {"tcpSocket": {"port": 80}, "timeoutSeconds": 10, "failureThreshold": 30},
            "readinessProbe": {"exec": {"command": ["true"]}, "periodSeconds": 30, "timeoutSeconds": 20},
        })
    };
    let mut pods = Vec::new();
    for n in 0..PODS {
        pods.push(TestPod::create(lab, container(n))?);
        if let Some(earlier) = n.checked_sub(STARTING_AT_ONCE - 1) {
            pods[earlier].wait_until_ready()?;
        }
    }
    pods.iter().try_for_each(TestPod::wait_until_ready)?;
    let (agent, ready) = (Agent::find(lab)?.pid, Instant::now());
    lab.scraped_every(CHARTS_SCRAPE_INTERVAL, || {
        idle_beside_kubelet(lab, &agent, "young", CHARTS_SCRAPE_INTERVAL, MINUTE)?;
        sleep(YOUNG.saturating_sub(ready.elapsed()));
        idle_beside_kubelet(lab, &agent, "settled", CHARTS_SCRAPE_INTERVAL, 2 * MINUTE)
    })?;
    idle_beside_kubelet(lab, &agent, "settled", SCRAPE_INTERVAL, MINUTE)?;
    print_memory(lab, &agent)?;

    let mut delays = (0..DEATHS).map(|n| exit_to_verdict(lab, &pods[n], n)).collect::<Result<Vec<_>>>()?;
    delays.sort_by(f64::total_cmp);
    let (median, slowest) = (delays[DEATHS / 2], delays[DEATHS - 1]);
    println!("exit to verdict with its cause, {DEATHS} deaths: median {median:.2} s, slowest {slowest:.2} s");
    pods.iter().try_for_each(TestPod::delete)
}

/// A command line that only pod number `n` has.
fn server(n: usize) -> String {
    format!("/bin/httpd -f -r bench{n}")
}

fn number(lab: &Lab, script: String) -> Result<f64> {
    lab.node(&script)?.trim().parse().context(script)
}

fn idle_beside_kubelet(lab: &Lab, agent: &str, age: &str, scrape_interval: &str, length: Duration) -> Result<()> {
    // The cgroup's sum, since that of the threads loses those that end.
    let millis = |pid| {
        let file = format!("/sys/fs/cgroup$(cut -d: -f3 /proc/{pid}/cgroup)/cpu.stat");
        number(lab, format!("awk '/^usage_usec/ {{ printf \"%d\", $2 / 1000 }}' {file}"))
    };
    let both = || Ok::<_, anyhow::Error>([millis(agent)?, millis("$(pidof kubelet)")?]);
    // A probe that times out on a busy host has its pod watched again, and then the node has not settled.
    let is_watching = || number(lab, format!("cat /proc/{agent}/fdinfo/* 2>/dev/null | grep -c sys_exit || true"));
    let (watched_before, before) = (is_watching()?, both()?);
    sleep(length);
    let after = both()?;
    let recorder = if watched_before + is_watching()? > 0.0 { "watching" } else { "at rest" };
    let [own, kubelet] = [0, 1].map(|index| (after[index] - before[index]) / length.as_secs_f64());
    println!(
        "{PODS} {age} probed pods, scraped every {scrape_interval}, the flight recorder {recorder}: \
         idle CPU {:.1}% of kubelet's ({own:.1} and {kubelet:.0} millicores)",
        100.0 * own / kubelet
    );
    Ok(())
}

fn print_memory(lab: &Lab, agent: &str) -> Result<()> {
    for (name, pid) in [("agent", agent), ("hub", "$(pgrep -nf '^/podvitals hub')")] {
        let status = |field| number(lab, format!("awk '/{field}/ {{ print $2 / 1024 }}' /proc/{pid}/status"));
        let charged = number(lab, format!("cat /sys/fs/cgroup$(cut -d: -f3 /proc/{pid}/cgroup)/memory.peak"))?;
        let (anonymous, peak, charged) = (status("RssAnon")?, status("VmHWM")?, charged / f64::from(1 << 20));
        println!("{name}: RssAnon {anonymous:.1} MiB, peak RSS {peak:.1} MiB, its cgroup's peak {charged:.1} MiB");
    }
    Ok(())
}

/// From the kernel's time of the exit to the time of the first answer with a cause, both on the node's clock.
fn exit_to_verdict(lab: &Lab, pod: &TestPod, n: usize) -> Result<f64> {
    // One connection, since making one costs the emulated node more than the answer does.
    let mut curl = command("curl")
        .args(["--disable", "--silent", "--no-buffer", "--noproxy", "*", "--rate", "20/s"])
        .arg(format!("{}#[1-1200]", pod.url(&lab.agent_url())))
        .stdout(Stdio::piped())
        .spawn()?;
    let output = std::io::BufReader::new(curl.stdout.take().context("curl has no output")?);
    let mut answers = serde_json::Deserializer::from_reader(output).into_iter::<Value>().map_while(Result::ok);
    answers.next();
    let verdict = thread::scope(|scope| {
        scope.spawn(|| lab.node(&format!("kill -9 $(pgrep --full --exact '{}')", server(n))));
        answers.find(|answer| answer["findings"].to_string().contains("\"connection_refused\""))
    });
    curl.kill().and_then(|()| curl.wait())?;
    let verdict = verdict.context("no verdict came in a minute")?;
    let time = |value: &Value| serde_json::from_value::<jiff::Timestamp>(value.clone());
    Ok(time(&verdict["asOf"])?.duration_since(time(&verdict["runs"][0]["end"])?).as_secs_f64())
}
