//! The two ways to get podvitals without a checkout: the release archive and `cargo install`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use podvitals_lab::checkout::{self, cargo};
use podvitals_lab::shell::{Run, command};
use podvitals_lab::{image, oci};
use serde_json::{Value, json};

use crate::agent::check_loaded;
use crate::fixture::Fixture;

const RECORDING: &str = "tests/recordings/pid1-no-handler.jsonl";
const VERDICT: &str = "stop_signal_ignored";

/// Takes apart the release in `dir` as krew would, and runs what is in it.
pub(super) fn unpack_release(dir: &Path) -> Result<()> {
    let krew: Value = serde_saphyr::from_str(&fs::read_to_string(dir.join("vitals.yaml"))?)?;
    let field = |name: &str| krew["spec"]["platforms"][0][name].as_str().context(format!("krew has no {name}"));
    let archive = field("uri")?.trim_start_matches("file://");
    command("sha256sum").arg("--check").feed(format!("{}  {archive}", field("sha256")?).as_bytes())?;
    command("tar").arg("-xf").arg(archive).arg("-C").arg(dir).read()?;

    let licences = fs::read_to_string(dir.join("LICENSE-THIRD-PARTY"))?;
    ensure!(licences.contains("aya v") && dir.join("LICENSE-MIT").exists(), "the archive lacks licences");
    check_replay(&dir.join(field("bin")?))?;
    check_replay(&dir.join("podvitals"))
}

/// Installs the committed source as a user would, and runs the result as the lab's agent.
pub fn cargo_install(Fixture { lab, .. }: &Fixture) -> Result<()> {
    let dir = tempfile::tempdir()?;
    let source = format!("file://{}", checkout::root().display());
    let mut install = cargo();
    install.current_dir(&dir).args(["install", "--locked", "--git", &source, "podvitals", "--root=."]);
    install.arg("--target-dir").arg(checkout::target_dir()).read()?;
    let binary = dir.path().join("bin/podvitals");
    check_replay(&binary)?;
    check_replay(&binary.with_file_name("kubectl-vitals"))?;

    let (name, archive) = ("localhost/podvitals:installed", dir.path().join("image.tar"));
    let files = with_libraries(&binary)?;
    let config = json!({"Entrypoint": ["/podvitals"]});
    oci::Image { name, files: files.path(), config, compress: false }.write(&archive)?;
    lab.import(&archive)?;
    let run = |image: &str| {
        let set = ["--namespace=podvitals", "set", "image", "daemonset/podvitals-agent", &format!("agent={image}")];
        lab.kubectl().args(set).read()?;
        lab.wait_for_podvitals()
    };
    let loaded = run(name).and_then(|()| check_loaded(lab));
    loaded.and(run(image::NAME))
}

/// Replays a recording in the binary's directory, with no environment.
fn check_replay(binary: &Path) -> Result<()> {
    let dir = binary.with_file_name("");
    fs::copy(checkout::root().join(RECORDING), dir.join("recording")).context(RECORDING)?;
    let answer = command(binary).env_clear().current_dir(dir).args(["replay", "recording"]).read()?;
    ensure!(answer.contains(VERDICT), "{} did not find {VERDICT}:\n{answer}", binary.display());
    Ok(())
}

/// An image's files for a binary that may be linked dynamically.
fn with_libraries(binary: &Path) -> Result<tempfile::TempDir> {
    let files = tempfile::tempdir()?;
    fs::copy(binary, files.path().join("podvitals"))?;
    for library in command("ldd").arg(binary).read()?.split_whitespace().filter(|word| word.starts_with('/')) {
        command("cp").args(["--parents", "--dereference", library]).arg(files.path()).read()?;
    }
    Ok(files)
}
