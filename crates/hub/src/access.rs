//! Who a token or a ticket is, and what it may see. The API server decides both.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, UserInfo};
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use kube::api::PostParams;
use kube::{Api, Client};
use podvitals_model::Name;
use ring::digest::{SHA256, digest};
use tokio::sync::Semaphore;

use super::cache::Cache;
use super::tickets::{Refusal, Tickets};
use podvitals_api::http::{Problem, Resource, Viewer};
use podvitals_api::ticket::{self, Identity};

const AUDIENCE: &str = "podvitals";
/// How long a revoked token or role can still read.
const READER_LIFETIME: Duration = Duration::from_secs(60);
/// Longer, since each of thousands of agents costs a review this often.
const AGENT_LIFETIME: Duration = Duration::from_secs(300);
const REFUSAL_LIFETIME: Duration = Duration::from_secs(10);
const CACHE_ROOM: usize = 50_000;
const TICKET_ROOM: usize = 5000;
/// Anyone can send a token, and each new one is a request to the API server.
const QUESTIONS_AT_ONCE: usize = 32;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

type TokenHash = [u8; 32];

/// The agents' service account.
#[derive(Clone)]
pub(super) struct ServiceAccount {
    namespace: String,
    username: String,
}

impl std::str::FromStr for ServiceAccount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_name = |part: &str| !part.is_empty() && !part.contains(['/', ':']);
        let parts = text.split_once('/').filter(|(namespace, name)| is_name(namespace) && is_name(name));
        let (namespace, name) = parts.ok_or("expected NAMESPACE/NAME")?;
        Ok(Self { namespace: namespace.into(), username: format!("system:serviceaccount:{namespace}:{name}") })
    }
}

struct Caller {
    token: TokenHash,
    user: UserInfo,
    /// Set only for an agent.
    node: Option<Name>,
}

pub(super) struct Access {
    client: Client,
    agents: ServiceAccount,
    callers: Cache<TokenHash, Option<Arc<Caller>>>,
    /// Apart from `callers`, which anyone can fill with refusals.
    redeemed: Cache<TokenHash, Arc<Caller>>,
    pub(super) tickets: Tickets,
    grants: Cache<(TokenHash, Resource, Option<String>), bool>,
    questions: Semaphore,
}

impl Access {
    pub(super) fn new(client: Client, agents: ServiceAccount) -> Self {
        let (callers, grants) = (Cache::new(CACHE_ROOM), Cache::new(CACHE_ROOM));
        let (redeemed, tickets) = (Cache::new(TICKET_ROOM), Tickets::new(client.clone(), &agents.namespace));
        Self { client, agents, callers, redeemed, tickets, grants, questions: Semaphore::new(QUESTIONS_AT_ONCE) }
    }

    pub(super) fn sweep(&self) {
        self.callers.sweep();
        self.redeemed.sweep();
        self.grants.sweep();
    }

    /// The node of the agent that sent these headers.
    pub(super) async fn node_of(&self, headers: &HeaderMap) -> Result<Name, Problem> {
        let refusal = || {
            let why = format!("only {} may send observations, with the token of a pod", self.agents.username);
            Problem::new(StatusCode::FORBIDDEN, why)
        };
        self.authenticate(headers).await?.node.clone().ok_or_else(refusal)
    }

    /// Only a reader can show a ticket.
    async fn reader(&self, headers: &HeaderMap) -> Result<Arc<Caller>, Problem> {
        let Some(shown) = headers.get(ticket::HEADER) else { return self.authenticate(headers).await };
        let shown = shown.to_str().map_err(|_| Refusal::Unknown)?;
        let token = hash(shown)?;
        if let Some(caller) = self.redeemed.get(&token) {
            return Ok(caller);
        }
        let Identity { username, uid, groups, extra } = self.ask(self.tickets.redeem(shown)).await??;
        let user = UserInfo { username: Some(username), uid: Some(uid), groups: Some(groups), extra: Some(extra) };
        let caller = Arc::new(Caller { token, user, node: None });
        self.redeemed.put(token, caller.clone(), READER_LIFETIME);
        Ok(caller)
    }

    async fn authenticate(&self, headers: &HeaderMap) -> Result<Arc<Caller>, Problem> {
        let refusal = |why: &str| {
            let advice = format!(
                "get one with `kubectl create token SERVICEACCOUNT --audience {AUDIENCE}`, or use `kubectl vitals`, \
                 which needs none"
            );
            Problem::new(StatusCode::UNAUTHORIZED, format!("{why}: {advice}"))
        };
        let parts = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let token = parts.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        let token = token.filter(|token| !token.is_empty()).ok_or_else(|| refusal("a bearer token is needed"))?;
        let hash = hash(token)?;
        let caller = match self.callers.get(&hash) {
            Some(known) => known,
            None => {
                let caller = self.ask(self.review(token, hash)).await?;
                let lifetime = |caller: &Caller| if caller.node.is_some() { AGENT_LIFETIME } else { READER_LIFETIME };
                self.callers.put(hash, caller.clone(), caller.as_deref().map_or(REFUSAL_LIFETIME, lifetime));
                caller
            }
        };
        caller.ok_or_else(|| refusal("the token has expired, is not valid or is for another audience"))
    }

    async fn review(&self, token: &str, hash: TokenHash) -> kube::Result<Option<Arc<Caller>>> {
        let spec = TokenReviewSpec { token: token.to_owned(), audiences: Some(vec![AUDIENCE.into()]) };
        let review = TokenReview { spec, ..TokenReview::default() };
        let status = Api::all(self.client.clone()).create(&PostParams::default(), &review).await?.status;
        // An authenticator that knows nothing of audiences accepts the API server's own tokens, and returns none.
        let status = status.filter(|status| {
            status.authenticated == Some(true) && status.audiences.iter().flatten().any(|audience| audience == AUDIENCE)
        });
        let Some(user) = status.and_then(|status| status.user) else { return Ok(None) };
        let node = if user.username.as_ref() == Some(&self.agents.username) { self.locate(&user).await? } else { None };
        Ok(Some(Arc::new(Caller { token: hash, user, node })))
    }

    /// Tokens name their node from Kubernetes 1.30 on, and before that only their pod.
    async fn locate(&self, user: &UserInfo) -> kube::Result<Option<Name>> {
        let extra = |key: &str| user.extra.as_ref()?.get(&format!("authentication.kubernetes.io/{key}"))?.first();
        let (None, Some(name)) = (extra("node-name"), extra("pod-name")) else {
            return Ok(extra("node-name").map(Name::from));
        };
        let pod = podvitals_cluster::get_pod(&self.client, &self.agents.namespace, name).await?;
        let pod = pod.filter(|pod| pod.metadata.uid.as_ref() == extra("pod-uid"));
        Ok(pod.and_then(|pod| pod.spec?.node_name).map(Name::from))
    }

    async fn may_get(&self, caller: &Caller, resource: Resource, namespace: Option<String>) -> Result<bool, Problem> {
        let key = (caller.token, resource, namespace);
        if let Some(allowed) = self.grants.get(&key) {
            return Ok(allowed);
        }
        let UserInfo { username: user, groups, extra, uid } = caller.user.clone();
        let subresource = (resource == Resource::PodLogs).then(|| "log".into());
        let (verb, resource, namespace) = (Some("get".into()), Some("pods".into()), key.2.clone());
        let resource_attributes =
            Some(ResourceAttributes { verb, resource, subresource, namespace, ..Default::default() });
        let spec = SubjectAccessReviewSpec { user, groups, extra, uid, resource_attributes, ..Default::default() };
        let (review, api) = (SubjectAccessReview { spec, ..Default::default() }, Api::all(self.client.clone()));
        let allowed = self.ask(api.create(&PostParams::default(), &review)).await?.status.is_some_and(|s| s.allowed);
        self.grants.put(key, allowed, READER_LIFETIME);
        Ok(allowed)
    }

    /// Without the API server's answer, nobody gets in.
    pub(super) async fn ask<T>(&self, question: impl Future<Output = kube::Result<T>>) -> Result<T, Problem> {
        let in_turn = async { (self.questions.acquire().await, question.await).1 };
        let cause = match tokio::time::timeout(REQUEST_TIMEOUT, in_turn).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer in {REQUEST_TIMEOUT:?}"),
        };
        tracing::warn!(cause, "cannot check access with the API server");
        Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the hub cannot check access with the API server"))
    }
}

fn hash(token: &str) -> Result<TokenHash, Problem> {
    digest(&SHA256, token.as_bytes()).as_ref().try_into().map_err(Problem::internal)
}

/// Lets a request through as a [`Viewer`] of the namespaces in which its sender may get pods, or their logs.
pub(super) async fn admit(
    State(access): State<Arc<Access>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let caller = access.reader(request.headers()).await?;
    request.extensions_mut().insert(Viewer::new(move |resource, namespace| {
        let (access, caller) = (access.clone(), caller.clone());
        async move { access.may_get(&caller, resource, namespace).await }
    }));
    Ok(next.run(request).await)
}
