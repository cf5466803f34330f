//! Whether a run is in trouble, or has shown itself healthy.

use std::hash::{DefaultHasher, Hash, Hasher};

use podvitals_model::timeline::{Finding, Run};
use podvitals_model::{Code, Severity, Span, Stage, Time, Timeline};

/// A finding that lasted until this close to a run's end is part of how it ended.
const WITH_THE_END: Span = Span::secs(1);

/// The run's findings that want the recorder. A probe that ran out of time once does not.
pub(super) fn findings<'a>(run: &'a Run, timeline: &'a Timeline) -> impl Iterator<Item = &'a Finding> + Clone {
    timeline.findings.iter().filter(|finding| {
        finding.code.traits().wants_recorder
            && finding.container.as_ref() == Some(&run.container)
            && finding.attempt.is_none_or(|attempt| attempt == run.attempt)
            && finding.time <= run.end.unwrap_or(Time::MAX)
            && (finding.severity > Severity::Info || finding.code != Code::ProbeTimeout)
    })
}

/// Set while it has such a finding, or ended with one. It changes when there is more to keep at once.
pub(super) fn state(run: &Run, timeline: &Timeline) -> Option<u64> {
    let until = run.end.map_or(Time::MAX, |end| end - WITH_THE_END);
    let mut current = findings(run, timeline).filter(|finding| finding.lasted_until() >= until).peekable();
    current.peek()?;
    let mut hasher = DefaultHasher::new();
    current.for_each(|finding| finding.id.hash(&mut hasher));
    (run.stop.is_some(), run.end.is_some(), run.reported.is_some()).hash(&mut hasher);
    Some(hasher.finish())
}

/// The stage that it is in, and since when.
pub(super) fn stage(run: &Run, timeline: &Timeline) -> Option<(Stage, Time)> {
    let mut open = timeline.stages.iter().filter(|span| span.end.is_none() && span.attempt == Some(run.attempt));
    open.rfind(|span| span.container.as_ref() == Some(&run.container)).map(|span| (span.stage, span.start))
}

/// Whether it has done its work, or is ready, and has had no trouble on the way.
pub(super) fn is_proven(run: &Run, timeline: &Timeline) -> bool {
    let has_succeeded = run.exit_code == Some(0) && run.stop.is_none();
    (has_succeeded || stage(run, timeline).is_some_and(|(stage, _)| stage == Stage::Ready))
        && findings(run, timeline).next().is_none()
}
