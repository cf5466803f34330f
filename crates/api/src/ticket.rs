//! How a person proves to the hub who they are, without giving it their credential.
//!
//! They write a ticket: a Lease in podvitals' namespace that holds their identity and the hash of a secret. The admission
//! policy of deploy/chart/templates/access.yaml refuses any identity but the writer's. They then send the hub the secret.

use std::collections::BTreeMap;

use podvitals_model::Time;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The request header, which holds `NAME.SECRET`. The API server's proxy removes `Authorization`.
pub const HEADER: &str = "podvitals-ticket";
/// The admission policy.
pub const POLICY: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/podvitals-tickets";
/// Its binding.
pub const BINDING: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/podvitals-tickets";
/// What the policy says to a false identity.
pub const REFUSAL: &str = "a ticket must name its author";
/// The name under which the hub tries the policy.
pub const PROBE: &str = "podvitals-ticket-probe";

/// Users fall into groups by the length of their name, so that one of them cannot take every ticket's name.
const GROUPS: usize = 16;
const NAMES_IN_GROUP: usize = 4;
const UID: &str = "podvitals/uid";
const USER_GROUPS: &str = "podvitals/groups";
const EXTRA: &str = "podvitals/extra";
const SECRET_HASH: &str = "podvitals/secret-sha256";

/// A user, as the API server knows them. An authorizer may go by any of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "the fields of Kubernetes' UserInfo")]
pub struct Identity {
    pub username: String,
    pub uid: String,
    pub groups: Vec<String>,
    pub extra: BTreeMap<String, Vec<String>>,
}

impl Identity {
    /// The names that this user's tickets may have.
    pub fn ticket_names(&self) -> impl Iterator<Item = String> + use<> {
        names_of(self.username.chars().count() % GROUPS)
    }

    /// The Lease to write.
    pub fn ticket(&self, name: &str, secret: &str) -> Value {
        let line = |(key, values): (&String, &Vec<String>)| values.iter().fold(key.clone(), |line, v| line + "\t" + v);
        let extra: Vec<_> = self.extra.iter().map(line).collect();
        let annotations = json!({UID: self.uid, USER_GROUPS: self.groups.join("\n"), EXTRA: extra.join("\n"), SECRET_HASH: hash(secret)});
        json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": name, "annotations": annotations},
            "spec": {"holderIdentity": self.username},
        })
    }
}

/// A ticket as the API server has it.
#[derive(Deserialize)]
pub struct Ticket {
    /// Its metadata.
    pub metadata: Metadata,
    #[serde(default)]
    spec: Spec,
}

/// What is read of a ticket's metadata.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "the fields of Kubernetes' ObjectMeta")]
pub struct Metadata {
    pub name: String,
    pub uid: String,
    pub creation_timestamp: Time,
    pub deletion_timestamp: Option<Time>,
    #[serde(default)]
    annotations: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    holder_identity: String,
}

impl Ticket {
    /// Whom it names, if this is its secret.
    pub fn holder(&self, secret: &str) -> Option<Identity> {
        let text = |key: &str| self.metadata.annotations.get(key).map_or("", String::as_str);
        let lines = |key: &str| text(key).split('\n').filter(|line| !line.is_empty());
        let entry = |line: &str| {
            let mut fields = line.split('\t').map(String::from);
            (fields.next().unwrap_or_default(), fields.collect())
        };
        (text(SECRET_HASH) == hash(secret)).then(|| Identity {
            username: self.spec.holder_identity.clone(),
            uid: text(UID).into(),
            groups: lines(USER_GROUPS).map(String::from).collect(),
            extra: lines(EXTRA).map(entry).collect(),
        })
    }
}

/// Whether a ticket can have this name.
pub fn is_name(name: &str) -> bool {
    (0..GROUPS).flat_map(names_of).any(|known| known == name)
}

/// The path of the namespace's Leases.
pub fn collection(namespace: &str) -> String {
    format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases")
}

/// A secret for one ticket.
pub fn new_secret() -> anyhow::Result<String> {
    let random = ring::rand::generate::<[u8; 32]>(&ring::rand::SystemRandom::new());
    Ok(hex(&random.map_err(|_| anyhow::anyhow!("no random numbers"))?.expose()))
}

fn names_of(group: usize) -> impl Iterator<Item = String> {
    (0..NAMES_IN_GROUP).map(move |place| format!("podvitals-ticket-{group}-{place}"))
}

fn hash(secret: &str) -> String {
    hex(digest(&SHA256, secret.as_bytes()).as_ref())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_gives_its_whole_identity_back_for_its_secret_alone() {
        let extra = json!({"scopes.example/io": ["a", "", "b c"], "none": []});
        let user = json!({"username": "dévon", "uid": "7", "groups": ["team a", "oidc:b"], "extra": extra});
        for user in [user, json!({"username": "bare"})] {
            let user: Identity = serde_json::from_value(user).unwrap();
            let (name, secret) = (user.ticket_names().next().unwrap(), new_secret().unwrap());
            let mut lease = user.ticket(&name, &secret);
            assert!(is_name(&name) && !lease.to_string().contains(&secret));
            lease["metadata"]["uid"] = "u".into();
            lease["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z".into();
            let ticket: Ticket = serde_json::from_value(lease).unwrap();
            assert_eq!(ticket.holder(&secret), Some(user));
            assert_eq!([ticket.holder(&hash(&secret)), ticket.holder("")], [None, None]);
        }
        assert!(![PROBE, "podvitals-ticket-16-0", "podvitals-ticket-0-0/../x"].into_iter().any(is_name));
    }
}
