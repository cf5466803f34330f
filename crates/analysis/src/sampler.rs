//! Picks the points of a container's time series from the sums that its node reports every few seconds.
//!
//! A point is kept only where the container's behaviour changes, so a calm month costs none. Trouble gets a point as
//! soon as it begins, and one at its end once it has stayed away.

use podvitals_model::observation::{PodSpec, Totals};
use podvitals_model::{Fact, Observation, Span, Time};

use crate::lifecycle::{QUIET, are_many_zombies};

/// Behaviour is judged over this long.
const WINDOW: Span = Span::secs(30);
/// Changes in CPU and memory below these are noise.
const LEAST_MILLICORES: f64 = 50.0;
const LEAST_BYTES: u64 = 4 << 20;

/// Picks the points of one container's time series.
#[derive(Debug, Default)]
pub struct Sampler {
    /// Where the current window began.
    anchor: Point,
    /// The trouble of the stretch since the last point, and of what has followed `relief`.
    trouble: Trouble,
    recent: Trouble,
    /// Where some of that trouble may have ended.
    relief: Option<Box<Point>>,
    /// When the last point was kept, and the millicores and bytes since then.
    level: (Time, f64, u64),
}

#[derive(Clone, Debug, Default)]
struct Point {
    time: Time,
    totals: Totals,
}

/// A bit for each kind of trouble.
type Trouble = u8;

impl Sampler {
    /// Takes the container's next observation. If that is its sums, returns the points to keep.
    pub fn observe(&mut self, observation: &Observation, spec: Option<&PodSpec>) -> Vec<Observation> {
        let Fact::Totals(totals) = &observation.fact else { return Vec::new() };
        let has_zombies = spec.is_some_and(|spec| are_many_zombies(spec, totals.zombies));
        let sample = |Point { time, totals }| Observation {
            time,
            fact: Fact::Sample(Box::new(totals)),
            pod: observation.pod.clone(),
            container: observation.container,
            era: None,
        };
        self.pick(observation.time, totals, has_zombies).into_iter().map(sample).collect()
    }

    fn pick(&mut self, time: Time, totals: &Totals, has_zombies: bool) -> Vec<Point> {
        let since = totals.since;
        if self.anchor.totals.since != since || time < self.anchor.time {
            let start = if self.anchor.totals.since == since {
                Point { time, totals: totals.clone() }
            } else {
                Point { time: since, totals: Totals { since, ..Totals::default() } }
            };
            *self = Self { anchor: start, level: (since, 0.0, 0), ..Self::default() };
        }
        let length = time - self.anchor.time;
        let has_new_zombies = has_zombies && self.trouble & 1 == 0;
        if length < WINDOW && !has_new_zombies {
            return Vec::new();
        }
        let now = Point { time, totals: totals.clone() };
        let anchor = std::mem::replace(&mut self.anchor, now.clone());
        let trouble = trouble(&anchor.totals, totals, length, has_zombies);
        let millicores = (totals.cpu - anchor.totals.cpu).share_of(length) * 1000.0;
        let is_first = anchor.time == since;

        let mut points = Vec::new();
        if trouble & !self.trouble != 0 {
            self.trouble |= trouble;
            points.extend([anchor, now.clone()].into_iter().skip(is_first.into()));
        } else if is_first {
            self.level = (time, millicores, totals.memory);
        } else if self.has_moved(time, since, millicores, totals.memory) {
            points.push(anchor);
        }
        if !points.is_empty() {
            self.level = (time, millicores, totals.memory);
        }
        self.recent = if self.relief.is_some() { self.recent | trouble } else { trouble };
        if self.recent == self.trouble {
            self.relief = None;
        } else if time - self.relief.get_or_insert_with(|| Box::new(now)).time >= QUIET {
            self.trouble = self.recent;
            points.extend(self.relief.take().map(|relief| *relief));
        }
        points
    }

    /// Whether CPU or memory has left its level. The older the container, the further apart such points are.
    fn has_moved(&self, time: Time, since: Time, millicores: f64, bytes: u64) -> bool {
        let (kept, level_millicores, level_bytes) = self.level;
        let cpu_moved = (millicores - level_millicores).abs() > millicores.min(level_millicores).max(LEAST_MILLICORES);
        let memory_moved = bytes.abs_diff(level_bytes) > (level_bytes / 8).max(LEAST_BYTES);
        (cpu_moved || memory_moved) && time - kept >= ((time - since) * 0.25).min(QUIET)
    }
}

fn trouble(from: &Totals, to: &Totals, length: Span, has_zombies: bool) -> Trouble {
    let throttled = to.throttled_periods.saturating_sub(from.throttled_periods) as f64;
    let failures = |totals: &Totals| totals.commands.iter().map(|command| u64::from(command.failures)).sum::<u64>();
    let stalled = |totals: &Totals| totals.pressure.map_or(Span::ZERO, |pressure| pressure.memory + pressure.io);
    let kinds = [
        has_zombies,
        throttled > 0.05 * to.periods.saturating_sub(from.periods) as f64,
        (to.throttled - from.throttled).share_of(length) >= 0.25,
        to.child_crashes > from.child_crashes,
        failures(to) > failures(from),
        (stalled(to) - stalled(from)).share_of(length) >= 0.1,
        to.refaulted.saturating_sub(from.refaulted) as f64
            >= to.memory.max(LEAST_BYTES) as f64 * length.share_of(WINDOW).max(1.0),
    ];
    kinds.iter().rev().fold(0, |bits, kind| bits << 1 | u8::from(*kind))
}
