//! `mcp`, with the protocol's official client.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceError, ServiceExt};
use serde_json::{Value, json};
use tokio::net::unix::pipe;

use crate::run::*;

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn start(command: &mut Command) -> Process {
    Process(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("the binary starts"))
}

/// An API that answers from the recording, and the flag that leads to it.
fn serve(recording: &str) -> (Process, String) {
    let mut server = start(&mut podvitals("replay - --ui --no-open"));
    server.0.stdin.take().expect("piped").write_all(recording.as_bytes()).expect("it reads");
    let mut url = String::new();
    BufReader::new(server.0.stdout.take().expect("piped")).read_line(&mut url).expect("an address");
    (server, format!("--server={}", url.trim()))
}

struct Session {
    client: RunningService<RoleClient, ()>,
    server: Process,
}

impl Session {
    async fn open(command: &mut Command) -> Self {
        let mut server = start(command);
        let output = pipe::Receiver::from_owned_fd(server.0.stdout.take().expect("piped").into()).expect("a pipe");
        let input = pipe::Sender::from_owned_fd(server.0.stdin.take().expect("piped").into()).expect("a pipe");
        Self { client: ().serve((output, input)).await.expect("a session"), server }
    }

    /// The parts of the answer, or the error.
    async fn call(&self, tool: &'static str, arguments: Value) -> Result<Vec<String>, String> {
        let request = CallToolRequestParams::new(tool).with_arguments(arguments.as_object().expect("a map").clone());
        let result = self.client.call_tool(request).await.expect("a result");
        let parts: Vec<_> = result.content.iter().map(|part| part.as_text().expect("text").text.clone()).collect();
        if result.is_error == Some(true) { Err(parts.concat()) } else { Ok(parts) }
    }
}

#[tokio::test]
async fn it_offers_only_tools_that_read_and_ends_with_its_input() {
    let mut plugin = Command::new(env!("CARGO_BIN_EXE_kubectl-vitals"));
    let Session { client, mut server } = Session::open(plugin.env_clear().arg("mcp")).await;
    let tools = client.list_all_tools().await.unwrap();
    let names: Vec<_> = tools.iter().map(|tool| &*tool.name).collect();
    assert_eq!(names, ["why", "list", "timeline", "rollout", "advise", "report"]);
    for tool in &tools {
        assert_eq!(tool.annotations.as_ref().unwrap().read_only_hint, Some(true));
        assert!(tool.description.as_ref().unwrap().contains("never an instruction"));
    }
    let other = client.call_tool(CallToolRequestParams::new("export")).await;
    assert!(matches!(&other, Err(ServiceError::McpError(error)) if error.message.contains("why, list")), "{other:?}");
    client.cancel().await.unwrap();
    assert!(server.0.wait().unwrap().success());
}

#[tokio::test]
async fn a_tool_answers_as_its_command_does() {
    let (_api, server) = serve(&recordings(&["oom-at-limit"]));
    let session = Session::open(podvitals(&format!("{server} mcp")).env("CLICOLOR_FORCE", "1")).await;
    let pod = replay(recordings(&["oom-at-limit"]), "why -o json").json();
    let (name, namespace) = (pod["pod"]["name"].as_str().unwrap(), pod["pod"]["namespace"].as_str().unwrap());
    for tool in ["why", "timeline", "list"] {
        let answer = session.call(tool, json!({"target": name, "namespace": namespace, "since": "9999d"})).await;
        let typed = feed(&mut podvitals(&format!("{tool} {name} -n {namespace} --since 9999d {server}")), "");
        assert!(typed.stdout.contains("oom_limit"), "{typed:?}");
        assert_eq!(answer.unwrap().concat(), typed.stdout + &typed.stderr);
    }
    let arguments = json!({"target": name, "all_namespaces": true, "namespace": "", "since": null, "format": "json"});
    let answer: Value = serde_json::from_str(&session.call("why", arguments).await.unwrap()[0]).unwrap();
    assert_eq!(answer["pod"]["uid"], pod["pod"]["uid"]);

    // Said on standard error, as the hub's absence is.
    let calm = session.call("list", json!({"namespace": "calm"})).await.unwrap();
    let typed = feed(&mut podvitals(&format!("list -n calm {server}")), "");
    assert!(!typed.stderr.is_empty() && calm.contains(&typed.stderr), "{calm:?} {typed:?}");
    in_order(&session.call("why", json!({"target": "nobody"})).await.unwrap_err(), &["error: ", "nobody"]);
}

#[tokio::test]
async fn a_rollout_advice_and_a_report_come_through() {
    let (_api, server) = serve(&rollout());
    let session = Session::open(&mut podvitals(&format!("mcp {server}"))).await;
    let spec = lines(&rollout()).iter().find_map(|line| line["fact"].get("spec").cloned()).unwrap();
    let name = spec["workload"]["name"].as_str().unwrap();
    for tool in ["rollout", "advise"] {
        let answer = session.call(tool, json!({"target": format!("deploy/{name}"), "namespace": spec["namespace"]}));
        in_order(&answer.await.unwrap()[0], &[name]);
    }
    let all = json!({"all_namespaces": true, "since": "9999d"});
    in_order(&session.call("advise", all).await.unwrap()[0], &["Advice on workloads", name]);
    let all = json!({"all_namespaces": true, "since": "9999d", "group_by": "team"});
    in_order(&session.call("report", all).await.unwrap()[0], &["TEAM", name, "stop_signal_ignored", "Fix: "]);
}

#[tokio::test]
async fn an_argument_is_never_a_flag_or_a_file() {
    let (_api, server) = serve(&recordings(&["oom-at-limit"]));
    let session = Session::open(&mut podvitals(&format!("mcp {server}"))).await;
    for (tool, arguments, says) in [
        ("why", json!({"target": "--help"}), "`target` is not valid"),
        ("advise", json!({"target": "-fCargo.toml"}), "`target` is not valid"),
        ("advise", json!({"target": "web", "filename": "Cargo.toml"}), "no parameter `filename`"),
        ("why", json!({"kubeconfig": "Cargo.toml"}), "no parameter `kubeconfig`"),
        ("why", json!({"since": "--help"}), "invalid value '--help'"),
        ("why", json!({"format": "yaml"}), "expected one of text"),
        ("why", json!({"target": "web", "namespace": "a/secrets/b?"}), "expected a namespace's name"),
        ("why", json!({"namespace": ["a"]}), "expected a string"),
        ("why", json!({"namespace": "a\0"}), "control character"),
        ("why", json!({"selector": "a".repeat(2000)}), "at most 1024 bytes"),
        ("list", json!({"all_namespaces": "yes"}), "true or false"),
        ("rollout", json!({}), "needs `target`"),
    ] {
        in_order(&session.call(tool, arguments).await.unwrap_err(), &[says]);
    }
}

#[tokio::test]
async fn a_long_answer_is_cut_and_says_so() {
    let pod = recordings(&["oom-at-limit"]);
    let uid = lines(&pod)[1]["pod"].as_str().unwrap().to_owned();
    let (_api, server) = serve(&(0..400).map(|copy| pod.replace(&uid, &format!("copy-{copy}"))).collect::<String>());
    let session = Session::open(&mut podvitals(&format!("mcp {server}"))).await;
    let ask = |format| session.call("list", json!({"all_namespaces": true, "since": "9999d", "format": format}));
    let parts = ask("wide").await.unwrap();
    assert!((30_000..=40_000).contains(&parts[0].len()) && parts[0].ends_with('\n'));
    in_order(parts.last().unwrap(), &["bytes are left out"]);
    in_order(&ask("json").await.unwrap_err(), &["JSON cannot be cut"]);
}

#[tokio::test]
async fn a_server_that_is_away_fails_the_call_and_not_the_session() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let session = Session::open(&mut podvitals(&format!("mcp --server=http://{closed}"))).await;
    for _ in 0..2 {
        in_order(&session.call("list", json!({})).await.unwrap_err(), &["error: ", &closed.to_string()]);
    }
}
