//! OTLP against a collector that others wrote: Rotel, which decodes with OpenTelemetry's own schema.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};

use anyhow::{Result, ensure};
use podvitals_lab::checkout::cargo;
use podvitals_lab::install;
use podvitals_lab::progress::wait_for;
use podvitals_lab::shell::{Run, command};

/// How often its log must show each line, of two pods that start, one that stops and one that runs out of memory.
const EXPECTED: [(usize, &str); 13] = [
    (2, "Name : pod start"),
    (2, "Name : starting"),
    (2, "Name : container stop"),
    (1, "Name : stopping"),
    (1, "-> Name: oom_kill"),
    (1, "-> podvitals.signal.result: Str(caught)"),
    (1, "-> process.exit.code: Int(137)"),
    (1, "Status code : STATUS_CODE_ERROR"),
    (5, "-> k8s.deployment.name: Str(web)"),
    (3, "-> k8s.pod.name: Str(pod-0)"),
    (1, "EventName: podvitals.finding"),
    (1, "SeverityNumber: SEVERITY_NUMBER_ERROR(17)"),
    (1, "-> podvitals.finding.code: Str(oom_limit)"),
];

/// Installs the collector, and returns its package's directory.
pub fn download() -> Result<String> {
    let python = install::python("rotel", &["rotel==0.0.1a15"])?.join("python");
    command(python).args(["-c", "import rotel; print(rotel.__path__[0], end='')"]).read()
}

/// Runs the exporter's ignored unit test against the collector, and reads what arrived.
pub fn a_real_collector_reads_it() -> Result<()> {
    let package = download()?;
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let log = tempfile::NamedTempFile::new()?;
    let mut collector = command(format!("{package}/rotel-agent"))
        .args(["start", "--exporter=blackhole", "--debug-log=traces", "--debug-log=logs"])
        .arg("--debug-log-verbosity=detailed")
        .args(["--otlp-grpc-endpoint=127.0.0.1:0", &format!("--otlp-http-endpoint={address}")])
        .stdout(File::create(&log)?)
        .spawn()?;
    let outcome = wait_for("the collector", 30, || Ok(Some(TcpStream::connect(address)?))).and_then(|_| {
        cargo()
            .args(["test", "--quiet", "--workspace", "--lib", "otlp::", "--", "--ignored"])
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{address}"))
            .read()?;
        wait_for("the collector to show everything", 15, || {
            let shown = fs::read_to_string(&log)?;
            let times = |text: &str| shown.lines().filter(|line| line.split_whitespace().eq(text.split(' '))).count();
            let wrong: Vec<_> = EXPECTED.iter().filter(|(expected, text)| times(text) != *expected).collect();
            ensure!(wrong.is_empty(), "it does not show {wrong:?}:\n{shown}");
            Ok(Some(()))
        })
    });
    collector.kill().and_then(|()| collector.wait())?;
    outcome
}
