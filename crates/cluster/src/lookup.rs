//! Asks the API server for one object.

use futures::FutureExt;
use futures::future::BoxFuture;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client};

/// The pod of that name. The box keeps one copy of its parser, half a megabyte, out of each crate that calls this.
pub fn get_pod<'a>(client: &Client, namespace: &str, name: &'a str) -> BoxFuture<'a, kube::Result<Option<Pod>>> {
    let pods = Api::<Pod>::namespaced(client.clone(), namespace);
    async move { pods.get_opt(name).await }.boxed()
}
