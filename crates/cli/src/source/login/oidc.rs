//! The `oidc` auth-provider of a kubeconfig. As kubectl does, it refreshes the token and saves the new ones.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use hyper::http::request::Builder;
use hyper::{Method, Request, Response, Uri, header};
use hyper_util::client::proxy::matcher::Matcher;
use kube::{Client, Config};
use podvitals_api::crypto;
use podvitals_model::{Span, Time};
use serde_json::Value;

use crate::exit::describe;
use crate::input::{self, MIB};
use crate::screen;
use crate::source::transfer::{CONNECT_TIMEOUT, TIMEOUT, whole};

const FORM: &str = "application/x-www-form-urlencoded";

/// The user's ID token and its expiry. The files are read anew, since kubectl may have refreshed it meanwhile.
pub(super) async fn token(files: &[PathBuf], user: &str, is_ahead: fn(Time) -> bool) -> Result<(String, Option<Time>)> {
    let entry = Entry::find(files, user)?;
    if let Some(token) = entry.get("id-token").filter(|token| expiry(token).is_none_or(is_ahead)) {
        return Ok((token.into(), expiry(token)));
    }
    let tokens = refresh(&entry).await.context("the OIDC token has expired, and cannot be refreshed")?;
    let token = tokens["id_token"].as_str().context("the OIDC issuer sent no id_token")?;
    if let Err(error) = Entry::find(files, user).and_then(|entry| entry.save(&tokens)) {
        screen::note(format!("the refreshed OIDC token was not saved: {}", describe(&error)));
    }
    Ok((token.into(), expiry(token)))
}

/// The provider's settings, within the file that has them.
struct Entry {
    file: PathBuf,
    kubeconfig: Value,
    pointer: String,
}

impl Entry {
    fn find(files: &[PathBuf], user: &str) -> Result<Self> {
        for file in files.iter().filter(|file| file.exists()) {
            let kubeconfig: Value = serde_saphyr::from_str(&input::read(file, 64 * MIB)?).unwrap_or_default();
            let mut users = kubeconfig["users"].as_array().into_iter().flatten();
            if let Some(index) = users.position(|entry| entry["name"] == user) {
                let pointer = format!("/users/{index}/user/auth-provider/config");
                return Ok(Self { file: file.clone(), kubeconfig, pointer });
            }
        }
        bail!("the kubeconfig has no user {user}")
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.kubeconfig.pointer(&self.pointer)?[key].as_str().filter(|text| !text.is_empty())
    }

    fn require(&self, key: &str) -> Result<&str> {
        self.get(key).with_context(|| format!("the kubeconfig has no {key}"))
    }

    fn save(mut self, tokens: &Value) -> Result<()> {
        let settings = self.kubeconfig.pointer_mut(&self.pointer).and_then(Value::as_object_mut);
        let settings = settings.context("the kubeconfig has changed")?;
        for (key, field) in [("id-token", "id_token"), ("refresh-token", "refresh_token")] {
            if let Some(token) = tokens[field].as_str().filter(|token| !token.is_empty()) {
                settings.insert(key.into(), token.into());
            }
        }
        // In place, which keeps the file's mode, its owner and any link to it.
        let text = serde_saphyr::to_string(&self.kubeconfig)?;
        fs::write(&self.file, text).with_context(|| format!("cannot write {}", self.file.display()))
    }

    /// The certificates that the issuer's must be signed by, if not the system's.
    fn roots(&self) -> Result<Option<Vec<Vec<u8>>>> {
        let pem = match (self.get("idp-certificate-authority-data"), self.get("idp-certificate-authority")) {
            (Some(data), _) => BASE64_STANDARD.decode(data).context("idp-certificate-authority-data is not base64")?,
            (None, Some(file)) => input::read(file.as_ref(), MIB)?.into_bytes(),
            (None, None) => return Ok(None),
        };
        let roots = crypto::certificates(&pem).context("cannot use the issuer's certificate authority")?;
        Ok(Some(roots.iter().map(|root| root.to_vec()).collect()))
    }
}

/// The issuer's token response.
async fn refresh(entry: &Entry) -> Result<Value> {
    let (issuer, id) = (entry.require("idp-issuer-url")?, entry.require("client-id")?);
    let grant = [("grant_type", "refresh_token"), ("refresh_token", entry.require("refresh-token")?)];
    let discovery = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
    let provider = json(send(entry, &discovery, Request::builder(), String::new()).await?)?;
    let url = provider["token_endpoint"].as_str().context("the issuer names no token_endpoint")?;

    let post = || Request::builder().method(Method::POST).header(header::CONTENT_TYPE, FORM);
    let form = || form_urlencoded::Serializer::new(String::new());
    let secret = entry.get("client-secret");
    // Issuers take the secret in the header or in the form, and some refuse both together.
    if let Some(secret) = secret {
        let parts = [id, secret].map(|part| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>());
        let request =
            post().header(header::AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(parts.join(":"))));
        let body = form().extend_pairs(grant).finish();
        let response = send(entry, url, request, body).await?;
        if !response.status().is_client_error() {
            return json(response);
        }
    }
    let client = [("client_id", id)].into_iter().chain(secret.map(|secret| ("client_secret", secret)));
    let body = form().extend_pairs(grant).extend_pairs(client).finish();
    json(send(entry, url, post(), body).await?)
}

async fn send(entry: &Entry, url: &str, request: Builder, body: String) -> Result<Response<Bytes>> {
    let mut parts = url.parse::<Uri>().with_context(|| format!("{url} is no URL"))?.into_parts();
    let path = parts.path_and_query.replace("/".parse()?).context("its URL has no path")?;
    let mut config = Config::new(Uri::from_parts(parts)?);
    let is_plain = config.cluster_url.scheme_str() == Some("http");
    config.root_cert = entry.roots()?.or(is_plain.then(Vec::new));
    config.proxy_url = Matcher::from_env().intercept(&config.cluster_url).map(|proxy| proxy.uri().clone());
    (config.connect_timeout, config.read_timeout, config.default_retry) = (Some(CONNECT_TIMEOUT), Some(TIMEOUT), false);
    let request = request.uri(path).body(body.into_bytes().into())?;
    whole(Client::try_from(config)?.send(request).await.with_context(|| format!("cannot reach {url}"))?).await
}

fn json(response: Response<Bytes>) -> Result<Value> {
    let answer: Value = serde_json::from_slice(response.body()).unwrap_or_default();
    let reason = answer["error_description"].as_str().or(answer["error"].as_str()).unwrap_or("no reason was given");
    ensure!(response.status().is_success(), "the issuer answered {}: {reason}", response.status());
    Ok(answer)
}

/// The API server checks the token. This only reads its `exp`.
fn expiry(token: &str) -> Option<Time> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?.trim_end_matches('=')).ok()?;
    Some(Time::default() + Span::from(serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64()?))
}

#[cfg(test)]
mod tests {
    use axum::http::{HeaderMap, StatusCode};
    use axum::routing::{get, post};
    use axum::{Json, Router};
    use podvitals_api::http;
    use serde_json::json;

    use super::*;

    fn jwt(expiry: u32) -> String {
        format!("e30.{}.c2ln", BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": expiry}).to_string()))
    }

    fn is_ahead(expiry: Time) -> bool {
        expiry > Time::default() + Span::secs(100)
    }

    /// It takes the refresh token `first`, and the client only in the form.
    fn start_issuer() -> String {
        let listener = http::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let url = format!("http://{}/realm", listener.local_addr().unwrap());
        let provider = Json(json!({"token_endpoint": format!("{url}/token")}));
        let grant = async |headers: HeaderMap, form: String| {
            if headers.contains_key(header::AUTHORIZATION) || !form.contains("refresh_token=first&client_id=kube") {
                return Err((StatusCode::BAD_REQUEST, Json(json!({"error": "invalid_grant"}))));
            }
            Ok(Json(json!({"id_token": jwt(200), "refresh_token": "second"})))
        };
        let routes = Router::new().route("/realm/.well-known/openid-configuration", get(provider));
        tokio::spawn(http::serve(listener, routes.route("/realm/token", post(grant))));
        url
    }

    fn kubeconfig(issuer: &str, token: &str, refresh_token: &str, secret: &str) -> Value {
        let config = json!({
            "idp-issuer-url": issuer, "client-id": "kube", "client-secret": secret,
            "id-token": token, "refresh-token": refresh_token,
        });
        let user = json!({"name": "dev", "user": {"auth-provider": {"name": "oidc", "config": config}}});
        json!({"current-context": "0123", "users": [{"name": "no", "user": {"token": "true"}}, user]})
    }

    #[tokio::test]
    async fn an_expired_token_is_refreshed_once_and_saved_for_kubectl() {
        let (issuer, dir) = (start_issuer(), tempfile::tempdir().unwrap());
        let files = ["missing", "config"].map(|name| dir.path().join(name));
        for secret in ["", "s3cret"] {
            fs::write(&files[1], kubeconfig(&issuer, &jwt(50), "first", secret).to_string()).unwrap();
            for _ in 0..2 {
                assert_eq!(token(&files, "dev", is_ahead).await.unwrap().0, jwt(200));
            }
            let saved: Value = serde_saphyr::from_str(&fs::read_to_string(&files[1]).unwrap()).unwrap();
            assert_eq!(saved, kubeconfig(&issuer, &jwt(200), "second", secret));
        }

        let revoked = kubeconfig(&issuer, &jwt(50), "revoked", "").to_string();
        fs::write(&files[1], &revoked).unwrap();
        let error = describe(&token(&files, "dev", is_ahead).await.unwrap_err());
        assert!(error.ends_with("cannot be refreshed: the issuer answered 400 Bad Request: invalid_grant"), "{error}");
        assert_eq!(fs::read_to_string(&files[1]).unwrap(), revoked);
    }
}
