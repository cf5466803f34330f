//! Advice as the strategic merge patch that `kubectl patch` takes by default.

use serde_json::{Map, Value, json};

use podvitals_model::advice::{Advice, Change};

const HANDLERS: [&str; 4] = ["exec", "httpGet", "tcpSocket", "grpc"];

/// The changes to a pod's `spec`.
#[derive(Debug, PartialEq)]
pub struct Patch<'a> {
    /// The patch of the `spec` itself.
    pub spec: Map<String, Value>,
    /// Advice that does not fit the template, or that needs a template and got none.
    pub left_out: Vec<&'a Advice>,
}

/// Puts all changes together. `template` is the `spec` that will be patched, if that is at hand.
pub fn patch<'a>(advice: &'a [Advice], template: Option<&Value>) -> Patch<'a> {
    let (mut spec, mut left_out) = (json!({}), Vec::new());
    for advice in advice {
        let values: Option<Vec<_>> =
            advice.changes.iter().map(|change| Some((change, value(advice, change, template)?))).collect();
        let Some(values) = values else {
            left_out.push(advice);
            continue;
        };
        for (change, value) in values {
            let owner = match &advice.container {
                Some(name) => entry(&mut spec[list(change)], name),
                None => &mut spec,
            };
            *change.field.split('.').fold(owner, child) = value;
        }
    }
    Patch { spec: spec.as_object().cloned().unwrap_or_default(), left_out }
}

fn list(change: &Change) -> &'static str {
    if change.in_init_containers { "initContainers" } else { "containers" }
}

fn child<'v>(parent: &'v mut Value, key: &str) -> &'v mut Value {
    if !parent.is_object() {
        *parent = json!({});
    }
    &mut parent[key]
}

fn entry<'v>(list: &'v mut Value, name: &str) -> &'v mut Value {
    let mut entries = list.as_array().cloned().unwrap_or_default();
    let place = entries.iter().position(|entry| entry["name"] == name).unwrap_or_else(|| {
        entries.push(json!({"name": name}));
        entries.len() - 1
    });
    *list = entries.into();
    &mut list[place]
}

fn value(advice: &Advice, change: &Change, template: Option<&Value>) -> Option<Value> {
    let container = match (&advice.container, template) {
        // A container that a webhook injects is not the template's to change.
        (Some(name), Some(spec)) => {
            Some(spec[list(change)].as_array()?.iter().find(|entry| entry["name"] == name.as_str())?)
        }
        _ => None,
    };
    let mut value = change.value.clone();
    if let Some(kind) = change.handler_from {
        // Arguments, headers and queries are never stored, and a probe without them could kill every pod.
        let probe = &container?[format!("{kind}Probe")];
        let handler = HANDLERS.into_iter().find(|handler| !probe[handler].is_null())?;
        *child(&mut value, handler) = probe[handler].clone();
    }
    Some(value)
}
