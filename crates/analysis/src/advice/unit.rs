//! Quantities that Kubernetes takes, in another unit than was meant.

use podvitals_model::parse_quantity;

use super::template::{Quantity, Resource};

const KIB: f64 = 1024.0;
const MIB: f64 = KIB * KIB;
/// A bare number up to this is more likely gibibytes than mebibytes.
const MOST_GIBIBYTES: f64 = 16.0;
/// No machine has more cores.
const MOST_CORES: f64 = 1024.0;

/// What was probably meant, if the quantity cannot have been. `all` are those of the same pod.
pub(super) fn meant(quantity: &Quantity, all: &[Quantity]) -> Option<String> {
    let text = quantity.text.trim();
    let value = parse_quantity(text).filter(|value| *value > 0.0)?;
    let (number, unit) = text.split_at(text.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len());
    let is_storage = quantity.resource == Resource::Storage;
    match (quantity.resource, unit) {
        (Resource::Cpu, "m") => (value < 0.001).then(|| number.to_owned()),
        // The API server writes 1000 as `1k`.
        (Resource::Cpu, "" | "k") => is_millicores(value, quantity, all).then(|| format!("{value}m")),
        (Resource::Cpu, _) => (value > MOST_CORES).then(|| format!("{number}m")),
        // It also writes 1.2Gi as `1288490188800m`, and 1.5 as `1500m`.
        (_, "m") => (value < KIB * 128.0).then(|| format!("{number}Mi")),
        (_, "") if value <= MOST_GIBIBYTES => Some(format!("{number}Gi")),
        // A volume may be meant to hold a page or two.
        (_, "") => (value < if is_storage { 4.0 * KIB } else { 128.0 * KIB }).then(|| format!("{number}Mi")),
        (Resource::Memory, "k" | "Ki") => (value < MIB).then(|| format!("{number}Mi")),
        _ => None,
    }
}

/// A round number of cores is a slip, unless the container has the memory of such a machine.
fn is_millicores(cores: f64, cpu: &Quantity, all: &[Quantity]) -> bool {
    let memory = all.iter().filter(|other| other.resource == Resource::Memory && other.container == cpu.container);
    let memory = memory.filter_map(|memory| parse_quantity(&memory.text)).fold(0.0, f64::max);
    let is_round = cores % 50.0 == 0.0 || (memory > 0.0 && cores >= 100.0 && memory < cores * 32.0 * MIB);
    cores > MOST_CORES || (is_round && memory < cores * 256.0 * MIB)
}
