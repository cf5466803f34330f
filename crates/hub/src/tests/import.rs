use podvitals_model::PodHistory;
use podvitals_model::observation::{Gap, GapReason};

use super::*;

#[tokio::test]
async fn imported_pods_are_listed_and_a_second_import_adds_nothing() {
    let cluster = TestCluster::new().await;
    // Its node has gone, so no agent will ever send it.
    let mut history = PodHistory::new(PodUid::new("old"));
    history.extend(observed(&pod("shop", "old", Some("gone"))));
    history.extend([about("old", Fact::Gap(Gap::new(earlier(), Some(now()), GapReason::AgentDown)))]);
    history.extend([about("old", Fact::Created), about("old", Fact::Removed(Delivery::Watched))]);
    let kept = history.observations().len();
    history.extend([about("old", Fact::Gap(Gap::new(now(), None, GapReason::HubDown)))]);

    // A handle of its own, as the command has.
    let store = Store::open(cluster.path("state").as_ref(), podvitals_store::Limits::AGENT).unwrap();
    let import = || crate::import::add(&store, &history, now()).unwrap();
    assert_eq!([import(), import()], [kept, 0]);
    cluster.until_indexed("old").await;
    assert_eq!(cluster.hub().store.entry(history.uid()).unwrap().unwrap().owner.as_deref(), Some("gone"));
    let listed = cluster.get("reader.shop", "/api/v1/pods?namespace=shop").await.1;
    assert_eq!(listed["items"][0]["pod"]["name"], "old", "{listed}");
}
