//! The parameter `until`, with which a route answers as it would have at that time.

use axum::extract::Query;
use axum::http::Uri;
use podvitals_model::Time;

use super::filters::{moment, optional};
use super::problem::Problem;

#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub(super) struct AsOf {
    /// Answer as of then: a duration such as `2h`, or an RFC 3339 time.
    until: String,
}

/// The time that the request asks about, if that is before `now`.
pub(super) fn until(uri: &Uri, now: Time) -> Result<Option<Time>, Problem> {
    let Query(AsOf { until }) = Query::try_from_uri(uri)?;
    Ok(optional("until", &until, |text| moment(text, now))?.filter(|until| *until < now))
}
