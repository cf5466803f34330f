use podvitals_core::observation::{Gap, GapReason, Totals};
use podvitals_core::{ContainerId, Time};
use podvitals_store::Position;

use super::*;
use crate::hub::agents::SILENCE;

/// Several batches' worth, and then a death, so that it goes at once.
fn live_a_life(store: &Store, name: &str) {
    let mut life = observed(&pod("shop", name, Some("a")));
    life.extend((0..3000).map(|id| Observation::of_container(now(), PodUid::new(name), id.into(), Fact::Released)));
    life.push(about(name, Fact::Removed(Delivery::Watched)));
    store.append(&life).unwrap();
}

async fn until_same(world: &World, store: &Store, names: &[&str]) {
    for name in names {
        let ours = store.load(&PodUid::new(name)).unwrap().unwrap();
        until("the hub has what the agent has", || world.history(name) == ours.observations()).await;
    }
}

#[tokio::test]
async fn an_outage_of_either_side_loses_and_repeats_nothing() {
    let (mut world, store) = (World::new().await, Store::in_memory().unwrap());
    let agent = world.start_agent("a", &store);
    live_a_life(&store, "first");
    until_same(&world, &store, &["first"]).await;

    world.kill_hub().await;
    live_a_life(&store, "second");
    tokio::time::sleep(Duration::from_millis(500)).await;
    world.start_hub().await;
    until_same(&world, &store, &["first", "second"]).await;

    agent.abort();
    live_a_life(&store, "third");
    world.start_agent("a", &store);
    until_same(&world, &store, &["first", "second", "third"]).await;
    let life = world.history("third").len() as f64;
    until("it is counted", || world.metric(&["observations_total", "agent"]) == 2.0 * life).await;
}

#[tokio::test]
async fn a_hub_that_lost_its_store_gets_everything_again() {
    let (mut world, store) = (World::new().await, Store::in_memory().unwrap());
    world.start_agent("a", &store);
    live_a_life(&store, "first");
    until_same(&world, &store, &["first"]).await;

    world.kill_hub().await;
    fs::remove_dir_all(world.path("state")).unwrap();
    world.start_hub().await;
    live_a_life(&store, "second");
    until_same(&world, &store, &["first", "second"]).await;
}

#[tokio::test]
async fn a_batch_is_taken_once_and_never_across_a_hole() {
    let world = World::new().await;
    let post = async |range: &str, uid| {
        let (_, answer) =
            world.post_text("agent.a", &format!("epoch=7&{range}"), &lines(&[about(uid, Fact::Created)])).await;
        (answer["sequence"].as_i64().unwrap(), world.history(uid).len())
    };
    assert_eq!(post("after=0&through=5", "one").await, (5, 1));
    assert_eq!(post("after=0&through=5", "one").await, (5, 1));
    assert_eq!(post("after=6&through=9", "two").await, (5, 0));
    assert_eq!(post("after=5&through=9&fromALaterRelease=1", "two").await, (9, 1));
}

#[tokio::test]
async fn unknown_kinds_are_kept_and_bad_input_is_refused() {
    let world = World::new().await;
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
    assert_eq!(world.post_text("agent.a", "epoch=1&after=0&through=4", &batch).await.1["refused"], 1);
    let (_, stored, _) = world.hub().store.read_after(Position::default(), usize::MAX).unwrap();
    assert_eq!(stored, format!("{newer}\n{}", lines(std::slice::from_ref(&latest))));
    assert_eq!(world.history("web"), [latest]);

    assert_eq!(world.post_text("agent.a", "epoch=x", "").await.0, 400);
    let line = format!("POST {}?epoch=1&after=4&through=5", protocol::PATH);
    assert_eq!(world.send("agent.a", &line, protocol::MAX_BATCH_BYTES + 1, "").await.0, 413);
}

#[tokio::test]
async fn a_silent_agent_shows_as_a_gap_until_it_calls() {
    let world = World::new().await;
    world.run_pod("shop", "web", "a").await;
    let has_gap = || {
        world
            .facts("web")
            .iter()
            .any(|fact| matches!(fact, Fact::Gap(Gap { end: None, reason: GapReason::AgentDown, .. })))
    };
    assert!(world.hub().agents.sweep(now()).is_empty() && !has_gap());
    assert_eq!(world.hub().agents.sweep(now() + SILENCE + Span::secs(1)), ["a"]);
    world.hub().store.review_node("a", now()).unwrap();
    until("there is a gap", has_gap).await;
    world.post("agent.a", &[]).await;
    until("the gap is taken back", || !has_gap()).await;
}

#[tokio::test]
async fn only_a_clock_that_is_far_off_is_noted() {
    let world = World::new().await;
    for (name, node, offset) in [("near", "a", 1.5), ("far", "b", -300.0)] {
        let query = format!("epoch=1&after=0&through=1&clockOffset={offset}");
        world.post_text(&format!("agent.{node}"), &query, &lines(&observed(&pod("shop", name, Some(node))))).await;
        world.until_indexed(name).await;
    }
    assert!(!world.facts("near").iter().any(|fact| matches!(fact, Fact::ClockOffset(_))));
    assert!(world.facts("far").contains(&Fact::ClockOffset(Span::secs(-300))));
}
