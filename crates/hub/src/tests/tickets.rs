//! Tickets, with an API server that has Leases and a policy that can be out of force.

use std::collections::BTreeMap;
use std::sync::Mutex;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::{Json, Router};
use podvitals_api::ticket::{self, Identity};

use super::*;
use crate::access::Access;
use crate::tickets::{Refusal, Tickets};

const NAME: &str = "podvitals-ticket-3-0";
const SHOWN: &str = "podvitals-ticket-3-0.secret";

#[derive(Default)]
struct Contents {
    /// By path.
    objects: BTreeMap<String, Value>,
    refuses_forgeries: bool,
}

#[derive(Clone, Default)]
struct Server(Arc<Mutex<Contents>>);

impl Server {
    /// Its policy has been in force for an hour.
    async fn start() -> (Self, kube::Client) {
        let (server, listener) = (Self::default(), http::bind(([127, 0, 0, 1], 0).into()).unwrap());
        let config = kube::Config::new(format!("http://{}", listener.local_addr().unwrap()).parse().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer).with_state(server.clone())).into_future());
        server.0.lock().unwrap().refuses_forgeries = true;
        let status = json!({"time": now(), "subresource": "status"});
        for path in [ticket::POLICY, ticket::BINDING] {
            server.set(path, Some(json!({"metadata": {"creationTimestamp": ago(3600), "managedFields": [status]}})));
        }
        (server, config.try_into().unwrap())
    }

    fn set(&self, path: &str, object: Option<Value>) {
        let objects = &mut self.0.lock().unwrap().objects;
        objects.remove(path);
        objects.extend(object.map(|object| (path.to_owned(), object)));
    }

    fn write_lease(&self, name: &str, age: i64) {
        let mut lease = dev().ticket(name, "secret");
        (lease["metadata"]["uid"], lease["metadata"]["creationTimestamp"]) = (name.into(), json!(ago(age)));
        self.set(&format!("{}/{name}", ticket::collection("podvitals")), Some(lease));
    }

    fn leases(&self) -> Vec<Value> {
        self.0.lock().unwrap().objects.values().filter(|object| object["kind"] == "Lease").cloned().collect()
    }
}

async fn answer(State(server): State<Server>, method: Method, uri: Uri) -> (StatusCode, Json<Value>) {
    let failure = |code: StatusCode, message: &str| (code, Json(json!({"code": code.as_u16(), "message": message})));
    let (leases, mut contents) = (server.leases(), server.0.lock().unwrap());
    let found = match method {
        Method::PUT if contents.refuses_forgeries => return failure(StatusCode::FORBIDDEN, ticket::REFUSAL),
        Method::PUT => (uri.query() == Some("dryRun=All")).then(|| json!({})),
        Method::DELETE => contents.objects.remove(uri.path()),
        _ if uri.path().ends_with("/leases") => Some(json!({"items": leases})),
        _ => contents.objects.get(uri.path()).cloned(),
    };
    found.map_or_else(|| failure(StatusCode::NOT_FOUND, "not found"), |object| (StatusCode::OK, Json(object)))
}

fn dev() -> Identity {
    Identity { username: "dev".into(), groups: vec!["team".into()], ..Identity::default() }
}

fn ago(seconds: i64) -> podvitals_model::Time {
    now() - Span::secs(seconds)
}

#[tokio::test]
async fn a_ticket_works_once_with_its_secret_and_for_a_minute() {
    let (server, client) = Server::start().await;
    let tickets = Tickets::new(client, "podvitals");
    server.write_lease(NAME, 0);
    server.write_lease("leader", 0);
    for shown in ["podvitals-ticket-3-0.guess", NAME, "podvitals-ticket-3-1.secret", "leader.secret", ""] {
        assert_eq!(tickets.redeem(shown).await.unwrap(), Err(Refusal::Unknown), "{shown}");
    }
    assert_eq!(tickets.redeem(SHOWN).await.unwrap(), Ok(dev()));
    assert_eq!(tickets.redeem(SHOWN).await.unwrap(), Err(Refusal::Unknown));
    server.write_lease(NAME, 61);
    assert_eq!(tickets.redeem(SHOWN).await.unwrap(), Err(Refusal::Expired));
}

#[tokio::test]
async fn no_ticket_is_believed_unless_the_policy_held_when_it_was_written() {
    let made_later = json!({"metadata": {"creationTimestamp": now()}});
    let just_changed = json!({"metadata": {"creationTimestamp": ago(3600), "managedFields": [{"time": ago(25)}]}});
    let cases =
        [(None, Refusal::NoPolicy), (Some(made_later), Refusal::NewPolicy), (Some(just_changed), Refusal::NewPolicy)];
    for (object, refusal) in cases {
        for path in [ticket::POLICY, ticket::BINDING] {
            let (server, client) = Server::start().await;
            server.write_lease(NAME, 20);
            server.set(path, object.clone());
            assert_eq!(
                Tickets::new(client, "podvitals").redeem(SHOWN).await.unwrap(),
                Err(refusal),
                "{path} {object:?}"
            );
        }
    }
    // Both objects are there, and the API server does not apply them.
    let (server, client) = Server::start().await;
    server.0.lock().unwrap().refuses_forgeries = false;
    server.write_lease(NAME, 0);
    assert_eq!(Tickets::new(client, "podvitals").redeem(SHOWN).await.unwrap(), Err(Refusal::NoPolicy));
}

#[tokio::test]
async fn only_expired_tickets_are_swept() {
    let (server, client) = Server::start().await;
    for (name, age) in [("leader", 3600), (NAME, 0), ("podvitals-ticket-3-1", 61)] {
        server.write_lease(name, age);
    }
    Tickets::new(client, "podvitals").sweep().await.unwrap();
    let names: Vec<_> = server.leases().iter().map(|lease| lease["metadata"]["name"].clone()).collect();
    assert_eq!(names, ["leader", NAME]);
}

#[tokio::test]
async fn a_redeemed_ticket_keeps_reading_and_never_writes() {
    let (server, client) = Server::start().await;
    let access = Arc::new(Access::new(client, "podvitals/podvitals-agent".parse().unwrap()));
    let admit = axum::middleware::from_fn_with_state(access.clone(), crate::access::admit);
    let routes = Router::new().route("/", axum::routing::get(async |_: Request| "read")).route_layer(admit);
    let listener = http::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(http::serve(listener, routes));
    let show = async |shown: &str| {
        let request =
            format!("GET / HTTP/1.1\r\nHost: hub\r\n{}: {shown}\r\nConnection: close\r\n\r\n", ticket::HEADER);
        testing::exchange(TcpStream::connect(address).await.unwrap(), request.as_bytes()).await.0
    };
    server.write_lease(NAME, 0);
    assert_eq!([show(SHOWN).await, show(SHOWN).await, show("podvitals-ticket-3-0.guess").await], [200, 200, 401]);
    let headers = HeaderMap::from_iter([(ticket::HEADER.parse().unwrap(), SHOWN.parse().unwrap())]);
    assert!(access.node_of(&headers).await.is_err());
}
