//! What a container really runs, whatever its program or its RuntimeClass is called.

use podvitals_model::observation::SignalResult::Dropped;
use podvitals_model::observation::*;
use podvitals_model::*;

use crate::story::*;

#[test]
fn a_first_process_is_a_shell_if_the_kernel_loaded_one() {
    for (program, loaded, is_shell) in [
        ("entrypoint", Some("bash"), true),
        ("start", Some("sh"), true),
        ("entrypoint", Some("entrypoint"), false),
        ("entrypoint", Some("python3"), false),
        ("entrypoint", None, false),
        ("run.sh", Some("python3"), false),
        ("run.sh", None, true),
        ("sh", Some("qemu-aarch64"), true),
    ] {
        let mut pod = Story::running(container("app"), program);
        let (process, loaded) = (pod.init(), loaded.map(Name::from));
        let exec = Exec { process, program: program.into(), loaded, digest: None, arguments: None, score_adjust: None };
        let server = pod.trace(Fact::Exec(Box::new(exec.clone()))).child("server");
        pod.at(100.0).delete(30).stop_signal(Dropped).at(130.0).deadline_kill().take_down(&server);
        assert_eq!(pod.words(Code::StopSignalIgnored).contains("start server with exec"), is_shell, "{exec:?}");
    }
}

/// The exit code of a container whose process on the node is killed, while its status says 0.
fn exit_code(in_sandbox: Option<&str>, first: &str, child: Option<&str>) -> Option<i32> {
    let mut pod = Story::new(PodSpec { runtime_class: Some("secure".into()), ..spec([container("app")]) });
    if let Some(program) = in_sandbox {
        let init = pod.start_unseen("sandbox", program).init();
        pod.trace(Fact::Created).run(&init, None);
    }
    let init = pod.at(1.0).start("app", first).report_running(true).init();
    child.map(|child| pod.child(child));
    pod.at(100.0).delete(30).ends(&init, WaitStatus::Signaled(Signal::KILL)).report_end(0, "Completed");
    pod.first_run("app").exit_code
}

#[test]
fn a_sandboxing_runtime_is_known_by_its_processes_under_any_name() {
    for program in ["qemu-system-x86_64", "cloud-hypervisor", "firecracker", "containerd-shim-kata-v2", "runsc", "exe"]
    {
        assert_eq!(exit_code(Some(program), "virtiofsd", None), Some(0), "{program}");
    }
    assert_eq!(exit_code(None, "exe", None), Some(0));
}

#[test]
fn a_container_that_runs_a_virtual_machine_itself_is_an_ordinary_one() {
    for in_sandbox in [Some("pause"), None] {
        assert_eq!(exit_code(in_sandbox, "virt-launcher", Some("qemu-kvm")), Some(137));
        assert_eq!(exit_code(in_sandbox, "virtiofsd", None), Some(137));
        assert_eq!(exit_code(in_sandbox, "qemu-system-x86_64", None), Some(137));
    }
    assert_eq!(exit_code(Some("pause"), "runsc", Some("exe")), Some(137));
}
