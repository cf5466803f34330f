use podvitals_model::advice::Topic;
use podvitals_model::observation::Workload;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::files::{advise_texts, expand};
use crate::input::decode;

const FLAWED: &str = include_str!("../../../podvitals/tests/manifests/flawed.yaml");
const SOUND: &str = include_str!("../../../podvitals/tests/manifests/sound.yaml");

fn topics(text: &str) -> Vec<Topic> {
    let advised = advise_texts(&[("m.yaml".into(), text.into())]).unwrap();
    assert!(!advised.is_empty(), "no workload in {text}");
    advised.iter().flat_map(|advised| &advised.advice).map(|advice| advice.topic).collect()
}

fn error(text: &str) -> String {
    advise_texts(&[("m.yaml".into(), text.into())]).unwrap_err().to_string()
}

#[test]
fn look_alikes_of_every_flaw_get_no_advice() {
    assert_eq!(topics(SOUND), []);
}

#[test]
fn every_packaging_of_the_same_objects_gets_the_same_advice() {
    let objects: Vec<Value> =
        super::documents::objects(FLAWED).unwrap().into_iter().map(|object| object.value).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let packagings = [
        serde_json::to_string_pretty(&list).unwrap().replace("  ", "\t"),
        serde_saphyr::to_string(&list).unwrap(),
        json!(objects).to_string(),
        objects.iter().map(|object| format!("{object:#}\n")).collect(),
        objects.iter().map(|object| format!("---\n{object}\n")).collect(),
        format!("---\n# Source: chart/templates/empty.yaml\n---\n\n---\n{FLAWED}\n...\n---\nnull\n---\n"),
        format!(
            "NAME: web\nSTATUS: pending-install\nHOOKS:\nMANIFEST:\n---\n{FLAWED}\nNOTES:\n1. Run: this: and\n  - [that\n"
        ),
    ];
    let expected = topics(FLAWED);
    assert_eq!(expected.len(), 11);
    for text in packagings {
        assert_eq!(topics(&text), expected, "{text}");
    }
}

#[test]
fn a_typed_list_names_the_kind_of_its_items() {
    assert_eq!(
        topics(r#"{"kind": "PodList", "items": [{"spec": {"containers": [{"name": "a"}]}}]}"#),
        [Topic::NoRequests]
    );
}

#[test]
fn a_custom_resource_with_a_workloads_kind_is_passed_over() {
    let custom = "apiVersion: batch.volcano.sh/v1alpha1\nkind: Job\nspec: {tasks: []}\n";
    assert_eq!(topics(&format!("{custom}---\n{FLAWED}")), topics(FLAWED));
}

#[test]
fn a_fault_is_reported_with_its_line() {
    let faults = [
        ("memory: 512Mi", "memory: 512MB", "is not a quantity"),
        ("containerPort: 8080", "containerPort: http", "containerPort"),
        ("initialDelaySeconds: 60", "initialDelaySeconds: \"60\"", "initialDelaySeconds"),
        ("image: shop/web:1", "image: shop: web", ""),
        ("image: shop/web:1", "image: {{ .Values.image }}", "helm template"),
    ];
    for (good, bad, mention) in faults {
        let text = format!("---\n# nothing\n---\n{}", FLAWED.replacen(good, bad, 1));
        let line = text.lines().position(|line| line.contains(bad)).unwrap() + 1;
        let error = error(&text);
        assert!(error.starts_with(&format!("m.yaml, line {line}: ")) && error.contains(mention), "{line}: {error}");
    }
    assert!(error("{\n  \"kind\": \"Pod\"\n  \"spec\": {}\n}").starts_with("m.yaml, line 3: "));
    assert_eq!(error("kind: Service\n---\nmetadata: {name: web}\nspec: {}\n"), "m.yaml, line 3: web has no kind");
    assert!(error("kind: Deployment\nspec:\n  template:\n    containers: []\n").starts_with("m.yaml, line 4: "));
}

/// A StatefulSet with these resources in its container, and more in its pod's spec.
fn with_resources(resources: &str, pod: &str) -> String {
    format!(
        "kind: StatefulSet\nspec:\n  template:\n    spec:\n      containers:\n        - name: app\n          resources: {resources}\n      {pod}\n"
    )
}

/// What each slip is said to have meant.
fn meant(text: &str) -> Vec<String> {
    let advised = advise_texts(&[("m.yaml".into(), text.into())]).unwrap().remove(0);
    let slips = advised.advice.iter().filter(|advice| advice.topic == Topic::WrongUnit);
    slips.map(|slip| slip.evidence[0].rsplit(' ').next().unwrap().trim_end_matches('.').to_owned()).collect()
}

#[test]
fn a_slip_of_the_unit_gets_what_was_meant() {
    let cases = [
        ("memory: 128m", "128Mi"),
        ("memory: 512", "512Mi"),
        ("memory: '4096'", "4096Mi"),
        ("memory: 2", "2Gi"),
        ("memory: '1.5'", "1.5Gi"),
        ("memory: 256Ki", "256Mi"),
        ("ephemeral-storage: 500m", "500Mi"),
        ("cpu: 500", "500m"),
        ("cpu: 100, memory: 1Gi", "100m"),
        ("cpu: 128, memory: 256Mi", "128m"),
        ("cpu: 2k", "2000m"),
        ("cpu: 250Mi", "250m"),
        ("cpu: 0.5m", "0.5"),
    ];
    for (amounts, expected) in cases {
        for side in ["requests", "limits"] {
            assert_eq!(meant(&with_resources(&format!("{{{side}: {{{amounts}}}}}"), "")), [expected], "{amounts}");
        }
    }
    for pod in [
        "volumes: [{name: tmp, emptyDir: {sizeLimit: 64m}}]",
        "resources: {limits: {memory: 64m}}",
        "initContainers: [{name: first, resources: {limits: {memory: 64m}}}]",
        "\n  volumeClaimTemplates: [{spec: {resources: {requests: {storage: 64m}}}}]",
    ] {
        assert_eq!(meant(&with_resources("{}", pod)), ["64Mi"], "{pod}");
    }
}

#[test]
fn odd_quantities_that_are_sound_are_no_slip() {
    let sound = [
        "memory: 128M",
        "memory: 134217728",
        "memory: 129e6",
        "memory: 1288490188800m",
        "memory: 131072Ki",
        "memory: 0, cpu: 0",
        "cpu: 1m",
        "cpu: 0.1",
        "cpu: 96",
        "cpu: 128",
        "cpu: 200, memory: 1800Gi",
        "nvidia.com/gpu: 1",
        "example.test/share: 500m",
    ];
    for amounts in sound {
        assert_eq!(meant(&with_resources(&format!("{{limits: {{{amounts}}}}}"), "")), [""; 0], "{amounts}");
    }
    assert_eq!(meant(&with_resources("{}", "volumes: [{name: pipe, emptyDir: {sizeLimit: 64Ki}}]")), [""; 0]);
}

#[test]
fn a_unit_that_kubernetes_refuses_gets_its_line_and_its_spelling() {
    for (bad, good) in [("128MB", "128Mi"), ("128mi", "128Mi"), ("2g", "2Gi"), ("1.5 GiB", "1.5Gi")] {
        let error = error(&with_resources(&format!("{{limits: {{memory: {bad}}}}}"), ""));
        assert!(error.starts_with("m.yaml, line 7: ") && error.ends_with(&format!("write {good}")), "{error}");
    }
    let error = error(&with_resources("{}", "volumes: [{name: tmp, emptyDir: {sizeLimit: 1GB}}]"));
    assert!(error.starts_with("m.yaml, line 8: ") && error.ends_with("write 1Gi"), "{error}");
}

#[test]
fn lines_are_counted_through_a_file_of_megabytes() {
    let head = format!("# {}\nkind: Secret\n...\n%YAML 1.2\n---\nkind: Secret\n---\n", "x".repeat(1 << 20));
    assert_eq!(topics(&format!("{head}{FLAWED}")), topics(FLAWED));
    assert!(error(&format!("{head}kind: pod\n")).starts_with("m.yaml, line 8: "));
    assert!(error(&format!("{head}a: b\nc: d: e\n")).starts_with("m.yaml, line 9: "));
}

#[test]
fn aliases_and_nesting_are_bounded() {
    let level = |level: usize| format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9));
    let laughs = format!("a0: &a0 [x]\n{}", (1..12).map(level).collect::<String>());
    let long = format!("a: &a {}\nb: [{}]\n", "x".repeat(1 << 20), "*a, ".repeat(1000));
    for bomb in [laughs, long] {
        let error = error(&bomb);
        assert!(error.starts_with("m.yaml, line ") && error.ends_with("far more than any manifest holds"), "{error}");
    }
    assert_eq!(error(&"- ".repeat(70)), "m.yaml, line 1: it is nested over 64 levels deep");
    for text in ["[".repeat(100_000), "{\"a\":".repeat(100_000)] {
        assert!(error(&text).starts_with("m.yaml, line "));
    }
}

#[test]
fn one_anchor_may_be_used_in_every_item() {
    let item = "- {kind: Pod, spec: {containers: [{<<: *app, name: b}]}}\n";
    let list = format!("- {{kind: Pod, spec: {{containers: [&app {{name: a}}]}}}}\n{}", item.repeat(150));
    assert_eq!(topics(&list), [Topic::NoRequests; 151]);
}

#[test]
fn a_kind_in_the_wrong_case_is_an_error_unless_it_is_somebody_elses() {
    for (kind, right) in [("pod", "Pod"), ("Cronjob", "CronJob"), ("service", "Service"), ("list", "List")] {
        let error = error(&format!("metadata: {{name: web}}\nkind: {kind}\n"));
        assert_eq!(error, format!("m.yaml, line 2: kind of {kind}/web: Kubernetes spells it {right}"));
    }
    let others = "kind: pipeline\n---\napiVersion: example.com/v1\nkind: job\n";
    assert_eq!(topics(&format!("{others}---\n{FLAWED}")), topics(FLAWED));
}

#[test]
fn a_service_selects_by_all_its_labels_and_in_its_own_namespace() {
    let is_served = |namespace: &str, selector: Value| {
        let service = |namespace, selector: &Value| {
            let spec = json!({"selector": selector, "ports": [{"port": 80}]});
            json!({"kind": "Service", "metadata": {"namespace": namespace}, "spec": spec})
        };
        let metadata = json!({"namespace": "shop", "labels": {"app": "web", "chart": "shop", "tier": "front"}});
        let pod = json!({"kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": "a"}]}});
        let objects =
            json!([service("shop", &json!({"app": "db", "chart": "shop"})), service(namespace, &selector), pod]);
        topics(&objects.to_string()).contains(&Topic::NoReadinessProbe)
    };
    assert!(is_served("shop", json!({"app": "web", "chart": "shop"})));
    assert!(is_served("shop", json!({"chart": "shop"})));
    assert!(!is_served("other", json!({"app": "web"})));
    assert!(!is_served("shop", json!({"app": "web", "tier": "back"})));
    assert!(!is_served("shop", json!({})));
}

#[test]
#[cfg(unix)]
fn a_directory_is_read_to_its_depths_and_a_link_cannot_make_that_loop() {
    let root = tempfile::tempdir().unwrap();
    let path = |name: &str| root.path().join(name);
    std::fs::create_dir_all(path("base/web.yaml")).unwrap();
    for name in ["a.yml", "base/web.yaml/b.JSON", "base/README.md"] {
        std::fs::write(path(name), "").unwrap();
    }
    std::os::unix::fs::symlink(root.path(), path("base/up")).unwrap();
    std::os::unix::fs::symlink(path("a.yml"), path("c.yaml")).unwrap();
    assert_eq!(expand(root.path()).unwrap(), ["a.yml", "base/web.yaml/b.JSON", "c.yaml"].map(path));
    assert_eq!(expand(&path("base/up")).unwrap().len(), 3);
}

#[test]
fn names_stay_words_in_the_patch_command() {
    let command = |namespace, name: &str| {
        super::draw::patch_command(namespace, &Workload { kind: "Deployment".into(), name: name.into() })
    };
    let around = |target| format!("kubectl patch {target} -p \"$(kubectl vitals advise {target} -o patch)\"");
    assert_eq!(command("shop", "web-1.a"), around("-n shop deployment/web-1.a"));
    assert_eq!(command("a b", "x; $(id)"), around("-n 'a b' 'deployment/x; $(id)'"));
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Damage gives advice or an error that names the file, and never a panic.
    #[test]
    fn damaged_manifests_are_survived(
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..12_usize, "[-:\\[\\]{}&*!|>'\"#%\n\t 0-9eé\u{feff}]{0,6}"), 1..4),
        is_utf16: bool,
    ) {
        let mut bytes: Vec<u8> = if is_utf16 { format!("\u{feff}{FLAWED}").encode_utf16().flat_map(u16::to_le_bytes).collect() } else { FLAWED.into() };
        for (place, length, text) in edits {
            let start = place.index(bytes.len());
            bytes.splice(start..(start + length).min(bytes.len()), text.bytes());
        }
        if let Ok(text) = decode(&bytes)
            && let Err(error) = advise_texts(&[("m.yaml".into(), text)])
        {
            prop_assert!(error.to_string().starts_with("m.yaml"), "{error}");
        }
    }
}
