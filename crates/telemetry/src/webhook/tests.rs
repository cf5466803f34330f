use podvitals_model::observation::Workload;
use podvitals_model::{CauseCode, Code, Severity};
use serde_json::json;
use tempfile::TempDir;

use super::incidents::{FEW, GATHER, LONGEST_UNSENT, NAMED, QUIET, RESERVE, ROOM};
use super::*;
use crate::testing::{Receiver, hub_metrics, notice};

/// A webhook on a clock that the test moves.
struct Hub {
    webhook: Webhook,
    files: TempDir,
    now: Time,
}

fn open(format: Format, directory: &Path, since: Time) -> Result<Webhook> {
    let options = Options {
        webhook_url_file: Some(directory.join("url")),
        webhook_format: format,
        webhook_ca: None,
        webhook_cluster: Some("west".into()),
    };
    Ok(Webhook::open(&options, directory, since, &hub_metrics())?.unwrap())
}

impl Hub {
    fn new(format: Format, url: &str, now: Time) -> Self {
        let files = TempDir::new().unwrap();
        fs::write(files.path().join("url"), format!("{url}\n")).unwrap();
        Self { webhook: open(format, files.path(), now).unwrap(), files, now }
    }

    async fn with_receiver(format: Format, statuses: &[u16]) -> (Self, Receiver) {
        let receiver = Receiver::start(statuses).await;
        (Self::new(format, &receiver.url, now()), receiver)
    }

    fn restart(&mut self) {
        self.webhook = open(self.webhook.0.options.webhook_format, self.files.path(), self.now).unwrap();
    }

    fn notice(&self, pod: &str, code: Code) -> Notice {
        notice(pod, code, self.now)
    }

    fn add(&self, notices: &[Notice]) {
        self.webhook.add(notices, self.now);
        self.webhook.save();
    }

    fn fail(&self, pod: &str, code: Code) {
        self.add(&[self.notice(pod, code)]);
    }

    /// Lets time pass, and then sends what is due, up to the first failure.
    async fn wait(&mut self, span: Span) {
        self.now = self.now + span;
        self.webhook.expire(self.now, self.now);
        for _ in 0..5 {
            let Ok(()) = self.webhook.deliver(self.now).await else { break };
        }
    }

    fn dropped(&self, reason: &str) -> String {
        let metrics = self.webhook.0.metrics.render();
        metrics.split_once(&format!("{reason}\"}} ")).unwrap().1.lines().next().unwrap().to_owned()
    }
}

fn column(receiver: &Receiver, field: &str) -> Value {
    receiver.bodies().iter().map(|body| body[field].clone()).collect()
}

#[tokio::test]
async fn an_hours_crash_loop_of_many_replicas_is_one_message_and_its_return_is_another() {
    let (mut hub, receiver) = Hub::with_receiver(Format::Json, &[]).await;
    (0..500).for_each(|replica| hub.fail(&format!("web-{replica}"), Code::ExitedWithError));
    hub.add(&[Notice { cause: Some(CauseCode::MissingFile), ..hub.notice("web-9", Code::ExitedWithError) }]);
    hub.wait(GATHER - Span::secs(1)).await;
    assert!(receiver.bodies().is_empty());
    for _ in 0..30 {
        hub.wait(Span::secs(120)).await;
        hub.add(&[hub.notice("web-1", Code::CrashLoop), hub.notice("web-1", Code::ExitedWithError)]);
    }
    let [message] = &receiver.bodies()[..] else { panic!("{:?}", receiver.bodies()) };
    let fields = ["cluster", "namespace", "code", "cause", "fix", "morePods", "command"].map(|field| &message[field]);
    let command = "kubectl vitals why -n shop web-9";
    assert_eq!(json!(fields), json!(["west", "shop", "exited_with_error", "missing_file", "Mend it.", true, command]));
    assert_eq!(message["pods"].as_array().unwrap().len(), NAMED);

    hub.wait(QUIET).await;
    hub.fail("web-1", Code::ExitedWithError);
    hub.wait(GATHER).await;
    let ids = column(&receiver, "id");
    assert!(ids[1].is_string() && ids[0] != ids[1] && ids[2].is_null(), "{ids}");
}

#[tokio::test]
async fn a_lasting_trouble_hides_neither_a_graver_one_nor_another() {
    let (mut hub, receiver) = Hub::with_receiver(Format::Json, &[]).await;
    let throttled = Notice { severity: Severity::Warning, ..hub.notice("web-1", Code::CpuThrottled) };
    let mut troubles = vec![throttled];
    for code in [Code::Unschedulable, Code::OomLimit, Code::CrashLoop, Code::NotReady] {
        hub.add(&troubles);
        hub.wait(Span::secs(150)).await;
        troubles.push(hub.notice("web-1", code));
    }
    assert_eq!(column(&receiver, "code"), json!(["cpu_throttled", "unschedulable", "oom_limit"]));
}

#[tokio::test]
async fn a_lost_node_is_one_incident_and_so_is_a_dependency_with_its_clients() {
    let (mut hub, receiver) = Hub::with_receiver(Format::Json, &[]).await;
    ["mail-1", "cron-1"].into_iter().for_each(|pod| hub.fail(pod, Code::NodeLost));
    hub.fail("web-1", Code::ExitedWithError);
    // The look-up finds the origin a little later.
    let origin = Some(Workload { kind: "Deployment".into(), name: "db".into() });
    for client in ["web-1", "api-1"] {
        let refused = Notice { origin: origin.clone(), ..hub.notice(client, Code::ExitedWithError) };
        hub.add(&[hub.notice(client, Code::CrashLoop), refused]);
    }
    hub.fail("db-1", Code::OomLimit);
    hub.fail("bystander-1", Code::ExitedWithError);
    hub.wait(GATHER).await;
    assert_eq!(column(&receiver, "code"), json!(["node_lost", "oom_limit", "exited_with_error"]));
    let pods = json!([["shop/cron-1", "shop/mail-1"], ["shop/api-1", "shop/db-1", "shop/web-1"], ["shop/bystander-1"]]);
    assert_eq!((column(&receiver, "pods"), column(&receiver, "node")), (pods, json!(["a", null, null])));
}

#[tokio::test]
async fn a_restart_neither_loses_nor_repeats_a_message() {
    let (mut hub, receiver) = Hub::with_receiver(Format::Json, &[503, 404]).await;
    hub.fail("web-1", Code::OomLimit);
    for _ in 0..5 {
        hub.restart();
        hub.wait(GATHER).await;
    }
    hub.fail("web-2", Code::OomLimit);
    hub.wait(GATHER).await;
    let bodies = receiver.bodies();
    assert_eq!(bodies, vec![bodies[0].clone(); 3]);
}

#[tokio::test]
async fn a_hub_that_lost_its_state_does_not_post_old_trouble_again() {
    for (format, expected) in [(Format::Json, 1), (Format::Alertmanager, 2)] {
        let (mut hub, receiver) = Hub::with_receiver(format, &[]).await;
        fs::write(hub.files.path().join("webhook.json"), "{\"since\": ").unwrap();
        hub.restart();
        hub.add(&[hub.notice("web-1", Code::Crashed), notice("web-1", Code::CrashLoop, hub.now - Span::secs(3600))]);
        hub.fail("db-1", Code::Crashed);
        hub.wait(GATHER).await;
        let sent = json!(receiver.bodies()).to_string();
        assert_eq!((sent.matches("kubectl vitals").count(), sent.contains("db-1")), (expected, true), "{sent}");
    }
}

#[tokio::test]
async fn every_drop_is_counted() {
    let (mut hub, receiver) = Hub::with_receiver(Format::Json, &[400, 503]).await;
    (0..ROOM + 2)
        .for_each(|workload| hub.webhook.add(&[hub.notice(&format!("w{workload}-1"), Code::Crashed)], hub.now));
    hub.wait(GATHER).await;
    hub.wait(LONGEST_UNSENT).await;
    assert_eq!([FULL, REJECTED, EXPIRED].map(|reason| hub.dropped(reason)), [2, 1, ROOM - 1].map(|it| it.to_string()));
    assert_eq!(receiver.bodies().len(), 2);
}

#[test]
fn a_namespace_that_fills_the_room_silences_no_other() {
    let (mut incidents, now) = (Incidents::new(Time::default()), now());
    let mut taken = |namespace: &str, code: Code, count: usize| {
        let of = |workload| Notice { namespace: namespace.into(), ..notice(&format!("w{workload}-1"), code, now) };
        (0..count).filter(|workload| incidents.add(&[of(*workload)], now) == 0).count()
    };
    assert_eq!(taken("noisy", Code::Crashed, ROOM + 1), ROOM);
    assert_eq!([taken("shop", Code::Crashed, FEW + 1), taken("noisy", Code::NodeLost, 1)], [FEW, 1]);
    let more: usize = (0..RESERVE).map(|team| taken(&format!("team-{team}"), Code::Crashed, 1)).sum();
    assert_eq!(more, RESERVE - FEW - 1);
}

#[tokio::test]
async fn text_from_a_pod_is_no_markup_in_slack() {
    let (mut hub, receiver) = Hub::with_receiver(Format::Slack, &[]).await;
    let summary = "it could not open /<!channel>/*a*/<https://example.com|b>".to_owned();
    hub.add(&[Notice { summary, fix: "&".repeat(1000), ..hub.notice("web-1", Code::ExitedWithError) }]);
    hub.wait(GATHER).await;
    let message = &receiver.bodies()[0];
    let text = message.to_string();
    assert!(
        text.contains("/&lt;!channel&gt;/*a*/") && !text.contains(['<', '>']) && !text.contains(":\"mrkdwn"),
        "{text}"
    );
    assert_eq!(message["mrkdwn"], false);
    assert_eq!(message["blocks"][0]["text"]["text"], "🔴 Critical: Deployment shop/web in west");
    assert!(message["blocks"][2]["text"]["text"].as_str().unwrap().len() <= 3000);
}

#[tokio::test]
async fn an_alert_is_repeated_with_the_same_labels_until_it_is_resolved() {
    let (mut hub, receiver) = Hub::with_receiver(Format::Alertmanager, &[503]).await;
    hub.fail("web-1", Code::CrashLoop);
    hub.wait(GATHER).await;
    // It is over before Alertmanager is back, and must still fire.
    hub.wait(QUIET).await;
    hub.add(&[Notice { severity: Severity::Warning, ..hub.notice("web-2", Code::NotReady) }]);
    hub.wait(RESEND).await;
    hub.wait(QUIET).await;
    let resolved = hub.now;
    hub.wait(QUIET).await;

    assert!(receiver.requests().iter().all(|(uri, ..)| uri == ALERTS_PATH));
    let alerts: Vec<_> = receiver.bodies().iter().flat_map(|body| body.as_array().unwrap().clone()).collect();
    let end = |alert: &Value| alert["endsAt"].as_str().unwrap().parse::<Time>().unwrap();
    assert!(alerts.iter().all(|alert| alert["labels"] == alerts[0]["labels"]));
    assert_eq!(alerts.iter().map(|alert| end(alert) == resolved).collect::<Vec<_>>(), [false, false, false, true]);
}

#[tokio::test]
async fn a_bad_url_is_named_by_its_file_and_a_new_one_needs_no_restart() {
    let (mut hub, old) = Hub::with_receiver(Format::Json, &[]).await;
    let file = hub.files.path().join("url");
    fs::write(&file, "hooks.example/hunter2").unwrap();
    let error = format!("{:#}", open(Format::Json, hub.files.path(), hub.now).err().unwrap());
    assert!(error.contains(file.to_str().unwrap()) && !error.contains("hunter2"), "{error}");

    let new = Receiver::start(&[]).await;
    fs::write(&file, &new.url).unwrap();
    hub.fail("web-1", Code::Crashed);
    hub.wait(GATHER).await;
    assert_eq!((old.bodies().len(), new.bodies().len()), (0, 1));
}

#[tokio::test]
#[ignore = "`cargo xtask test` starts a real Alertmanager, runs this, and checks what it holds"]
async fn sends_to_the_alertmanager_in_the_environment() {
    let url = std::env::var("ALERTMANAGER_URL").unwrap();
    // All of it takes place in the past, so that no alert ends in the future but the one that still fires.
    let mut hub = Hub::new(Format::Alertmanager, &url, now() - QUIET - GATHER - Span::secs(10));
    hub.fail("mended-1", Code::ImagePullFailed);
    for pod in ["web-1", "web-2"] {
        hub.add(&[Notice { cause: Some(CauseCode::MemoryLeak), ..hub.notice(pod, Code::OomLimit) }]);
    }
    hub.wait(GATHER).await;
    for _ in 0..5 {
        hub.wait(RESEND).await;
        hub.fail("web-1", Code::CrashLoop);
    }
    assert_eq!((hub.dropped(REJECTED).as_str(), hub.webhook.incidents().unsent()), ("0", 0));
}
