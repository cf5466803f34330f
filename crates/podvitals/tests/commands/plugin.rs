//! `kubectl-vitals`, which stands alone.

use std::fs;
use std::process::Command;

use crate::run::*;

const PLUGIN: &str = env!("CARGO_BIN_EXE_kubectl-vitals");

fn directory() -> &'static str {
    PLUGIN.strip_suffix("kubectl-vitals").expect("its name")
}

#[test]
fn it_goes_by_kubectls_name_and_completes_for_it() {
    assert!(feed(Command::new(PLUGIN).args(["why", "--help"]), "").answer().contains("Usage: kubectl vitals why"));

    let completer = feed(&mut podvitals("completions kubectl"), "").answer();
    let mut shell = Command::new("/bin/sh");
    shell.env("PATH", directory()).args(["-c", &completer, "sh", "list", "--fail"]);
    assert!(feed(&mut shell, "").answer().starts_with("--fail-on\t"));
    assert!(feed(&mut podvitals("completions bash"), "").answer().contains("--fail-on"));
}

#[test]
fn it_answers_with_no_podvitals_beside_it() {
    let alone = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let path = alone.path().join("kubectl-vitals");
    fs::hard_link(PLUGIN, &path).unwrap();
    let plugin = |words: &str, input: &str| {
        feed(Command::new(&path).env_clear().env("PATH", alone.path()).args(words.split(' ')), input)
    };
    let pod = recordings(&["oom-at-limit"]);
    assert_eq!(plugin("replay - why", &pod), replay(&pod, "why"));
    assert_eq!(plugin("--version", ""), feed(&mut podvitals("--version"), ""));
    assert!(plugin("manifest --image registry.test/podvitals:1", "").answer().contains("kind: DaemonSet"));
    assert!(plugin("completions bash", "").answer().contains("kubectl-vitals"));
    plugin("agent", "").says(2, "unrecognized subcommand");
    plugin("doctor --this-node --no-probe", "").says(1, "needs `podvitals` on the PATH");
}

#[test]
fn it_leaves_the_checks_of_this_node_to_podvitals() {
    let words = "doctor --this-node --no-probe";
    let asked = feed(Command::new(PLUGIN).env_clear().env("PATH", directory()).args(words.split(' ')), "");
    assert!(!asked.stdout.is_empty(), "{asked:#?}");
    assert_eq!(asked, feed(&mut podvitals(words), ""));
}

#[test]
fn the_keys_for_k9s_are_commands_that_it_takes() {
    let file: serde_json::Value = serde_saphyr::from_str(&file("deploy/podvitals-k9s.yaml")).unwrap();
    for command in ["why", "timeline"] {
        let all = file["plugins"][format!("podvitals-{command}")]["args"].as_array().unwrap();
        let words = all.iter().map(|word| word.as_str().unwrap()).skip_while(|word| *word != command);
        let words = words.map(|word| word.replace("$RESOURCE_NAME", "statefulsets").replace('$', ""));
        // It gets as far as the kubeconfig.
        feed(Command::new(PLUGIN).env_clear().args(words).arg("--kubeconfig=absent"), "").says(1, "absent");
    }
}

#[test]
fn it_links_no_ebpf() {
    let dependencies = |package: &str| {
        let mut tree = Command::new(env!("CARGO"));
        tree.args(["tree", "--offline", "--edges=normal,build", "--prefix=none", "--package", package]);
        let lines = feed(tree.current_dir(env!("CARGO_MANIFEST_DIR")), "").answer();
        lines.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect::<Vec<_>>()
    };
    let (of_commands, of_all) = (dependencies("podvitals-cli"), dependencies("podvitals"));
    for name in ["aya", "podvitals-kernel", "podvitals-agent", "podvitals-hub"].map(str::to_owned) {
        assert!(of_all.contains(&name) && !of_commands.contains(&name), "{name}");
    }
    // The two binaries share a package, so only the file shows what each took of it.
    let has_loader = |path| String::from_utf8_lossy(&fs::read(path).unwrap()).contains("BPF_PROG_LOAD");
    assert_eq!([PROGRAM, PLUGIN].map(has_loader), [true, false]);
}
