//! Short runs in a row, which is what a crash loop is made of.

use podvitals_model::{Span, Time, Trigger};

use super::state::{Pod, Run};

/// Kubelet forgets its back-off after a run of this length.
const SHORT: Span = Span::secs(600);
const FIRST_BACK_OFF: Span = Span::secs(10);
const LONGEST_BACK_OFF: Span = Span::secs(300);

pub(crate) struct Streak<'a> {
    /// Those that the history has, oldest first.
    pub runs: Vec<&'a Run<'a>>,
    /// With those that were elided, or that ended unseen.
    pub length: u32,
}

impl<'a> Pod<'a> {
    /// The container's streaks, oldest first.
    pub(crate) fn streaks(&'a self, container: &str) -> Vec<Streak<'a>> {
        let (mut streaks, mut previous) = (Vec::<Streak>::new(), None::<&Run>);
        for run in self.runs_of(container) {
            if self.is_short(run) {
                let missing =
                    run.attempt.saturating_sub(previous.map_or(0, |previous| previous.attempt.saturating_add(1)));
                let hidden = if missing == 0 { 0 } else { self.short_runs_before(run, previous, missing).min(missing) };
                let goes_on = hidden == missing && previous.is_some_and(|previous| self.is_short(previous));
                match streaks.last_mut().filter(|_| goes_on) {
                    Some(streak) => {
                        streak.runs.push(run);
                        streak.length = streak.length.saturating_add(hidden).saturating_add(1);
                    }
                    None => streaks.push(Streak { runs: vec![run], length: hidden.saturating_add(1) }),
                }
            }
            previous = Some(run);
        }
        streaks
    }

    /// The back-off that kubelet reported after this run.
    pub(crate) fn back_off_after(&self, run: &Run) -> Option<Span> {
        let next =
            self.runs_of(&run.spec.name).find(|next| next.attempt > run.attempt).map_or(Time::MAX, |next| next.start);
        let wait = self
            .errors(&run.spec.name)
            .rfind(|wait| wait.reason == "CrashLoopBackOff" && (run.start..next).contains(&wait.time))?;
        let delay = wait.message.strip_prefix("back-off ").and_then(|rest| rest.split(' ').next()?.parse().ok());
        Some(delay.unwrap_or(FIRST_BACK_OFF))
    }

    fn is_short(&self, run: &Run) -> bool {
        let was_meant = matches!(run.trigger(), Trigger::SpecChange | Trigger::PodFinished | Trigger::PodRestart)
            || self.halt.is_some_and(|halt| halt.covers(run));
        run.end.is_some_and(|end| end - run.start < SHORT) && !was_meant && self.restarts_after(run)
    }

    /// How many of the `missing` runs just before this one were short.
    fn short_runs_before(&self, run: &Run, previous: Option<&Run>, missing: u32) -> u32 {
        let elided =
            self.facts.elided.iter().find(|elided| elided.container == run.spec.name && elided.end == run.start);
        if let Some(counted) = elided.and_then(|elided| elided.short_runs) {
            return counted;
        }
        let since = previous.and_then(|previous| previous.end).unwrap_or(self.created());
        let fits = run.start - since <= (SHORT + LONGEST_BACK_OFF) * f64::from(missing) + LONGEST_BACK_OFF;
        match (previous, self.back_off_after(run)) {
            (Some(_), _) | (None, Some(_)) if fits => missing,
            // There is none after the first end, and then it doubles.
            (None, Some(delay)) => 1 + delay.share_of(FIRST_BACK_OFF).log2().ceil() as u32,
            _ => 0,
        }
    }
}

impl Streak<'_> {
    /// Kubelet's default after so many ends: none after the first, then 10 s doubling up to 5 minutes.
    pub(crate) fn usual_back_off(&self) -> Span {
        (FIRST_BACK_OFF * f64::from(1 << self.length.saturating_sub(2).min(5))).min(LONGEST_BACK_OFF)
    }
}
