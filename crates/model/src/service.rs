//! Services, as the hub's watch has them. The JSON form of these types is the HTTP API, so fields are only ever added.

use std::collections::BTreeMap;
use std::net::IpAddr;

use crate::observation::{NearLabels, Workload};
use crate::{Name, answers, likeness, nearest};

/// A pod's labels, or a Service's selector.
pub type Labels = BTreeMap<Name, Name>;

answers! {
    /// One Service.
    pub struct ServiceSummary {
        /// Its namespace.
        pub namespace: Name,
        /// Its name.
        pub name: Name,
        /// Its selector. An empty one selects nothing.
        pub selector: Labels,
        /// Its cluster IPs.
        pub addresses: Vec<IpAddr>,
    }

    /// The Services that were asked for.
    pub struct ServiceList {
        /// At most 500, by namespace and name.
        pub items: Vec<ServiceSummary>,
    }
}

impl ServiceSummary {
    /// Whether it selects a pod of its namespace that has these labels.
    pub fn selects(&self, labels: &Labels) -> bool {
        !self.selector.is_empty() && self.selector.iter().all(|(key, value)| labels.get(key) == Some(value))
    }

    /// Its selector, as for `kubectl get pods -l`.
    pub fn selector_text(&self) -> String {
        written(self.selector.iter())
    }

    /// Whether the labels meet at least half of its selector, slips included.
    pub fn nearly_selects(&self, labels: &Labels) -> bool {
        self.closeness(labels) >= self.selector.len().max(1) * 2
    }

    /// Of the pods that it nearly selects, those that come closest.
    pub fn nearest_labels<'a>(&self, pods: impl Iterator<Item = (&'a Workload, &'a Labels)>) -> Option<NearLabels> {
        let rank = |(workload, labels): &(&Workload, &Labels)| {
            (self.closeness(labels), (likeness(&self.name, &workload.name) * 100.0) as u32)
        };
        let (workload, labels) = pods.filter(|(_, labels)| self.nearly_selects(labels)).max_by_key(rank)?;
        let counterparts = self.selector.iter().filter_map(|(key, value)| counterpart(labels, key, value));
        let counterparts: BTreeMap<_, _> = counterparts.map(|(label, _)| label).collect();
        Some(NearLabels { workload: workload.clone(), labels: written(counterparts.into_iter()) })
    }

    fn closeness(&self, labels: &Labels) -> usize {
        self.selector.iter().filter_map(|(key, value)| counterpart(labels, key, value)).map(|(_, score)| score).sum()
    }
}

/// The label that stands for one of a selector's, with 4 if it is the same, 3 for a slip and 0 for another value.
fn counterpart<'a>(labels: &'a Labels, key: &str, value: &str) -> Option<((&'a Name, &'a Name), usize)> {
    match labels.get_key_value(key) {
        Some(label) if label.1 == value => Some((label, 4)),
        Some(label) => Some((label, nearest(value, [label.1.as_str()]).map_or(0, |_| 3))),
        None => labels.iter().find(|(_, other)| *other == value).map(|label| (label, 3)),
    }
}

fn written<'a>(labels: impl Iterator<Item = (&'a Name, &'a Name)>) -> String {
    labels.map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(text: &str) -> Labels {
        let pairs = text.split(',').filter_map(|pair| pair.split_once('='));
        pairs.map(|(key, value)| (key.into(), value.into())).collect()
    }

    #[test]
    fn the_nearest_labels_are_a_slip_away_and_unrelated_ones_are_not_offered() {
        let pods = ["app=orders,role=follower,hash=7d9", "name=cache", "app=web"].map(labels);
        let workload = Workload::default();
        let cases = [
            ("app=orders,role=leader", Some("app=orders,role=follower")),
            ("app=oders", Some("app=orders")),
            ("app=cache", Some("name=cache")),
            ("app=queue", None),
            ("", None),
        ];
        for (selector, expected) in cases {
            let (namespace, name) = ("shop".into(), "db".into());
            let service = ServiceSummary { namespace, name, selector: labels(selector), addresses: Vec::new() };
            let near = service.nearest_labels(pods.iter().map(|labels| (&workload, labels)));
            assert_eq!(near.map(|near| near.labels).as_deref(), expected, "{selector}");
        }
    }
}
