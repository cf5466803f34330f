//! The fix and the patch that the spec gives a cause, and the look-alikes for which that patch would be wrong.

use podvitals_model::observation::Call::*;
use podvitals_model::observation::*;
use podvitals_model::timeline::Finding;
use podvitals_model::*;
use serde_json::{Value, json};

use crate::recorder::*;
use crate::story::*;

fn of_app(mut fields: Value) -> Value {
    fields["name"] = "app".into();
    json!({"containers": [fields]})
}

#[track_caller]
fn check(finding: Finding, words: &str, patch: Value) {
    let all = format!("{}\n{}", finding.summary, finding.fix);
    assert!(finding.cause.is_some() && all.contains(words), "no {words} in {all}");
    assert_eq!(finding.patch.unwrap_or_default(), patch, "{all}");
}

fn died(change: fn(&mut PodSpec), call: FailedCall) -> Finding {
    let mut spec = with_volumes();
    change(&mut spec);
    exited(spec, 1, &[call], "").finding(Code::ExitedWithError).expect("an exit")
}

fn as_root(capability: &str, call: FailedCall) -> FailedCall {
    FailedCall { user: 0, capability: Some(capability.into()), ..call }
}

#[test]
fn a_read_only_filesystem_is_opened_where_that_hides_nothing() {
    let wrote = |path| died(|pod| pod.containers[0].read_only_root = true, failed(Create, Errno::ROFS, path));
    let mut scratch =
        of_app(json!({"volumeMounts": [{"name": "app-var-cache-nginx", "mountPath": "/var/cache/nginx"}]}));
    scratch["volumes"] = json!([{"name": "app-var-cache-nginx", "emptyDir": {}}]);
    check(wrote("/var/cache/nginx/client_temp"), "emptyDir", scratch);
    check(wrote("/app/state"), "would hide", of_app(json!({"securityContext": {"readOnlyRootFilesystem": false}})));
    check(
        wrote("/ro/x"),
        "mounted read-only",
        of_app(json!({"volumeMounts": [{"mountPath": "/ro", "readOnly": false}]})),
    );
    check(wrote("/conf/x"), "always read-only", Value::Null);
    check(wrote("/data/x"), "kernel log", Value::Null);
}

#[test]
fn fs_group_is_proposed_only_where_it_works() {
    let denied = |path| failed(Create, Errno::ACCES, path);
    check(died(|_| {}, denied("/data/x")), "shop-0", json!({"securityContext": {"fsGroup": 1000}}));
    check(died(|pod| pod.fs_group = Some(7), denied("/data/x")), "not enough", Value::Null);
    check(died(|_| {}, denied("/host/x")), "does not help", Value::Null);
    check(died(|_| {}, denied("/database/x")), "in the image", Value::Null);
    let capable = of_app(json!({"securityContext": {"capabilities": {"add": ["DAC_OVERRIDE"]}}}));
    check(died(|_| {}, as_root("DAC_OVERRIDE", denied("/data/x"))), "DAC_OVERRIDE", capable);
}

#[test]
fn what_a_webhook_injected_gets_no_patch() {
    let (read_only, full) = (|| failed(Create, Errno::ROFS, "/ro/x"), || failed(Write, Errno::NOSPC, "/ram/lock"));
    let container = |pod: &mut PodSpec| pod.containers[0].is_injected = true;
    let mounts = |pod: &mut PodSpec| pod.containers[0].mounts.iter_mut().for_each(|mount| mount.is_injected = true);
    let volumes = |pod: &mut PodSpec| pod.volumes.iter_mut().for_each(|volume| volume.is_injected = true);
    check(died(container, read_only()), "webhook injected the container app", Value::Null);
    check(died(mounts, read_only()), "webhook injected the volumeMount /ro", Value::Null);
    check(died(volumes, full()), "webhook injected the volume ram", Value::Null);

    // The template's own parts can still be changed for its sake.
    assert!(died(volumes, read_only()).patch.is_some() && died(mounts, full()).patch.is_some());
    let denied = died(container, failed(Create, Errno::ACCES, "/data/x"));
    assert!(denied.evidence.concat().contains("webhook injected the container app"), "{denied:?}");
    check(denied, "fsGroup", json!({"securityContext": {"fsGroup": 1000}}));
}

#[test]
fn a_full_volume_is_named() {
    let full = |path| died(|_| {}, failed(Write, Errno::NOSPC, path));
    let doubled = json!({"volumes": [{"name": "ram", "emptyDir": {"medium": "Memory", "sizeLimit": "8Mi"}}]});
    check(full("/ram/lock"), "the volume ram at /ram has no space", doubled);
    check(full("/data/lock"), "PersistentVolumeClaim shop-0", Value::Null);
    check(full("/tmp/lock"), "the node's disk", Value::Null);
}

#[test]
fn capabilities_help_only_root_and_lists_keep_what_they_had() {
    let bind = || failed(Bind, Errno::ACCES, "0.0.0.0:80");
    let sysctls = json!([{"name": "net.ipv4.tcp_syncookies", "value": "1"}, {"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}]);
    let tuned = |pod: &mut PodSpec| _ = pod.sysctls.insert("net.ipv4.tcp_syncookies".into(), "1".into());
    check(died(tuned, bind()), "NET_BIND_SERVICE helps only root", json!({"securityContext": {"sysctls": sysctls}}));
    check(died(|pod| pod.host_network = true, bind()), "from 1024 up", Value::Null);

    let chown = as_root("CHOWN", FailedCall { syscall: Some("chown".into()), ..failed(Change, Errno::PERM, "/data") });
    let both = of_app(json!({"securityContext": {"capabilities": {"add": ["SETUID", "CHOWN"]}}}));
    check(died(|pod| pod.containers[0].added_capabilities = vec!["SETUID".into()], chown.clone()), "CHOWN", both);
    check(died(|_| {}, FailedCall { user: 1000, ..chown }), "do nothing", Value::Null);
    let unshare = FailedCall { syscall: Some("unshare".into()), ..failed(Other, Errno::PERM, "") };
    check(
        died(|pod| pod.containers[0].seccomp = Some("RuntimeDefault".into()), unshare),
        "seccompProfile",
        Value::Null,
    );
}

#[test]
fn the_token_and_the_dns_policy_are_patched_if_the_pod_went_without() {
    let token = || failed(Open, Errno::NOENT, "/run/secrets/kubernetes.io/serviceaccount/token");
    check(
        died(|pod| pod.containers[0].no_token = true, token()),
        "token",
        json!({"automountServiceAccountToken": true}),
    );
    assert_eq!(died(|_| {}, token()).cause, None);

    let lookup = |name| failed(Resolve, Errno::NOENT, name);
    check(
        died(|pod| pod.host_network = true, lookup("db.shop.svc")),
        "hostNetwork",
        json!({"dnsPolicy": "ClusterFirstWithHostNet"}),
    );
    check(died(|pod| pod.host_network = true, lookup("db.example.com")), "Correct the name", Value::Null);
    check(died(|_| {}, lookup("db")), "Correct the name", Value::Null);
}

#[test]
fn a_port_in_use_names_the_container_that_listens() {
    let mut pod = Story::new(spec([container("proxy"), container("app")]));
    pod.at(1.0).start("proxy", "envoy").trace(Fact::Listening(Listener { port: 8080, address: [0; 4].into() }));
    pod.start("app", "server").at(END).exit(1).calls(&[failed(Bind, Errno::ADDRINUSE, "0.0.0.0:8080")]);
    check(pod.finding(Code::ExitedWithError).unwrap(), "the container proxy already listens", Value::Null);
}

#[test]
fn a_failed_start_names_what_is_wrong_with_the_command() {
    let start = |error: &str, calls: &[FailedCall]| {
        let calls: Vec<_> = calls.iter().map(|call| FailedCall { role: Role::Runtime, ..call.clone() }).collect();
        let mut pod = Story::new(with_volumes());
        pod.at(END).start_unseen("app", "runc").calls(&calls).report_end_with(128, "StartError", error);
        pod.finding(Code::StartFailed).unwrap()
    };
    let missing =
        |path| format!("unable to start container process: exec: \"{path}\": stat {path}: no such file or directory");
    check(start(&missing("/conf/run"), &[]), "the volume conf (ConfigMap shop-0) at /conf hides", Value::Null);
    assert_eq!(start(&missing("/opt/run"), &[]).cause, None);
    assert_eq!(start("error mounting \"/x\" to rootfs at \"/conf\": no such file or directory", &[]).cause, None);

    let mode = json!({"volumes": [{"name": "conf", "configMap": {"defaultMode": 493}}]});
    check(start("exec: \"/conf/run.sh\": permission denied", &[]), "defaultMode", mode);
    check(start("exec: \"/opt/run.sh\": permission denied", &[]), "0755 in the `image`", Value::Null);
    assert_eq!(start("exec: \"/conf\": permission denied", &[]).cause, None);

    let script = |interpreter| [failed(Interpreter, Errno::NOENT, interpreter), failed(Exec, Errno::NOENT, "/run.sh")];
    check(start("", &script("/bin/sh\r")), "Windows line endings", Value::Null);
    check(start("", &script("/bin/bash")), "interpreter /bin/bash does not exist", Value::Null);
    check(start("", &script("/lib64/ld-linux-x86-64.so.2")), "another C library", Value::Null);
    check(start("", &[failed(Exec, Errno::NOEXEC, "/app")]), "architecture", Value::Null);
}

#[test]
fn a_limit_in_millibytes_gets_its_unit() {
    let blocked = |millibyte_limit| {
        let resources = Resources { memory_limit: Some(1), memory_request: Some(1), ..Resources::default() };
        let mut pod = Story::new(spec([ContainerSpec { resources, millibyte_limit, ..container("app") }]));
        pod.at(1.0).event(KubeEventKind::SandboxFailed, None, "container init was OOM-killed").at(40.0);
        pod.finding(Code::SandboxFailed).unwrap()
    };
    let resources = json!({"resources": {"limits": {"memory": "128Mi"}, "requests": {"memory": "128Mi"}}});
    check(blocked(Some(128)), "128m", of_app(resources));
    assert_eq!(blocked(None).cause, None);
}
