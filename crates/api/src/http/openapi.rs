//! The OpenAPI document, made from the types that the routes use.

use podvitals_model::Timeline;
use podvitals_model::fleet::FleetReport;
use podvitals_model::service::ServiceList;
use podvitals_model::status::HubStatus;
use podvitals_model::timeline::PodPage;
use podvitals_model::workload::WorkloadReport;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::as_of::AsOf;
use super::filters::{Filters, RecordingOptions, ReportOptions, ServiceFilters};
use super::paths::{JSON, JSON_LINES, OPENAPI, POD, PODS, RECORDING, REPORT, SERVICES, STATUS, WORKLOAD};
use super::problem::Problem;

pub(super) fn document() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|s| s.definitions_path = "/components/schemas".into());
    let mut schemas = settings.for_serialize().into_generator();
    let problem = json!({JSON: {"schema": schemas.subschema_for::<Problem>()}});
    let routes = [
        (PODS, "listPods", "A page of pods", JSON, schemas.subschema_for::<PodPage>().to_value()),
        (POD, "getPod", "One pod's timeline", JSON, schemas.subschema_for::<Timeline>().to_value()),
        (RECORDING, "getRecording", "One pod's observations, for `podvitals replay`", JSON_LINES, json!({})),
        (SERVICES, "listServices", "Services (hub)", JSON, schemas.subschema_for::<ServiceList>().to_value()),
        (WORKLOAD, "getWorkload", "One workload's report", JSON, schemas.subschema_for::<WorkloadReport>().to_value()),
        (STATUS, "getStatus", "What the hub lacks", JSON, schemas.subschema_for::<HubStatus>().to_value()),
        (REPORT, "getReport", "Workloads ranked by harm", JSON, schemas.subschema_for::<FleetReport>().to_value()),
        (OPENAPI, "getOpenApi", "This document", JSON, json!({"type": "object"})),
    ];
    let paths = routes.into_iter().map(|(path, id, summary, media_type, schema)| {
        let responses = json!({
            "200": {"description": summary, "content": {media_type: {"schema": schema}}},
            "default": {"description": "Why there is no answer", "content": problem},
        });
        let parameters = match path {
            PODS => query_parameters::<Filters>(),
            SERVICES => query_parameters::<ServiceFilters>(),
            REPORT => query_parameters::<ReportOptions>(),
            RECORDING => {
                [path_parameters(path), query_parameters::<RecordingOptions>(), query_parameters::<AsOf>()].concat()
            }
            POD | WORKLOAD => [path_parameters(path), query_parameters::<AsOf>()].concat(),
            _ => path_parameters(path),
        };
        (
            path,
            json!({"get": {"operationId": id, "summary": summary, "parameters": parameters, "responses": responses}}),
        )
    });
    let token = "On the hub's TLS port: a Kubernetes token for the audience `podvitals`. On loopback: none.";
    json!({
        "openapi": "3.1.0",
        "info": {"title": "podvitals", "version": "v1", "summary": env!("CARGO_PKG_DESCRIPTION")},
        "security": [{"token": []}, {}],
        "paths": Value::from_iter(paths),
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer", "description": token}},
        },
    })
}

fn query_parameters<T: schemars::JsonSchema>() -> Vec<Value> {
    let schema = schemars::schema_for!(T);
    let fields = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    let parameter = |(name, field): (&String, &Value)| json!({"name": name, "in": "query", "description": field["description"], "schema": {"type": field["type"]}});
    fields.map(parameter).collect()
}

fn path_parameters(path: &str) -> Vec<Value> {
    let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    names.map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}})).collect()
}
