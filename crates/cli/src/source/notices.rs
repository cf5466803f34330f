//! What an answer lacks while the hub is away, behind or new. Every command's notice of that is made here.

use podvitals_model::Span;
use podvitals_model::status::HubStatus;

use crate::screen::{self, words};

/// How far back a question without `--since` is taken to look.
const USUAL_WINDOW: Span = Span::secs(3600);

#[derive(Clone, Default)]
pub(super) struct Notices {
    /// Why answers about the present may be incomplete.
    pub(super) behind: Option<String>,
    /// Why those about the past may be.
    pub(super) history: Option<String>,
}

impl Notices {
    /// `window` is how far back the question looks.
    pub(super) fn of(status: &HubStatus, window: Option<Span>) -> Self {
        Self { behind: behind(status), history: history(status, window) }
    }

    /// Prints what has begun or ended since `earlier`, and not each new figure.
    pub(super) fn print_changes(&self, earlier: &Self) {
        match (&earlier.behind, &self.behind) {
            (None, Some(behind)) => screen::note(behind),
            (Some(_), None) => screen::note("the hub has caught up"),
            _ => {}
        }
        if let (None, Some(history)) = (&earlier.history, &self.history) {
            screen::note(history);
        }
    }
}

fn behind(status: &HubStatus) -> Option<String> {
    let HubStatus { unwatched, agents_awaited, agents_resending, lag, .. } = status;
    let reasons = [
        (!unwatched.is_empty()).then(|| format!("it is not watching {}", words::some(unwatched, 4))),
        (*agents_awaited > 0).then(|| format!("it has not heard from {}", words::count(*agents_awaited, "node"))),
        (*agents_resending > 0)
            .then(|| format!("it is still receiving what it missed from {}", words::count(*agents_resending, "node"))),
        lag.map(|lag| format!("its lists are {} behind", words::age(lag))),
    ];
    let reasons: Vec<_> = reasons.into_iter().flatten().collect();
    (!reasons.is_empty())
        .then(|| format!("the hub is still catching up, so answers may be incomplete: {}", reasons.join("; ")))
}

fn history(status: &HubStatus, window: Option<Span>) -> Option<String> {
    let (usual, cause) = if status.ephemeral_store {
        (status.retention, "the hub has no volume, and started")
    } else {
        (USUAL_WINDOW, "the hub's store was new")
    };
    let age = status.as_of - status.store_since;
    (age < window.unwrap_or(usual).min(status.retention))
        .then(|| format!("{cause} {} ago: from before then it has only what the agents still held", words::age(age)))
}

#[cfg(test)]
mod tests {
    use podvitals_model::Time;

    use super::*;

    fn hours(count: i64) -> Span {
        Span::secs(count * 3600)
    }

    fn hub(age: Span) -> HubStatus {
        HubStatus {
            as_of: Time::default() + age,
            unwatched: Vec::new(),
            agents_awaited: 0,
            agents_resending: 0,
            lag: None,
            store_since: Time::default(),
            retention: hours(168),
            ephemeral_store: false,
        }
    }

    #[test]
    fn each_way_of_being_behind_is_named() {
        assert_eq!(behind(&hub(hours(2))), None);
        for (status, reason) in [
            (HubStatus { unwatched: vec!["events".into()], ..hub(hours(2)) }, ": it is not watching events"),
            (HubStatus { agents_awaited: 3, ..hub(hours(2)) }, ": it has not heard from 3 nodes"),
            (HubStatus { agents_resending: 1, ..hub(hours(2)) }, "what it missed from 1 node"),
            (HubStatus { lag: Some(Span::secs(40)), ..hub(hours(2)) }, ": its lists are 40s behind"),
        ] {
            assert!(behind(&status).unwrap().ends_with(reason), "{reason}");
        }
    }

    #[test]
    fn a_store_is_too_young_only_for_a_question_that_looks_further_back() {
        let ephemeral = |age| HubStatus { ephemeral_store: true, ..hub(age) };
        assert!(history(&hub(Span::secs(300)), None).unwrap().contains("store was new 5m ago"));
        assert!(history(&hub(hours(3)), Some(hours(24))).is_some());
        assert!(history(&ephemeral(hours(3)), None).unwrap().contains("no volume, and started 3h ago"));
        for (status, window) in [
            (hub(hours(3)), None),
            (ephemeral(hours(3)), Some(hours(1))),
            (ephemeral(hours(200)), None),
            (hub(hours(200)), Some(hours(1000))),
        ] {
            assert_eq!(history(&status, window), None);
        }
    }
}
