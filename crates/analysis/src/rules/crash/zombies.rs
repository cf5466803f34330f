use podvitals_model::timeline::Interval;
use podvitals_model::{Code, Severity, Time};

use crate::draft::Draft;
use crate::lifecycle::{Episode, Pod, Run, are_many_zombies, episodes};

pub(crate) struct Zombies<'a> {
    pub run: &'a Run<'a>,
    /// The last point of the series that shows them.
    pub latest: &'a Interval,
}

/// Unreaped processes pile up.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Vec<Draft<'a>> {
    let series = run.series();
    // They lasted from a point that shows them until the next.
    let piled = series.iter().enumerate().filter(|(_, interval)| are_many_zombies(pod.spec, interval.zombies));
    let spans = piled.map(|(place, interval)| (interval, series.get(place + 1).map(|next| next.end)));
    let draft = |episode: Episode<(&'a Interval, Option<Time>)>| {
        let &(latest, reaped) = episode.parts.last()?;
        let draft = Draft::of_episode(Code::Zombies, Severity::Warning, pod, run, &episode, Zombies { run, latest });
        Some(draft.active(reaped.is_none() && run.end.is_none()))
    };
    episodes(spans, |(interval, next)| (interval.end, next.unwrap_or(interval.end)))
        .into_iter()
        .filter_map(draft)
        .collect()
}
