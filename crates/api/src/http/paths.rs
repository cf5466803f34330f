//! The routes of `/api/v1`.

pub(super) const PODS: &str = "/api/v1/pods";
pub(super) const POD: &str = "/api/v1/pods/{uid}";
pub(super) const RECORDING: &str = "/api/v1/pods/{uid}/recording";
pub(super) const SERVICES: &str = "/api/v1/services";
pub(super) const WORKLOAD: &str = "/api/v1/workloads/{namespace}/{kind}/{name}";
pub(super) const STATUS: &str = "/api/v1/status";
pub(super) const REPORT: &str = "/api/v1/report";
pub(super) const OPENAPI: &str = "/api/v1/openapi.json";
pub(super) const JSON: &str = "application/json";
pub(super) const JSON_LINES: &str = "application/jsonl";
