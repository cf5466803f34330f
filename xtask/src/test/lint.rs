//! Linters.

use anyhow::{Result, ensure};
use podvitals_lab::cluster::images;
use podvitals_lab::shell::{Run, command};
use podvitals_lab::{checkout, install};

pub(super) fn shell() -> Result<()> {
    install::apt(&["shellcheck"])?;
    let with_shebang = ["--recursive", "--files-with-matches", "-I", "--exclude-dir=node_modules", r"^#!/.*sh$"];
    let scripts = command("grep").current_dir(checkout::root()).args(with_shebang).args([".ci", "tests"]).read()?;
    command("shellcheck").current_dir(checkout::root()).args(scripts.lines()).run()
}

pub(super) fn python() -> Result<()> {
    let bin = install::python("python-lint", &["ruff", "mypy", podvitals_e2e::deploy::monitoring::GRAFANA_SDK])?;
    let scripts = [checkout::root().join("dashboards/check_schema.py")];
    command(bin.join("ruff"))
        .args(["check", "--quiet", "--no-cache", "--select=E,F,I,B", "--line-length=120"])
        .args(&scripts)
        .run()?;
    command(bin.join("mypy")).args(["--strict", "--no-error-summary", "--cache-dir=/dev/null"]).args(&scripts).run()
}

pub(super) fn go() -> Result<()> {
    let changes = images::go_tool("gofmt")?.args(["-d", "."]).read()?;
    ensure!(changes.is_empty(), "gofmt would change:\n{changes}");
    images::go_tool("go")?.args(["vet", "main.go"]).run()
}

pub(super) fn workflows() -> Result<()> {
    let actionlint = install::conda("actionlint", &["actionlint"])?.join("bin/actionlint");
    command(actionlint).current_dir(checkout::root()).read().map(drop)
}

pub(super) fn rustfmt() -> Result<()> {
    checkout::cargo().args(["fmt", "--all", "--check"]).run()
}

pub(super) fn clippy() -> Result<()> {
    checkout::cargo().args(["clippy", "--quiet", "--locked", "--workspace", "--all-targets", "--", "-Dwarnings"]).run()
}
