//! The samples and limits that graphs are drawn from.

use super::Case;

#[test]
fn memory_is_sampled_up_to_the_kill_and_not_after_it() {
    let timeline = Case::named("memory-leaks").timeline();
    let (samples, limit) = (&timeline.runs[0].memory, timeline.containers[0].resources[0].memory_limit_bytes);
    assert!(samples.len() > 5 && samples.is_sorted_by_key(|sample| sample.time), "{samples:?}");
    assert_eq!((samples.last().map(|sample| sample.bytes >> 20), limit), (Some(47), Some(48 << 20)));
}

#[test]
fn a_resize_adds_to_a_containers_resources_and_other_changes_do_not() {
    let timeline = Case::named("resized-in-place").timeline();
    let limits = timeline.containers[0].resources.iter().map(|it| (it.since.is_some(), it.memory_limit_bytes));
    assert_eq!(limits.collect::<Vec<_>>(), [(false, Some(32 << 20)), (true, Some(128 << 20))]);
}

#[test]
fn a_pods_own_limit_is_not_given_as_a_containers() {
    let resources = Case::named("oom-at-pod-limit").timeline().containers[0].resources[0];
    assert_eq!((resources.memory_limit_bytes, resources.pod_memory_limit_bytes), (None, Some(80 << 20)));
}
