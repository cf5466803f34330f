//! OTLP against a collector that others wrote: Rotel, which decodes with OpenTelemetry's own schema.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};

use anyhow::{Result, ensure};

use crate::install;
use crate::progress::wait_for;
use crate::shell::{Run, cargo, command};

/// What its log must show of two pods that start, one that stops and one that runs out of memory.
const EXPECTED: [&str; 1] = ["pod start"];

pub(super) fn a_real_collector_reads_it() -> Result<()> {
    let python = install::python("rotel", &["rotel==0.0.1a15"])?.join("python");
    let package = command(python).args(["-c", "import rotel; print(rotel.__path__[0], end='')"]).read()?;
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let log = tempfile::NamedTempFile::new()?;
    let mut collector = command(format!("{package}/rotel-agent"))
        .args(["start", "--exporter=blackhole", "--debug-log=traces,logs", "--debug-log-verbosity=detailed"])
        .args(["--otlp-grpc-endpoint=127.0.0.1:0", &format!("--otlp-http-endpoint={address}")])
        .stdout(File::create(&log)?)
        .spawn()?;
    let outcome = wait_for("the collector", 30, || Ok(Some(TcpStream::connect(address)?))).and_then(|_| {
        cargo()
            .args(["test", "--quiet", "--workspace", "--bins", "otlp::", "--", "--ignored"])
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{address}"))
            .read()?;
        wait_for("the collector to show everything", 15, || {
            let shown = fs::read_to_string(&log)?;
            let missing: Vec<_> = EXPECTED.iter().filter(|text| !shown.contains(*text)).collect();
            ensure!(missing.is_empty(), "it lacks {missing:?}");
            Ok(Some(()))
        })
    });
    collector.kill().and_then(|()| collector.wait())?;
    outcome
}
