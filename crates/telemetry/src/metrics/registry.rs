//! The series, and the three rules that the `prometheus` crate's own vectors lack: a new series shows 0 first, there is
//! a cap, and series expire.

use std::collections::BTreeMap;
use std::time::Duration;

use podvitals_model::Name;

use super::catalog::{Kind, Metric};

/// The value of the labels that an overflow series has lost. No namespace can have this name.
pub(super) const OVERFLOW: &str = "_overflow";
/// One container that sends every signal in every stage must not use up the cap of all.
pub(super) const SERIES_PER_SUBJECT: usize = 300;
/// How long series outlive the last of their containers, at least.
pub(super) const EXPIRY: Duration = Duration::from_secs(15 * 60);

/// Whom a series is about. An empty field is an absent label, so the default is the node or the process.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Subject {
    pub(super) namespace: Name,
    pub(super) workload_kind: Name,
    pub(super) workload: Name,
    pub(super) pod: Name,
    pub(super) container: Name,
}

/// A metric and the values of its own labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Key {
    pub(super) metric: Metric,
    pub(super) labels: [&'static str; 3],
}

impl Key {
    pub(super) fn new(metric: Metric, values: &[&'static str]) -> Self {
        Self { metric, labels: std::array::from_fn(|index| values.get(index).copied().unwrap_or_default()) }
    }

    /// How many series Prometheus stores for it.
    fn weight(self) -> usize {
        match self.metric.definition().kind {
            Kind::Histogram(bounds) => bounds.len() + 3,
            _ => 1,
        }
    }
}

pub(super) struct Series {
    pub(super) key: Key,
    /// For a histogram, the sum.
    pub(super) value: f64,
    /// For a histogram, how many values fell in each bucket, and last, above all.
    pub(super) buckets: Box<[u64]>,
    born: Duration,
    held_until: Duration,
}

impl Series {
    /// A new series shows 0, so that `increase()` has a sample to start from, until the scraper has had one.
    pub(super) fn is_shown(&self, now: Duration, last_scrape: Option<Duration>) -> bool {
        now >= self.held_until || last_scrape.is_some_and(|scraped| scraped > self.born)
    }
}

#[derive(Default)]
struct Group {
    series: Vec<Series>,
    touched: Duration,
}

/// Times are those since the process started.
pub(super) struct Registry {
    groups: BTreeMap<Subject, Group>,
    scrape_interval: Duration,
    max_series: usize,
    pub(super) series: usize,
    pub(super) overflowed: u64,
}

impl Registry {
    pub(super) fn new(scrape_interval: Duration, max_series: usize) -> Self {
        Self { groups: BTreeMap::new(), scrape_interval, max_series, series: 0, overflowed: 0 }
    }

    pub(super) fn longest_hold(&self) -> Duration {
        3 * self.scrape_interval
    }

    /// Where an update goes: to its own series, unless there is no room for that.
    pub(super) fn place(&mut self, subject: &Subject, key: Key) -> (Subject, Key) {
        let overflow = || {
            let name = Name::new_static(OVERFLOW);
            Subject { namespace: name.clone(), workload_kind: name.clone(), workload: name, ..Subject::default() }
        };
        let fits = |subject: &Subject, has_room: bool| {
            let series = self.groups.get(subject).map_or(&[][..], |group| &group.series);
            series.iter().any(|series| series.key == key) || (has_room && series.len() < SERIES_PER_SUBJECT)
        };
        if *subject == Subject::default() || fits(subject, self.series + key.weight() <= self.max_series) {
            return (subject.clone(), key);
        }
        let key = if fits(&overflow(), true) { key } else { Key { labels: [OVERFLOW; 3], ..key } };
        self.overflowed += 1;
        (overflow(), key)
    }

    /// Adds to a counter or a histogram. With `counts`, `amount` is the sum of that many values of each bucket.
    pub(super) fn add(&mut self, subject: &Subject, key: Key, amount: f64, counts: Option<&[u64]>, now: Duration) {
        let (subject, key) = self.place(subject, key);
        let (series, amount) = (self.series_mut(subject, key, now), amount.max(0.0));
        series.value += amount;
        if let Some(counts) = counts {
            series.buckets.iter_mut().zip(counts).for_each(|(bucket, count)| *bucket = bucket.saturating_add(*count));
        } else if let Kind::Histogram(bounds) = key.metric.definition().kind {
            series.buckets[bounds.partition_point(|bound| *bound < amount)] += 1;
        }
    }

    /// Takes 1 from a gauge of pods. At 0 it goes, so that a workload keeps no series for the stages that it has left.
    pub(super) fn decrement(&mut self, subject: &Subject, key: Key) {
        let Some(Group { series, .. }) = self.groups.get_mut(subject) else { return };
        let Some(index) = series.iter().position(|series| series.key == key) else { return };
        series[index].value -= 1.0;
        if series[index].value <= 0.0 {
            series.remove(index);
            self.series -= 1;
        }
    }

    /// The series, made if need be, whether or not there is room.
    pub(super) fn series_mut(&mut self, subject: Subject, key: Key, now: Duration) -> &mut Series {
        let definition = key.metric.definition();
        let counts_against_cap = subject != Subject::default();
        let group = self.groups.entry(subject).or_default();
        group.touched = now;
        let index = group.series.iter().position(|series| series.key == key).unwrap_or_else(|| {
            // Two intervals outlast one failed scrape. A new process has to be discovered first, which takes a third.
            let is_held = definition.of_pods && definition.kind != Kind::Gauge;
            let held_until = now.max(self.scrape_interval) + 2 * self.scrape_interval;
            let buckets = if let Kind::Histogram(bounds) = definition.kind { bounds.len() + 1 } else { 0 };
            group.series.reserve_exact(1);
            group.series.push(Series {
                key,
                value: 0.0,
                buckets: vec![0; buckets].into(),
                born: now,
                held_until: if is_held { held_until } else { Duration::ZERO },
            });
            self.series += if counts_against_cap { key.weight() } else { 0 };
            group.series.len() - 1
        });
        &mut group.series[index]
    }

    /// Keeps the subject's series from expiring.
    pub(super) fn touch(&mut self, subject: &Subject, now: Duration) {
        if let Some(group) = self.groups.get_mut(subject) {
            group.touched = now;
        }
    }

    /// Drops the series of subjects that have been gone for a while.
    pub(super) fn expire(&mut self, now: Duration) {
        let expiry = EXPIRY.max(6 * self.scrape_interval);
        self.groups.retain(|subject, group| {
            let has_pods = || group.series.iter().any(|series| series.key.metric.definition().kind == Kind::Gauge);
            let stays = now.saturating_sub(group.touched) < expiry || *subject == Subject::default() || has_pods();
            if !stays {
                self.series -= group.series.iter().map(|series| series.key.weight()).sum::<usize>();
            }
            stays && !group.series.is_empty()
        });
    }

    pub(super) fn series_of(&self, metric: Metric) -> impl Iterator<Item = (&Subject, &Series)> {
        let all = self.groups.iter().flat_map(|(subject, group)| group.series.iter().map(move |one| (subject, one)));
        all.filter(move |(_, series)| series.key.metric == metric)
    }
}
