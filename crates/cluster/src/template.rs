//! A pod template as fields to compare. Only values on an allow-list can be shown: of the rest there is a hash.

use podvitals_model::Name;
use podvitals_model::change::ConfigKind;
use podvitals_model::observation::ChangeKind;
use podvitals_model::template::{Template, hash_of};
use serde_json::Value;

use crate::scrub;

/// The fields whose text is shown, besides all of resources, security contexts and node selectors.
const SHOWN: [&str; 12] = [
    "image",
    "imagePullPolicy",
    "workingDir",
    "port",
    "scheme",
    "serviceAccountName",
    "dnsPolicy",
    "priorityClassName",
    "restartPolicy",
    "runtimeClassName",
    "schedulerName",
    "terminationMessagePolicy",
];
/// Where a volume, a source of one or a variable names a ConfigMap or a Secret.
const REFERENCES: [(&str, ConfigKind); 6] = [
    ("configMap", ConfigKind::ConfigMap),
    ("configMapRef", ConfigKind::ConfigMap),
    ("configMapKeyRef", ConfigKind::ConfigMap),
    ("secret", ConfigKind::Secret),
    ("secretRef", ConfigKind::Secret),
    ("secretKeyRef", ConfigKind::Secret),
];
/// What a Deployment adds to the templates of its ReplicaSets.
const HASH_LABEL: &str = "pod-template-hash";
const MOST_CONFIGS: usize = 256;

/// Reads a workload's `template`, or a pod.
pub fn read(json: &Value) -> Template {
    let mut template = Template::default();
    let labels: Vec<_> = entries(&json["metadata"]["labels"]).filter(|(key, _)| *key != HASH_LABEL).collect();
    let annotations: Vec<_> = entries(&json["metadata"]["annotations"]).collect();
    template.hash = hash_of((&labels, &annotations, &json["spec"]));

    let mut pod = Part { template: &mut template, container: None };
    for (key, value) in entries(&json["spec"]) {
        match key {
            // `serviceAccount` repeats `serviceAccountName`.
            "containers" | "initContainers" | "serviceAccount" => {}
            "volumes" => items(value).for_each(|volume| pod.volume(volume)),
            "imagePullSecrets" => pod.pull_secrets(value),
            "nodeSelector" => pod.leaves(ChangeKind::Other, key, value, true),
            "resources" => pod.leaves(ChangeKind::Resources, key, value, true),
            "securityContext" => pod.leaves(ChangeKind::Security, key, value, true),
            "serviceAccountName"
            | "automountServiceAccountToken"
            | "hostNetwork"
            | "hostPID"
            | "hostIPC"
            | "hostUsers" => pod.whole(ChangeKind::Security, key, value),
            _ => pod.whole(ChangeKind::Other, key, value),
        }
    }
    for (key, value) in labels {
        pod.set(ChangeKind::Metadata, &format!("labels[{key}]"), value, text(value));
    }
    for (key, value) in annotations {
        let marks = ["restartedAt", "checksum", "reloader", "config-hash", "rollme"];
        let kind = if marks.iter().any(|mark| key.contains(mark)) { ChangeKind::Restart } else { ChangeKind::Metadata };
        pod.set(kind, &format!("annotations[{key}]"), value, None);
    }
    for container in items(&json["spec"]["containers"]).chain(items(&json["spec"]["initContainers"])) {
        Part { template: &mut template, container: Some(scrub::name(name_of(container))) }.container(container);
    }
    template
}

/// The fields of one container, or the pod's own.
struct Part<'a> {
    template: &'a mut Template,
    container: Option<Name>,
}

impl Part<'_> {
    fn set(&mut self, kind: ChangeKind, path: &str, value: &Value, shown: Option<String>) {
        let shown = shown.as_deref().filter(|shown| !shown.is_empty()).map(scrub::name);
        self.template.set(self.container.as_ref(), scrub::name(path), kind, hash_of(value), shown);
    }

    fn container(&mut self, container: &Value) {
        self.set(ChangeKind::Container, "", &Value::Null, None);
        for (key, value) in entries(container) {
            match key {
                "name" => {}
                "image" => self.whole(ChangeKind::Image, key, value),
                "command" | "args" => self.set(ChangeKind::Command, key, value, None),
                "env" => items(value).for_each(|variable| {
                    self.references(&variable["valueFrom"]);
                    self.set(ChangeKind::Variable, &format!("env[{}]", name_of(variable)), variable, None);
                }),
                "envFrom" => {
                    let sources: Vec<_> = items(value).flat_map(|source| self.references(source)).collect();
                    self.set(ChangeKind::Variable, key, value, Some(sources.join(", ")));
                }
                "startupProbe" | "livenessProbe" | "readinessProbe" => {
                    self.set(ChangeKind::Probe, key, &Value::Null, None);
                    self.leaves(ChangeKind::Probe, key, value, false);
                }
                "lifecycle" => self.leaves(ChangeKind::Other, key, value, false),
                "resources" => self.leaves(ChangeKind::Resources, key, value, true),
                "securityContext" => self.leaves(ChangeKind::Security, key, value, true),
                "ports" => {
                    let ports: Vec<_> = items(value).filter_map(|port| text(&port["containerPort"])).collect();
                    self.set(ChangeKind::Other, key, value, Some(ports.join(", ")));
                }
                "volumeMounts" => items(value).for_each(|mount| {
                    let path = format!("volumeMounts[{}]", mount["mountPath"].as_str().unwrap_or_default());
                    let mode = if mount["readOnly"] == true { ", read-only" } else { "" };
                    self.set(ChangeKind::Volume, &path, mount, Some(format!("{}{mode}", name_of(mount))));
                }),
                _ => self.whole(ChangeKind::Other, key, value),
            }
        }
    }

    fn whole(&mut self, kind: ChangeKind, path: &str, value: &Value) {
        let shown = match path.rsplit('.').next().unwrap_or(path) {
            "path" => value.as_str().map(|path| scrub::path(path).into()),
            key => text(value).filter(|_| value.is_number() || value.is_boolean() || SHOWN.contains(&key)),
        };
        self.set(kind, path, value, shown);
    }

    /// Each value below `path` on its own. The JSON parser bounds the depth.
    fn leaves(&mut self, kind: ChangeKind, path: &str, value: &Value, is_shown: bool) {
        if value.is_object() {
            for (key, value) in entries(value) {
                self.leaves(kind, &format!("{path}.{key}"), value, is_shown && key != "windowsOptions");
            }
        } else if is_shown {
            self.set(kind, path, value, text(value));
        } else {
            self.whole(kind, path, value);
        }
    }

    fn volume(&mut self, volume: &Value) {
        // The API server gives nearly every pod this one.
        if name_of(volume).starts_with("kube-api-access-") {
            return;
        }
        let sources = [volume].into_iter().chain(items(&volume["projected"]["sources"]));
        let mut shown: Vec<_> = sources.flat_map(|source| self.references(source)).collect();
        shown.extend(text(&volume["persistentVolumeClaim"]["claimName"]).map(|claim| format!("claim {claim}")));
        if shown.is_empty() {
            shown.extend(entries(volume).map(|(key, _)| key.to_owned()).filter(|key| key != "name"));
        }
        self.set(ChangeKind::Volume, &format!("volumes[{}]", name_of(volume)), volume, Some(shown.join(", ")));
    }

    fn pull_secrets(&mut self, secrets: &Value) {
        let names: Vec<_> = items(secrets).map(name_of).collect();
        self.set(ChangeKind::Security, "imagePullSecrets", secrets, Some(names.join(", ")));
    }

    /// Notes the ConfigMaps and Secrets that `source` names, and gives them in words.
    fn references(&mut self, source: &Value) -> Vec<String> {
        let mut named = Vec::new();
        for (key, kind) in REFERENCES {
            let reference = &source[key];
            let Some(name) = reference["secretName"].as_str().or(reference["name"].as_str()) else { continue };
            if self.template.configs.len() < MOST_CONFIGS {
                *self.template.configs.entry((kind, scrub::name(name))).or_default() |= reference["optional"] != true;
            }
            named.push(format!("{kind} {name}"));
        }
        named
    }
}

fn entries(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn name_of(object: &Value) -> &str {
    object["name"].as_str().unwrap_or_default()
}

/// A plain value, or a list of them.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Array(list) => Some(list.iter().map(text).collect::<Option<Vec<_>>>()?.join(", ")),
        Value::Null | Value::Object(_) => None,
    }
}
