//! Probes and hooks. Of a command, only the program and a digest are kept.

use k8s_openapi::api::core::v1 as api;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use podvitals_model::observation::{Action, Probe};
use podvitals_model::{CommandKey, Name, ProbeKind, Span};

use crate::scrub;

/// Variables add at most this much to one command, however often it names them.
const EXPANSION_BYTES: usize = 256 * 1024;

pub(super) fn probes(container: &api::Container, key: &CommandKey) -> Vec<Probe> {
    let configured = [
        (ProbeKind::Startup, &container.startup_probe),
        (ProbeKind::Liveness, &container.liveness_probe),
        (ProbeKind::Readiness, &container.readiness_probe),
    ];
    configured.into_iter().filter_map(|(kind, spec)| probe(kind, spec.as_ref()?, container, key)).collect()
}

fn probe(kind: ProbeKind, probe: &api::Probe, container: &api::Container, key: &CommandKey) -> Option<Probe> {
    let command = probe.exec.as_ref().and_then(|exec| exec.command.as_deref());
    let action = command
        .map(|command| exec(command, &expand(command, container.env.as_deref().unwrap_or_default()), key))
        .or_else(|| network(&probe.http_get, &probe.tcp_socket, container))
        .or_else(|| Some(Action::Grpc { port: probe.grpc.as_ref()?.port.to_string().into() }))?;
    // As in the API server, 0 means the default.
    let or = |value: Option<i32>, default: u32| value.filter(|value| *value > 0).map_or(default, i32::unsigned_abs);
    Some(Probe {
        kind,
        action,
        initial_delay: Span::secs(or(probe.initial_delay_seconds, 0).into()),
        period: Span::secs(or(probe.period_seconds, 10).into()),
        timeout: Span::secs(or(probe.timeout_seconds, 1).into()),
        failure_threshold: or(probe.failure_threshold, 3),
        grace: probe.termination_grace_period_seconds.map(Span::secs),
        is_https: probe.http_get.as_ref().is_some_and(|http| http.scheme.as_deref() == Some("HTTPS")),
        has_host: probe
            .http_get
            .iter()
            .flat_map(|http| &http.host)
            .chain(probe.tcp_socket.iter().flat_map(|tcp| &tcp.host))
            .any(|host| !host.is_empty()),
    })
}

/// Kubelet expands no variables in a hook.
pub(super) fn hook(hook: &api::LifecycleHandler, container: &api::Container, key: &CommandKey) -> Option<Action> {
    let command = hook.exec.as_ref().and_then(|exec| exec.command.as_deref());
    command
        .map(|command| exec(command, command, key))
        .or_else(|| network(&hook.http_get, &hook.tcp_socket, container))
        .or_else(|| Some(Action::Sleep(Span::secs(hook.sleep.as_ref()?.seconds))))
}

/// The program comes from the command as written, so that no variable's value is kept.
fn exec(written: &[String], run: &[String], key: &CommandKey) -> Action {
    Action::Exec { program: scrub::program(written.first().map_or("", String::as_str)), digest: key.of_command(run) }
}

fn network(
    http: &Option<api::HTTPGetAction>,
    tcp: &Option<api::TCPSocketAction>,
    container: &api::Container,
) -> Option<Action> {
    if let Some(http) = http {
        let path = http.path.as_deref().filter(|path| !path.is_empty()).unwrap_or("/");
        return Some(Action::Http { port: port(&http.port, container), path: scrub::path(path) });
    }
    Some(Action::Tcp { port: port(&tcp.as_ref()?.port, container) })
}

fn port(port: &IntOrString, container: &api::Container) -> Name {
    match port {
        IntOrString::Int(number) => number.to_string().into(),
        IntOrString::String(name) => {
            let declared = container.ports.iter().flatten().find(|port| port.name.as_ref() == Some(name));
            declared.map_or_else(|| scrub::name(name), |port| port.container_port.to_string().into())
        }
    }
}

/// Expands `$(VAR)` as kubelet does for probes: a `valueFrom` variable is empty, an unknown one stays, `$$` is `$`.
fn expand(command: &[String], env: &[api::EnvVar]) -> Vec<String> {
    let values: std::collections::HashMap<_, _> =
        env.iter().map(|variable| (variable.name.as_str(), variable.value.as_deref().unwrap_or_default())).collect();
    let mut budget = EXPANSION_BYTES;
    let expand_word = |word: &String| {
        let (mut expanded, mut rest) = (String::new(), word.as_str());
        // Looking for a `)` only while there is one keeps this linear.
        let after_last_close = word.rfind(')').map_or(word.len(), |close| word.len() - close - 1);
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            let reference = after.strip_prefix('(').filter(|open| open.len() > after_last_close);
            let Some((name, after)) = reference.and_then(|open| open.split_once(')')) else {
                expanded.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            match values.get(name).filter(|value| value.len() <= budget) {
                Some(value) => {
                    budget -= value.len();
                    expanded.push_str(value);
                }
                None => expanded.extend(["$(", name, ")"]),
            }
            rest = after;
        }
        expanded + rest
    };
    command.iter().map(expand_word).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_expand_as_in_kubelet() {
        let variable = |name: &str, value: Option<&str>| api::EnvVar {
            name: name.into(),
            value: value.map(Into::into),
            ..Default::default()
        };
        let env = [variable("A", Some("old")), variable("A", Some("$(B)")), variable("B", None)];
        let written = ["x$(A)y", "$(B)", "$(C)", "$$(A)", "$$$(A)", "$A $", "$(A", "$(echo $$)"].map(String::from);
        assert_eq!(expand(&written, &env), ["x$(B)y", "", "$(C)", "$(A)", "$$(B)", "$A $", "$(A", "$(echo $$)"]);
    }
}
