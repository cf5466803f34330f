//! A workload's quantities, as they were written.

use podvitals_analysis::advice::{Quantity, Resource};
use podvitals_model::parse_quantity;
use serde_json::Value;

/// The keys and indexes that lead to a value within its object.
type Path = Vec<String>;

/// Those of the object whose pod template is at `template`, or the place of one that Kubernetes would refuse, and why.
/// That one would otherwise pass for one that is not set.
pub(super) fn read(object: &Value, template: &[&str]) -> Result<Vec<Quantity>, (Path, String)> {
    let spec: Path = template.iter().chain(&["spec"]).map(|key| key.to_string()).collect();
    let below = |path: &[String], keys: &[&str]| -> Path {
        path.iter().cloned().chain(keys.iter().map(|key| key.to_string())).collect()
    };
    let at = |path: &[String]| object.pointer(&path.iter().map(|key| format!("/{key}")).collect::<String>());
    let items = |list: Path| {
        let items = at(&list).and_then(Value::as_array).into_iter().flatten().enumerate();
        items.map(move |(index, item)| (below(&list, &[&index.to_string()]), item))
    };
    // Each with its container, and what advice calls its field.
    let mut found: Vec<(Path, Option<&str>, String, &Value)> = Vec::new();
    let containers = ["initContainers", "containers"].into_iter().flat_map(|list| items(below(&spec, &[list])));
    let containers = containers.map(|(path, container)| (path, container["name"].as_str(), String::new()));
    let claims = items(below(&[], &["spec", "volumeClaimTemplates"])).map(|(path, claim)| {
        let name = claim["metadata"]["name"].as_str().unwrap_or_default();
        (below(&path, &["spec"]), None, format!("volumeClaimTemplates[{name}]."))
    });
    for (owner, container, prefix) in containers.chain([(spec.clone(), None, "resources.".to_owned())]).chain(claims) {
        for side in ["requests", "limits"] {
            let amounts = below(&owner, &["resources", side]);
            for (name, amount) in at(&amounts).and_then(Value::as_object).into_iter().flatten() {
                found.push((below(&amounts, &[name]), container, format!("{prefix}{side}.{name}"), amount));
            }
        }
    }
    for (path, volume) in items(below(&spec, &["volumes"])) {
        let field = format!("volumes[{}].sizeLimit", volume["name"].as_str().unwrap_or_default());
        found.push((below(&path, &["emptyDir", "sizeLimit"]), None, field, &volume["emptyDir"]["sizeLimit"]));
    }

    let mut quantities = Vec::new();
    for (path, container, field, amount) in found.into_iter().filter(|(.., amount)| !amount.is_null()) {
        let text = amount.as_str().map_or_else(|| amount.to_string(), str::to_owned);
        let resource = match path.last().map_or("", String::as_str) {
            "cpu" => Some(Resource::Cpu),
            "memory" => Some(Resource::Memory),
            "ephemeral-storage" | "storage" | "sizeLimit" => Some(Resource::Storage),
            _ => None,
        };
        if parse_quantity(&text).is_none() {
            let meant = respelled(&text).filter(|_| resource != Some(Resource::Cpu));
            let hint = meant.map_or(", such as 512Mi or 250m".to_owned(), |meant| format!(": write {meant}"));
            return Err((path, format!("{text:?} is not a quantity{hint}")));
        }
        quantities.extend(resource.map(|resource| Quantity {
            container: container.map(Into::into),
            field,
            resource,
            text,
        }));
    }
    Ok(quantities)
}

/// A size as other tools write it, such as `128MB`, `128mi` or `2g`, in Kubernetes' spelling.
fn respelled(text: &str) -> Option<String> {
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic())?);
    let unit = unit.to_ascii_uppercase();
    let (prefix, rest) = unit.split_at_checked(1).filter(|(prefix, _)| "KMGT".contains(prefix))?;
    let meant = format!("{}{prefix}i", number.trim());
    (matches!(rest, "" | "B" | "I" | "IB") && parse_quantity(&meant).is_some()).then_some(meant)
}
