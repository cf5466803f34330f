//! A fix as a strategic merge patch of the pod's spec.
//!
//! Containers and volumes merge by `name`, and mounts by `mountPath`. A list with no merge key, such as
//! `capabilities.add` or `sysctls`, is replaced whole, so a patch must repeat what is there.

use podvitals_model::observation::{ContainerKind, ContainerSpec};
use serde_json::{Value, json};

use crate::draft::Explanation;

impl Explanation {
    /// Sets these fields of the pod's spec, beside those that are set already.
    pub(in crate::render) fn patch_pod(mut self, fields: Value) -> Self {
        match (&mut self.patch, fields) {
            (Some(Value::Object(patch)), Value::Object(fields)) => patch.extend(fields),
            (patch, fields) => *patch = Some(fields),
        }
        self
    }

    pub(in crate::render) fn patch_capability(self, container: &ContainerSpec, capability: &str) -> Self {
        let others =
            container.added_capabilities.iter().map(|added| added.as_str()).filter(|added| *added != capability);
        let add: Vec<_> = others.chain([capability]).collect();
        self.patch_container(container, json!({"securityContext": {"capabilities": {"add": add}}}))
    }

    /// Sets these fields of one container.
    pub(in crate::render) fn patch_container(self, container: &ContainerSpec, mut fields: Value) -> Self {
        fields["name"] = container.name.as_str().into();
        match container.kind {
            ContainerKind::App => self.patch_pod(json!({"containers": [fields]})),
            ContainerKind::Init | ContainerKind::Sidecar => self.patch_pod(json!({"initContainers": [fields]})),
            ContainerKind::Ephemeral => self,
        }
    }
}
