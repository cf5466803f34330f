//! Manifests as people have them: YAML or JSON, many documents, Lists, and what Helm prints.

use std::fmt;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::yaml;

/// One Kubernetes object of a file.
pub(super) struct Object {
    pub(super) value: Value,
    /// The keys and indexes that lead to it, starting with its document's number.
    pub(super) path: Vec<String>,
}

/// The objects in a text. An error starts with its line.
pub(super) fn objects(text: &str) -> Result<Vec<Object>> {
    let text = without_helm_notes(text);
    let is_json =
        text.trim_start().strip_prefix(['{', '[']).is_some_and(|rest| rest.trim_start().starts_with(['"', '{']));
    // A stream of JSON objects, as jq writes it, is not YAML.
    let json = is_json.then(|| serde_json::Deserializer::from_str(text).into_iter().collect::<Result<Vec<Value>, _>>());
    let documents = match json {
        Some(Ok(documents)) => documents,
        _ => {
            let documents = yaml::documents(text).map_err(|of_yaml| {
                let (line, message) = match &json {
                    Some(Err(error)) if !text.contains("\n---") => (error.line() as u64, error.to_string()),
                    _ => of_yaml,
                };
                let message = message.split(" at line ").next().unwrap_or_default();
                anyhow!("line {line}: {message}{}", template_hint(text))
            })?;
            documents.into_iter().map(|(_, document)| document).collect()
        }
    };
    let mut objects = Vec::new();
    for (index, document) in documents.into_iter().enumerate() {
        unpack(document, vec![index.to_string()], &mut objects);
    }
    Ok(objects)
}

pub(super) fn template_hint(text: &str) -> &'static str {
    let is_template = ["{{ .", "{{.", "{{- ", "{{ include"].iter().any(|action| text.contains(action));
    if is_template {
        "\nIf this is a chart's template, render it first: helm template . | podvitals advise -f -"
    } else {
        ""
    }
}

/// `helm install --dry-run` and `helm get all` end in free text.
fn without_helm_notes(text: &str) -> &str {
    text.split_once("\nNOTES:\n")
        .filter(|(before, _)| before.contains("\nMANIFEST:\n"))
        .map_or(text, |(before, _)| before)
}

fn unpack(mut value: Value, path: Vec<String>, objects: &mut Vec<Object>) {
    let item_kind = value["kind"].as_str().and_then(|kind| kind.strip_suffix("List")).map(str::to_owned);
    // One that has lost its kind is kept, to be reported. Other files, such as a chart's values, are passed over.
    let is_object = value["kind"].is_string() || (value["metadata"].is_object() && value["spec"].is_object());
    let (items, key) = match &mut value {
        Value::Array(items) => (std::mem::take(items), None),
        Value::Object(fields) if item_kind.is_some() && fields.get("items").is_some_and(Value::is_array) => {
            (serde_json::from_value(fields["items"].take()).unwrap_or_default(), Some("items".to_owned()))
        }
        _ => return objects.extend(is_object.then_some(Object { value, path })),
    };
    for (index, mut item) in items.into_iter().enumerate() {
        // The API server leaves the kind out of a DeploymentList's items.
        if let (Some(fields), Some(kind)) = (item.as_object_mut(), &item_kind) {
            fields.entry("kind").or_insert(kind.as_str().into());
        }
        unpack(item, path.iter().cloned().chain(key.clone()).chain([index.to_string()]).collect(), objects);
    }
}

/// The line of the value at `path`, or of the nearest one above it.
pub(super) fn line_of(text: &str, path: &[String]) -> Option<u64> {
    let (index, steps) = path.split_first()?;
    let documents = yaml::documents::<Spanned<Outline>>(without_helm_notes(text)).ok()?;
    let (lines_before, document) = documents.get(index.parse::<usize>().ok()?)?;
    let mut value = document;
    for step in steps {
        let Some((_, child)) = value.value.0.iter().rfind(|(key, _)| key == step) else { break };
        value = child;
    }
    Some(lines_before + value.referenced.line())
}

/// Where each part of a value is, without what it is.
#[derive(Default)]
struct Outline(Vec<(String, Spanned<Outline>)>);

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! leaves {
    ($($method:ident($($kind:ty)?))*) => {$(
        fn $method<E>(self, $(_: $kind)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for Outline {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    leaves! { visit_unit() visit_none() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str) }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            self.0.push((self.0.len().to_string(), item));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(entry) = entries.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
