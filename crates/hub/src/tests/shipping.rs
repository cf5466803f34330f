use podvitals_analysis::Analyze;
use podvitals_model::observation::{
    ContainerState, ContainerStatus, Exec, Exit, Gap, GapReason, Process, Role, Totals, WaitStatus,
};
use podvitals_model::{ContainerId, PodHistory, Time};
use podvitals_store::Position;

use super::*;
use crate::agents::SILENCE;

/// Several batches' worth, and then a death, so that it goes at once.
fn add_finished_pod(store: &Store, name: &str) {
    let mut seen = observed(&pod("shop", name, Some("a")));
    // Few enough that the hub does not compact them.
    let bulky =
        |id: u64| Observation::of_container(now(), PodUid::new(name), id.into(), Fact::Named("x".repeat(4000).into()));
    seen.extend((0..100).map(bulky));
    seen.push(about(name, Fact::Removed(Delivery::Watched)));
    store.append(&seen).unwrap();
}

async fn until_same(cluster: &TestCluster, store: &Store, names: &[&str]) {
    for name in names {
        let ours = store.load(&PodUid::new(name)).unwrap().unwrap();
        until("the hub has what the agent has", || cluster.history(name) == ours.observations()).await;
    }
}

#[tokio::test]
async fn an_outage_of_either_side_loses_and_repeats_nothing() {
    let (mut cluster, store) = (TestCluster::new().await, Store::in_memory().unwrap());
    let agent = cluster.start_agent("a", &store);
    add_finished_pod(&store, "first");
    until_same(&cluster, &store, &["first"]).await;

    cluster.kill_hub().await;
    add_finished_pod(&store, "second");
    tokio::time::sleep(Duration::from_millis(500)).await;
    cluster.start_hub().await;
    until_same(&cluster, &store, &["first", "second"]).await;

    agent.abort();
    add_finished_pod(&store, "third");
    cluster.start_agent("a", &store);
    until_same(&cluster, &store, &["first", "second", "third"]).await;
    let seen = cluster.history("third").len() as f64;
    until("it is counted", || cluster.metric(&["observations_total", "agent"]) == 2.0 * seen).await;
}

#[tokio::test]
async fn a_hub_that_lost_its_store_gets_everything_again() {
    let (mut cluster, store) = (TestCluster::new().await, Store::in_memory().unwrap());
    cluster.start_agent("a", &store);
    add_finished_pod(&store, "first");
    until_same(&cluster, &store, &["first"]).await;

    cluster.kill_hub().await;
    fs::remove_dir_all(cluster.path("state")).unwrap();
    cluster.start_hub().await;
    add_finished_pod(&store, "second");
    until_same(&cluster, &store, &["first", "second"]).await;
}

#[tokio::test]
async fn a_batch_is_taken_once_and_never_across_a_hole() {
    let cluster = TestCluster::new().await;
    let post = async |range: &str, uid| {
        let (_, answer) =
            cluster.post_text("agent.a", &format!("epoch=7&{range}"), &lines(&[about(uid, Fact::Created)])).await;
        (answer["sequence"].as_i64().unwrap(), cluster.history(uid).len())
    };
    assert_eq!(post("after=0&through=5", "one").await, (5, 1));
    assert_eq!(post("after=0&through=5", "one").await, (5, 1));
    assert_eq!(post("after=6&through=9", "two").await, (5, 0));
    assert_eq!(post("after=5&through=9&fromALaterRelease=1", "two").await, (9, 1));
}

#[tokio::test]
async fn batches_that_are_stored_together_each_get_their_own_answer() {
    let cluster = TestCluster::new().await;
    cluster.run_pod("shop", "theirs", "a").await;
    let post = async |node: usize| {
        let own = lines(&[about(&format!("pod-{node}"), Fact::Created)]);
        // A good batch, one with a bad line, the same beyond a hole, and one about another node's pod.
        let (after, more) = match node % 4 {
            0 => (0, String::new()),
            1 => (0, "not json\n".into()),
            2 => (1, "not json\n".into()),
            _ => (0, lines(&[about("theirs", Fact::Created)])),
        };
        let query = format!("epoch=1&after={after}&through={}", node + 2);
        let (_, answer) = cluster.post_text(&format!("agent.node-{node}"), &query, &(own + &more)).await;
        let stored = cluster.history(&format!("pod-{node}")).len();
        [&answer["sequence"], &answer["refused"], &json!(stored)].map(|count| count.as_u64().unwrap() as usize)
    };
    let expected = |node: usize| if node % 4 == 2 { [0, 0, 0] } else { [node + 2, node % 2, 1] };
    assert_eq!(futures::future::join_all((0..40).map(post)).await, (0..40).map(expected).collect::<Vec<_>>());
    assert!(!cluster.facts("theirs").contains(&Fact::Created));
}

#[tokio::test]
async fn a_node_keeps_its_pod_although_another_names_it_at_the_same_moment() {
    let cluster = TestCluster::new().await;
    for round in 0..5 {
        let name = format!("web-{round}");
        let (real, forged) = (pod("shop", &name, Some("a")), pod("shop", &name, Some("b")));
        cluster.api.set("pods", &name, Some(real.clone()));
        let (real, forged) = (observed(&real), observed(&forged));
        let (_, (_, answer)) = tokio::join!(cluster.post("agent.b", &forged), cluster.post("agent.a", &real));
        let owner = cluster.hub().store.entry(&PodUid::new(&name)).unwrap().unwrap().owner;
        assert_eq!((answer["refused"].as_u64(), owner.as_deref()), (Some(0), Some("a")));
    }
}

#[tokio::test]
async fn unknown_kinds_are_kept_and_bad_input_is_refused() {
    let cluster = TestCluster::new().await;
    let newer = r#"{"time":"2027-01-01T00:00:00Z","pod":"web","fact":{"teleported":{"to":"mars"}}}"#;
    let totals = |time: Time| {
        Observation::of_container(
            time,
            PodUid::new("web"),
            ContainerId::from(1),
            Fact::Totals(Totals::default().into()),
        )
    };
    let latest = totals(now());
    let batch = format!("{newer}\r\nnot json\n\n{}", lines(&[totals(earlier()), latest.clone()]));
    assert_eq!(cluster.post_text("agent.a", "epoch=1&after=0&through=4", &batch).await.1["refused"], 1);
    let (_, stored, _) = cluster.hub().store.read_after(Position::default(), usize::MAX).unwrap();
    assert_eq!(stored, format!("{newer}\n{}", lines(std::slice::from_ref(&latest))));
    assert_eq!(cluster.history("web"), [latest]);

    let with_new_fields = lines(&observed(&pod("shop", "db", Some("a")))).replace("\"pod\":", "\"new\":1,\"pod\":");
    let with_new_fields = with_new_fields.replace("\"namespace\":", "\"newer\":[{}],\"namespace\":");
    cluster.post_text("agent.a", "epoch=1&after=4&through=5", &with_new_fields).await;
    assert_eq!(cluster.timeline("db").await["pod"]["namespace"], "shop");

    assert_eq!(cluster.post_text("agent.a", "epoch=x", "").await.0, 400);
    let line = format!("POST {}?epoch=1&after=4&through=5", protocol::PATH);
    assert_eq!(cluster.send("agent.a", &line, protocol::MAX_BATCH_BYTES + 1, "").await.0, 413);
}

#[tokio::test]
async fn a_silent_agent_shows_as_a_gap_until_it_calls() {
    let cluster = TestCluster::new().await;
    cluster.run_pod("shop", "web", "a").await;
    let has_gap = || {
        cluster
            .derived("web")
            .iter()
            .any(|fact| matches!(fact, Fact::Gap(Gap { end: None, reason: GapReason::AgentDown, .. })))
    };
    assert!(cluster.hub().agents.sweep(now()).is_empty() && !has_gap());
    assert_eq!(cluster.hub().agents.sweep(now() + SILENCE + Span::secs(1)), ["a"]);
    cluster.hub().store.review_node("a", now()).unwrap();
    until("there is a gap", has_gap).await;
    until("the pod is counted", || cluster.metric(&["unwatched_pods"]) == 1.0).await;
    cluster.post("agent.a", &[]).await;
    until("the gap is taken back", || !has_gap() && cluster.metric(&["unwatched_pods"]) == 0.0).await;
}

#[tokio::test]
async fn only_a_clock_that_is_far_off_is_noted() {
    let cluster = TestCluster::new().await;
    for (name, node, offset) in [("near", "a", 1.5), ("far", "b", -300.0)] {
        let query = format!("epoch=1&after=0&through=1&clockOffset={offset}");
        cluster.post_text(&format!("agent.{node}"), &query, &lines(&observed(&pod("shop", name, Some(node))))).await;
        cluster.until_indexed(name).await;
    }
    assert!(!cluster.facts("near").iter().any(|fact| matches!(fact, Fact::ClockOffset(_))));
    assert!(cluster.facts("far").contains(&Fact::ClockOffset(Span::secs(-300))));
}

#[tokio::test]
async fn a_wait_is_measured_on_the_clock_of_its_node_even_after_a_step() {
    let cluster = TestCluster::new().await;
    let offset = Span::secs(-3600);
    let mut starting = pod("shop", "web", Some("a"));
    starting["status"] = json!({"phase": "Pending"});
    let late: Vec<_> = observed(&starting).into_iter().map(|it| Observation { time: it.time + offset, ..it }).collect();
    cluster.post_text("agent.a", "epoch=1&after=0&through=1&clockOffset=-3600", &lines(&late)).await;
    cluster.until_indexed("web").await;

    let timeline = cluster.timeline("web").await;
    assert_eq!(timeline["pod"]["clockOffsetSeconds"], -3600.0);
    assert!((0.0..600.0).contains(&timeline["waiting"]["seconds"].as_f64().unwrap()), "{timeline}");
    assert_eq!(cluster.get("reader.*", "/api/v1/pods?since=10m").await.1["items"][0]["pod"]["name"], "web");

    cluster.post_text("agent.a", "epoch=1&after=1&through=1&clockOffset=-7200", "").await;
    until("the step is noted", || cluster.facts("web").contains(&Fact::ClockOffset(Span::secs(-7200)))).await;
}

#[tokio::test]
async fn a_step_back_that_puts_a_clock_right_leaves_a_wait_its_length() {
    let cluster = TestCluster::new().await;
    let ahead = Span::secs(3600);
    let mut starting = pod("shop", "web", Some("a"));
    starting["status"] = json!({"phase": "Pending"});
    let early: Vec<_> = observed(&starting).into_iter().map(|it| Observation { time: it.time + ahead, ..it }).collect();
    cluster.post_text("agent.a", "epoch=1&after=0&through=1&clockOffset=3600", &lines(&early)).await;
    until("the offset is noted", || cluster.facts("web").contains(&Fact::ClockOffset(ahead))).await;

    let at = now() + ahead;
    let step = Gap { back: true, ..Gap::new(at - ahead, Some(at), GapReason::ClockStepped) };
    let step = Observation { time: at, ..about("web", Fact::Gap(step)) };
    cluster.post_text("agent.a", "epoch=1&after=1&through=2&clockOffset=0", &lines(&[step])).await;
    let is_new_offset = |seen: &Observation| seen.fact == Fact::ClockOffset(Span::ZERO) && seen.era == Some(1);
    until("the new offset has its era", || cluster.history("web").iter().any(is_new_offset)).await;
    let timeline = cluster.timeline("web").await;
    assert!((0.0..600.0).contains(&timeline["waiting"]["seconds"].as_f64().unwrap()), "{timeline}");
}

#[tokio::test]
async fn pods_that_went_with_their_agents_store_do_not_run_for_ever() {
    let cluster = TestCluster::new().await;
    for (name, node) in [("gone", "a"), ("kept", "a"), ("elsewhere", "b")] {
        cluster.run_pod("shop", name, node).await;
    }
    ["gone", "elsewhere"].into_iter().for_each(|name| cluster.api.set("pods", name, None));
    cluster.post_text("agent.a", "epoch=2&after=0&through=1", &lines(&observed(&pod("shop", "kept", Some("a"))))).await;

    let is_removed = |uid| cluster.facts(uid).iter().any(|fact| matches!(fact, Fact::Removed(_)));
    until("the missing pod is removed", || is_removed("gone")).await;
    assert_eq!(cluster.timeline("gone").await["gaps"][0]["reason"], "agent_down");
    assert!(!is_removed("kept") && !is_removed("elsewhere"));
    assert_eq!(cluster.timeline("kept").await["gaps"], json!([]));
}

fn crash(run: u64, time: Time) -> Vec<Observation> {
    let process = Process { pid: 100, inner_pid: 1, name: "job".into(), role: Role::Init, started: time };
    let exec = Exec {
        process: process.clone(),
        program: "job".into(),
        loaded: None,
        digest: None,
        arguments: None,
        score_adjust: None,
    };
    let exit = Exit { process, status: WaitStatus::Exited(3), parent: "containerd-shim".into(), session: None };
    let facts =
        [Fact::Created, Fact::Named("app".into()), Fact::Exec(exec.into()), Fact::Exit(exit.into()), Fact::Released];
    let mut times = (0..).map(|step| time + Span::millis(step));
    let seen =
        facts.map(|fact| Observation::of_container(times.next().unwrap(), PodUid::new("loop"), run.into(), fact));
    let status = ContainerStatus {
        delivery: Delivery::Watched,
        name: "app".into(),
        id: Some(run.into()),
        restarts: run as u32 - 1,
        ready: true,
        started: true,
        state: ContainerState::Running(time),
        last: None,
        image_digest: None,
    };
    seen.into_iter().chain([Observation::of_pod(time, PodUid::new("loop"), Fact::Container(status.into()))]).collect()
}

#[tokio::test]
async fn a_month_of_crashes_stays_small_on_both_sides_and_each_is_counted_once() {
    const RUNS_A_DAY: u64 = 24 * 12;
    let (cluster, store) = (TestCluster::new().await, Store::in_memory().unwrap());
    cluster.start_agent("a", &store);
    let began = now() - Span::secs(30 * 86_400);
    let mut history = PodHistory::new(PodUid::new("loop"));
    history.insert(Observation { time: began, ..observed(&pod("shop", "loop", Some("a"))).remove(0) });
    store.append(history.observations()).unwrap();
    let rows = |store: &Store| store.read_after(Position::default(), usize::MAX).unwrap().1.lines().count();
    let until_shipped = async || {
        let end = store.read_after(Position::default(), usize::MAX).unwrap().2;
        until("it is shipped", || cluster.hub().store.received("a", end.epoch).unwrap() == end.sequence).await;
    };
    for day in 0..30 {
        let runs = day * RUNS_A_DAY + 1..=(day + 1) * RUNS_A_DAY;
        let seen: Vec<_> = runs.flat_map(|run| crash(run, began + Span::secs(299 * run.cast_signed()))).collect();
        store.append(&seen).unwrap();
        // On other days the hub is behind, and gets only the counts of most runs.
        if day % 7 == 0 {
            until_shipped().await;
        }
        history.extend(seen);
        assert!(history.compact());
        store.rewrite(&history).unwrap();
        assert!(rows(&store) < 300);
    }
    until_shipped().await;
    until("the hub has compacted it", || rows(&cluster.hub().store) < 300).await;

    let timeline = cluster.timeline("loop").await;
    let attempts: Vec<_> =
        timeline["runs"].as_array().unwrap().iter().map(|run| run["attempt"].as_u64().unwrap()).collect();
    assert_eq!((&attempts[..3], attempts.last()), (&[0, 1, 2][..], Some(&(30 * RUNS_A_DAY - 1))));
    assert_eq!(timeline["elided"][0]["endings"]["exited"], 30 * RUNS_A_DAY - attempts.len() as u64);
}

#[tokio::test]
async fn an_agent_may_state_its_own_gaps_and_not_the_hubs() {
    let cluster = TestCluster::new().await;
    let gap = |reason| about("web", Fact::Gap(Gap::new(earlier(), Some(now()), reason)));
    let own = gap(GapReason::WatchDown);
    assert_eq!(cluster.post("agent.a", &[gap(GapReason::HubDown), own.clone()]).await.1["refused"], 1);
    assert_eq!(cluster.history("web"), [own]);
}
