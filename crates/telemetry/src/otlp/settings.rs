//! The standard `OTEL_*` variables.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hyper::header::{HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;

use crate::post::{Destination, read_roots};

/// Looks up a variable.
pub(super) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Where a signal, `traces` or `logs`, goes. `None` if it is not to be exported.
pub(super) fn endpoint(signal: &str, environment: Environment) -> Result<Option<Destination>> {
    let upper = signal.to_uppercase();
    let lookup = |name: String| environment(&name).filter(|value| !value.is_empty()).map(|value| (name, value));
    let own = |setting: &str| lookup(format!("OTEL_EXPORTER_OTLP_{upper}_{setting}"));
    let setting = |setting: &str| own(setting).or_else(|| lookup(format!("OTEL_EXPORTER_OTLP_{setting}")));
    let is = |name: &str, word: &str| environment(name).is_some_and(|value| value.eq_ignore_ascii_case(word));
    let is_off = is("OTEL_SDK_DISABLED", "true") || is(&format!("OTEL_{upper}_EXPORTER"), "none");
    let Some((name, url)) = setting("ENDPOINT").filter(|_| !is_off) else { return Ok(None) };

    let url = if own("ENDPOINT").is_some() { url } else { format!("{}/v1/{signal}", url.trim_end_matches('/')) };
    let mut to =
        Destination::parse(&url).with_context(|| format!("{name} should be a URL such as http://collector:4318"))?;
    if let Some((name, protocol)) = setting("PROTOCOL") {
        ensure!(protocol == "http/protobuf", "{name} is {protocol}; podvitals speaks http/protobuf, on port 4318");
    }
    if let Some((name, millis)) = setting("TIMEOUT") {
        let timeout = millis.parse().ok().filter(|millis| *millis > 0).map(Duration::from_millis);
        to.timeout = timeout.with_context(|| format!("{name} should be in milliseconds"))?;
    }
    if let Some((name, headers)) = setting("HEADERS") {
        // The error leaves the value out, since it is usually a credential.
        let parsed = pairs(&headers).and_then(|pairs| pairs.into_iter().map(header).collect());
        to.headers = parsed.with_context(|| format!("{name} should be like key=value,key=value"))?;
    }
    if let Some((name, path)) = setting("CERTIFICATE") {
        to.roots = Some(read_roots(path.as_ref()).with_context(|| format!("cannot use {path}, which {name} names"))?);
    }
    to.client_certificate = setting("CLIENT_CERTIFICATE").map(|(_, path)| path);
    to.client_key = setting("CLIENT_KEY").map(|(_, path)| path);
    Ok(Some(to))
}

/// The resource attributes that every record gets.
pub(super) fn resource(environment: Environment) -> Result<Vec<(String, String)>> {
    let attributes = pairs(&environment("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default());
    let attributes = attributes.context("OTEL_RESOURCE_ATTRIBUTES should be like key=value,key=value")?;
    let service = |name: String| ("service.name".to_owned(), name);
    let named = environment("OTEL_SERVICE_NAME").filter(|name| !name.is_empty());
    let all = [service("podvitals".into())].into_iter().chain(attributes).chain(named.map(service));
    Ok(all.collect::<std::collections::BTreeMap<_, _>>().into_iter().collect())
}

fn pairs(text: &str) -> Option<Vec<(String, String)>> {
    let decode = |text: &str| Some(percent_decode_str(text.trim()).decode_utf8().ok()?.into_owned());
    let pair = |pair: &str| pair.split_once('=').and_then(|(key, value)| decode(key).zip(decode(value)));
    text.split(',').filter(|pair| !pair.trim().is_empty()).map(pair).collect()
}

fn header((name, value): (String, String)) -> Option<(HeaderName, HeaderValue)> {
    let mut value = HeaderValue::try_from(value).ok()?;
    value.set_sensitive(true);
    Some((name.parse().ok()?, value))
}
