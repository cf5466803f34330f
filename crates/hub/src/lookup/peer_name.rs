//! Which Service a DNS name stands for.

use podvitals_model::nearest;

/// What a name means to a pod.
#[derive(Debug, PartialEq)]
pub(super) enum Meaning<'a> {
    /// A Service of its namespace, or with a host, one pod of that.
    Own {
        service: &'a str,
        host: Option<&'a str>,
    },
    /// A Service of another namespace, or of one that is misspelt.
    Elsewhere(&'a str),
    Unknown,
}

/// `name` is in lower case. `exists` says whether the pod's namespace has a Service.
pub(super) fn meaning<'a>(name: &'a str, namespace: &str, exists: impl Fn(&str) -> bool) -> Meaning<'a> {
    let labels: Vec<_> = name.trim_end_matches('.').split('.').collect();
    let suffix = labels.iter().skip(1).position(|label| *label == "svc").map(|place| place + 1);
    match (&labels[..suffix.unwrap_or(labels.len())], suffix.is_some()) {
        (&[service], false) => Meaning::Own { service, host: None },
        (&[service, within], _) if within == namespace => Meaning::Own { service, host: None },
        (&[host, service, within], _) if within == namespace => Meaning::Own { service, host: Some(host) },
        (&[host, service], false) if exists(service) => Meaning::Own { service, host: Some(host) },
        (&[service, within], false) if nearest(within, [namespace]).is_some() => Meaning::Elsewhere(service),
        (&[service] | &[service, _] | &[_, service, _], true) => Meaning::Elsewhere(service),
        _ => Meaning::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::Meaning::*;
    use super::*;

    #[test]
    fn a_name_is_read_as_the_pods_resolver_would_and_an_outside_one_is_no_service() {
        let cases = [
            ("orders orders.shop orders.shop.svc orders.shop.svc.corp.test.", Own { service: "orders", host: None }),
            ("db-0.db db-0.db.shop db-0.db.shop.svc.cluster.local", Own { service: "db", host: Some("db-0") }),
            ("db.bank.svc.cluster.local db.shpo db.svc.cluster.local db-0.db.bank.svc", Elsewhere("db")),
            ("db.bank db.example.com example.com", Unknown),
        ];
        for (names, expected) in cases {
            for name in names.split(' ') {
                assert_eq!(meaning(name, "shop", |service| service == "db"), expected, "{name}");
            }
        }
    }
}
