//! What a strategic merge patch of a pod's spec expects to find in the template.

use std::fmt;

use serde_json::Value;

/// An item that a patch changes. In a template that lacks it, the patch would add a broken copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are Kubernetes' own")]
pub enum Part<'a> {
    /// `list` is `containers` or `initContainers`.
    Container {
        list: &'a str,
        name: &'a str,
    },
    Mount {
        list: &'a str,
        container: &'a str,
        path: &'a str,
    },
    Volume {
        name: &'a str,
    },
}

impl fmt::Display for Part<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Container { name, .. } => write!(f, "container {name}"),
            Self::Mount { path, .. } => write!(f, "volumeMount {path}"),
            Self::Volume { name } => write!(f, "volume {name}"),
        }
    }
}

/// The containers, mounts and volumes that the patch changes. What it adds whole is not among them.
pub fn changed_parts(patch: &Value) -> Vec<Part<'_>> {
    let (mut parts, mut added_volumes) = (Vec::new(), Vec::new());
    for list in ["containers", "initContainers"] {
        for (name, container) in keyed(&patch[list], "name") {
            parts.push(Part::Container { list, name });
            for (path, mount) in keyed(&container["volumeMounts"], "mountPath") {
                match mount["name"].as_str() {
                    Some(volume) => added_volumes.push(volume),
                    None => parts.push(Part::Mount { list, container: name, path }),
                }
            }
        }
    }
    let changed = keyed(&patch["volumes"], "name").filter(|(name, _)| !added_volumes.contains(name));
    parts.extend(changed.map(|(name, _)| Part::Volume { name }));
    parts
}

impl Part<'_> {
    /// Whether a template's `spec` has it.
    pub fn is_in(self, spec: &Value) -> bool {
        match self {
            Self::Container { list, name } => find(&spec[list], "name", name),
            Self::Mount { list, container, path } => {
                find(&spec[list], "name", container).and_then(|own| find(&own["volumeMounts"], "mountPath", path))
            }
            Self::Volume { name } => find(&spec["volumes"], "name", name),
        }
        .is_some()
    }
}

fn keyed<'a>(list: &'a Value, key: &str) -> impl Iterator<Item = (&'a str, &'a Value)> {
    list.as_array().into_iter().flatten().filter_map(move |item| Some((item[key].as_str()?, item)))
}

fn find<'a>(list: &'a Value, key: &str, wanted: &str) -> Option<&'a Value> {
    keyed(list, key).find_map(|(value, item)| (value == wanted).then_some(item))
}
