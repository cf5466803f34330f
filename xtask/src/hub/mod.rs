//! Checks of the hub on the lab.

pub(crate) mod access;
pub(crate) mod load;
pub(crate) mod outage;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::http::items;
use crate::lab::Lab;

/// The pod of the `agent` or the `hub`.
fn own_pod(lab: &Lab, component: &str) -> Result<Value> {
    let path = format!("/api/v1/namespaces/podvitals/pods?labelSelector=app.kubernetes.io/component={component}");
    let list = lab.api("GET", &path, None)?.json()?;
    let current = items(&list["items"]).find(|pod| pod["metadata"]["deletionTimestamp"].is_null());
    current.cloned().with_context(|| format!("the {component} has no pod"))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
