//! When an object was written, from its `managedFields`.

use podvitals_model::Time;
use serde::Deserialize;
use serde_json::Value;

/// The writes to any object. It leaves out the annotations, one of which may hold a copy of a Secret's data.
#[derive(Deserialize)]
pub struct ManagedFields {
    metadata: Metadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    creation_timestamp: Time,
    #[serde(default)]
    managed_fields: Vec<ManagedFieldsEntry>,
}

/// One field manager's latest write.
#[derive(Deserialize)]
pub struct ManagedFieldsEntry {
    time: Option<Time>,
    /// Such as `status`, unless it wrote the object itself.
    pub subresource: Option<String>,
    /// The fields that it owns.
    #[serde(default, rename = "fieldsV1")]
    pub fields: Value,
}

impl ManagedFields {
    /// When the object was created.
    pub fn created(&self) -> Time {
        self.metadata.creation_timestamp
    }

    /// The latest of the writes that `counts` accepts.
    pub fn last_write(&self, counts: impl Fn(&ManagedFieldsEntry) -> bool) -> Option<Time> {
        self.metadata.managed_fields.iter().filter(|entry| counts(entry)).filter_map(|entry| entry.time).max()
    }

    /// The same, and at the earliest its creation.
    pub fn last_change(&self, counts: impl Fn(&ManagedFieldsEntry) -> bool) -> Time {
        self.last_write(counts).map_or(self.created(), |written| written.max(self.created()))
    }
}
