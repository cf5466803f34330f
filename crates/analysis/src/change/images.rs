//! The images that failing pods run, beside those that worked.

use std::collections::BTreeSet;

use podvitals_model::change::ImageChange;
use podvitals_model::observation::ContainerSpec;
use podvitals_model::{Fact, Name, PodHistory, Time};

use crate::clock::Steps;

/// `worked` are sorted by creation, each with the start of the containers that worked.
pub(super) fn changed(worked: &[(&PodHistory, Time)], failing: &[&PodHistory]) -> Vec<ImageChange> {
    let containers = failing.first().and_then(|history| history.spec()).into_iter().flat_map(|spec| &spec.containers);
    containers.filter_map(|container| change(container, worked, failing)).collect()
}

fn change(container: &ContainerSpec, worked: &[(&PodHistory, Time)], failing: &[&PodHistory]) -> Option<ImageChange> {
    let name = &container.name;
    let good = worked.iter().filter_map(|(history, start)| {
        let start = Steps::of(history).as_stored(*start);
        let since_start = digests(history, name).find(|(time, _)| *time >= start);
        let (_, digest) = since_start.or_else(|| digests(history, name).next_back())?;
        // A pod's image can be edited, so a later spec may not be the one that worked.
        let spec = history.observations().iter().find_map(|seen| seen.fact.as_spec())?;
        Some((&spec.container(name)?.image, digest))
    });
    let known: BTreeSet<_> = good.clone().map(|(_, digest)| digest).collect();
    let bad: Vec<_> = failing.iter().filter_map(|history| Some(digests(history, name).next_back()?.1)).collect();
    let ((image, from), to) = (good.clone().next_back()?, *bad.first()?);
    // A runtime's own ID and a registry's digest differ for one image.
    let is_comparable = from.starts_with('@') == to.starts_with('@');
    (is_comparable && bad.iter().all(|digest| !known.contains(digest))).then(|| ImageChange {
        container: name.clone(),
        image: container.image.clone(),
        from: from.clone(),
        to: to.clone(),
        is_same_tag: *image == container.image && !image.contains('@'),
    })
}

fn digests<'a>(history: &'a PodHistory, container: &'a Name) -> impl DoubleEndedIterator<Item = (Time, &'a Name)> {
    history.observations().iter().filter_map(move |seen| {
        let Fact::Container(status) = &seen.fact else { return None };
        Some((seen.time, status.image_digest.as_ref().filter(|_| status.name == *container)?))
    })
}
