//! Trouble that comes and goes, cut into episodes by the calm between them.

use podvitals_model::{Span, Time};

/// This much calm ends an episode. What crosses a threshold again sooner is the same finding, and counts once.
pub(crate) const QUIET: Span = Span::secs(600);

/// Things that followed each other with no [`QUIET`] between.
pub(crate) struct Episode<T> {
    pub start: Time,
    pub end: Time,
    /// By start.
    pub parts: Vec<T>,
}

/// Cuts things that each last from one time to another into episodes, oldest first.
pub(crate) fn episodes<T>(parts: impl IntoIterator<Item = T>, span: impl Fn(&T) -> (Time, Time)) -> Vec<Episode<T>> {
    let mut parts: Vec<_> = parts.into_iter().collect();
    parts.sort_by_key(&span);
    let mut episodes: Vec<Episode<T>> = Vec::new();
    for part in parts {
        let (start, end) = span(&part);
        match episodes.last_mut().filter(|episode| start - episode.end < QUIET) {
            Some(episode) => {
                episode.end = episode.end.max(end);
                episode.parts.push(part);
            }
            None => episodes.push(Episode { start, end, parts: vec![part] }),
        }
    }
    episodes
}
