//! The filters of `/api/v1/pods`.

use form_urlencoded::Serializer;
use podvitals_model::observation::Workload;
use podvitals_model::{Code, Severity, Time};

#[derive(Clone, Default)]
pub(crate) struct Filter {
    pub(crate) namespace: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) workload: Option<Workload>,
    pub(crate) service: Option<String>,
    pub(crate) node: Option<String>,
    pub(crate) finding: Option<Code>,
    pub(crate) severity: Option<Severity>,
    pub(crate) since: Option<Time>,
    pub(crate) labels: Option<String>,
    pub(crate) search: Option<String>,
    /// Controllers that have a finding too, which a workload or a finding brings anyway.
    pub(crate) controllers: bool,
}

impl Filter {
    pub(super) fn path(&self, limit: usize, next: Option<String>) -> String {
        let page = [("limit", limit.to_string())].into_iter().chain(next.map(|next| ("continue", next)));
        let controllers = self.controllers.then_some(("controllers", "true"));
        format!("/api/v1/pods?{}", self.query().extend_pairs(controllers).extend_pairs(page).finish())
    }

    pub(crate) fn query(&self) -> Serializer<'static, String> {
        let parameters = [
            ("namespace", self.namespace.clone()),
            ("name", self.name.clone()),
            ("workload", self.workload.as_ref().map(|workload| format!("{}/{}", workload.kind, workload.name))),
            ("service", self.service.clone()),
            ("node", self.node.clone()),
            ("finding", self.finding.map(|code| code.to_string())),
            ("severity", self.severity.map(|severity| severity.to_string())),
            ("since", self.since.map(|time| time.to_string())),
            ("labelSelector", self.labels.clone()),
            ("search", self.search.clone()),
        ];
        let given = parameters.into_iter().filter_map(|(key, value)| Some((key, value?)));
        let mut query = Serializer::new(String::new());
        query.extend_pairs(given);
        query
    }
}
