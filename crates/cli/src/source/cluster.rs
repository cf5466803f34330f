//! The Kubernetes API, with the caller's own credentials.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, bail};
use hyper::Method;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config, ResourceExt};
use podvitals_cluster::send;
use podvitals_model::observation::Workload;
use podvitals_model::{Span, Time};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::login::{Login, Origin};
use super::transfer::{CONNECT_TIMEOUT, TIMEOUT};
use crate::options::Connection;

/// Where the chart and the manifest install podvitals.
const USUAL_NAMESPACE: &str = "podvitals";

/// A cluster that is not spoken to until it is needed, since logging in may open a browser.
#[derive(Clone)]
pub(crate) struct Cluster {
    login: Arc<Login>,
    home: Arc<OnceCell<String>>,
}

impl Cluster {
    pub(crate) async fn configure(connection: &Connection) -> Result<Self> {
        let kubeconfig = connection.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
        let chosen =
            connection.kubeconfig.is_some() || connection.context.is_some() || env::var_os("KUBECONFIG").is_some();
        let origin = kubeconfig.as_ref().ok().and_then(|kubeconfig| origin(connection, kubeconfig)).unwrap_or_default();
        let mut config = match kubeconfig {
            Ok(kubeconfig) => {
                let options = KubeConfigOptions { context: connection.context.clone(), ..KubeConfigOptions::default() };
                Config::from_custom_kubeconfig(kubeconfig, &options).await.context("cannot use the kubeconfig")?
            }
            Err(error) if chosen || connection.server.is_some() => {
                return Err(error).context("cannot read the kubeconfig");
            }
            Err(error) => Config::incluster()
                .map_err(|_| anyhow!(error).context("no cluster to ask: give --kubeconfig, or --server with a URL"))?,
        };
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        config.read_timeout = Some(TIMEOUT);
        let home = OnceCell::new_with(connection.podvitals_namespace.clone());
        Ok(Self { login: Login::new(config, origin).into(), home: home.into() })
    }

    pub(crate) fn namespace(&self) -> &str {
        &self.login.config.default_namespace
    }

    pub(crate) async fn client(&self) -> Result<Client> {
        Ok(self.login.session().await?.client)
    }

    pub(super) async fn client_without_retries(&self) -> Result<Client> {
        Ok(self.login.session().await?.without_retries)
    }

    pub(crate) async fn pods(&self, namespace: &str) -> Result<Api<Pod>> {
        Ok(Api::namespaced(self.client().await?, namespace))
    }

    /// Any object or list, by its path.
    pub(crate) async fn get(&self, path: &str) -> Result<Value> {
        send(&self.client().await?, Method::GET, path, None).await.with_context(|| format!("cannot get {path}"))
    }

    /// Returns the object as the API server then has it.
    pub(crate) async fn write(&self, method: Method, path: &str, object: Value) -> Result<Value> {
        send(&self.client().await?, method, path, Some(object)).await.with_context(|| format!("cannot write {path}"))
    }

    /// A workload's own object, which has its template and its strategy.
    pub(crate) async fn workload(&self, namespace: &str, workload: &Workload) -> Result<Value> {
        let group = match workload.kind.as_str() {
            "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" => "apis/apps/v1",
            "Job" | "CronJob" => "apis/batch/v1",
            "Pod" | "ReplicationController" => "api/v1",
            kind => bail!("it is not known where a {kind} keeps its template"),
        };
        self.get(&format!("/{group}/namespaces/{namespace}/{}s/{}", workload.kind.to_lowercase(), workload.name)).await
    }

    /// podvitals' own pods of one component, on one node if that is given.
    pub(crate) async fn component(&self, component: &str, node: Option<&str>) -> Result<Vec<Pod>> {
        let labels = format!("app.kubernetes.io/name=podvitals,app.kubernetes.io/component={component}");
        let fields = node.map(|node| format!("spec.nodeName={node}")).unwrap_or_default();
        let query = ListParams::default().labels(&labels).fields(&fields);
        let home = self.home().await?;
        let pods = self.pods(&home).await?.list(&query).await.with_context(|| self.cannot_look(&home))?;
        Ok(pods.items)
    }

    /// The namespace that podvitals runs in. Any tenant can label a pod, so the usual one wins and two are refused.
    pub(crate) async fn home(&self) -> Result<String> {
        self.home.get_or_try_init(|| self.find_home()).await.cloned()
    }

    async fn find_home(&self) -> Result<String> {
        let query = ListParams::default().labels("app.kubernetes.io/name=podvitals");
        let usual = self.pods(USUAL_NAMESPACE).await?.list_metadata(&query.clone().limit(1)).await;
        match usual {
            Ok(pods) if !pods.items.is_empty() => return Ok(USUAL_NAMESPACE.to_owned()),
            Ok(_) | Err(kube::Error::Api(_)) => {}
            Err(error) => return Err(error).with_context(|| format!("cannot reach {}", self.login.config.cluster_url)),
        }
        let anywhere = Api::<Pod>::all(self.client().await?).list_metadata(&query).await;
        let pods = anywhere.with_context(|| self.cannot_look(USUAL_NAMESPACE))?;
        let mut homes: Vec<_> = pods.iter().filter_map(ResourceExt::namespace).collect();
        homes.dedup();
        match &homes[..] {
            [] => bail!(
                "podvitals is not installed in {}: see `podvitals manifest --help`",
                self.login.config.cluster_url
            ),
            [home] => Ok(home.clone()),
            _ => bail!("podvitals runs in {}: choose with --podvitals-namespace", homes.join(" and ")),
        }
    }

    fn cannot_look(&self, namespace: &str) -> String {
        let url = &self.login.config.cluster_url;
        format!("cannot find podvitals in namespace {namespace} of {url}")
    }
}

fn origin(connection: &Connection, kubeconfig: &Kubeconfig) -> Option<Origin> {
    let name = connection.context.as_ref().or(kubeconfig.current_context.as_ref())?;
    let user = kubeconfig.contexts.iter().find(|named| named.name == *name)?.context.as_ref()?.user.clone()?;
    let listed = env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty());
    let files: Vec<PathBuf> = match (&connection.kubeconfig, listed) {
        (Some(file), _) => vec![file.clone()],
        (None, Some(paths)) => env::split_paths(&paths).collect(),
        (None, None) => vec![env::home_dir()?.join(".kube").join("config")],
    };
    Some(Origin { files, user })
}

pub(crate) fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| &status.conditions).flatten();
    pod.metadata.deletion_timestamp.is_none()
        && conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

/// Whether an agent can be asked. One whose probe did not load serves, and is never ready.
pub(crate) fn is_serving(agent: &Pod) -> bool {
    const START: Span = Span::secs(30);
    let containers = agent.status.iter().flat_map(|status| &status.container_statuses).flatten();
    // On a node that is lost, the containers stay ready although their pod is not.
    let unready = containers.filter(|container| !container.ready);
    let mut starts = unready.filter_map(|container| container.state.as_ref()?.running.as_ref()?.started_at.as_ref());
    let has_started = starts.any(|start| podvitals_cluster::now() - Time::from(SystemTime::from(start.0)) >= START);
    is_ready(agent) || (has_started && agent.metadata.deletion_timestamp.is_none())
}

pub(crate) fn node_of(pod: &Pod) -> Option<&str> {
    pod.spec.as_ref()?.node_name.as_deref()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn an_unready_agent_is_asked_if_it_runs_on_a_node_that_is_there() {
        let serves = |ready: bool, state: Value| {
            let container =
                json!({"name": "agent", "image": "", "imageID": "", "restartCount": 0, "ready": ready, "state": state});
            is_serving(&serde_json::from_value(json!({"status": {"containerStatuses": [container]}})).unwrap())
        };
        let since = |time: Value| json!({"running": {"startedAt": time}});
        assert!(serves(false, since(json!("2020-01-01T00:00:00Z"))));
        assert!(!serves(true, since(json!("2020-01-01T00:00:00Z"))));
        assert!(!serves(false, since(json!(podvitals_cluster::now()))));
        assert!(!serves(false, json!({"waiting": {"reason": "CrashLoopBackOff"}})));
    }
}
