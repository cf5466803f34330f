//! A Secret, a ConfigMap or a key that is missing, in words.

use podvitals_model::timeline::Finding;

use crate::causes::config::MissingConfig;
use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;
use crate::render::explanation::tense;

impl Evidence for MissingConfig<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let (Self { kind, name, key, volume }, namespace) = (self, &pod.spec.namespace);
        let field = volume.map_or("`env` or `envFrom`".into(), |volume| format!("the volume {volume}"));
        let (summary, make) = match key {
            None => {
                let does = tense(finding, "does", "did");
                (format!("the {kind} {name} {does} not exist"), format!("Create the {kind} {name} in {namespace}"))
            }
            Some(key) => {
                let has = tense(finding, "has", "had");
                (format!("the {kind} {name} {has} no key {key}"), format!("Add the key {key} to the {kind} {name}"))
            }
        };
        Explanation::new(summary).fix(format!("{make}, or correct the name in {field}, or mark it `optional`."))
    }
}
