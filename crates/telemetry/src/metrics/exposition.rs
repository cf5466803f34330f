//! The registry as Prometheus' text format.

use std::time::Duration;

use prometheus::TextEncoder;
use prometheus::proto::{self, MetricFamily, MetricType};

use super::catalog::{Definition, Kind, Metric};
use super::registry::{Registry, Series, Subject};

/// One metric at a time, so that only that one is ever held twice.
pub(super) fn encode(registry: &Registry, now: Duration, last_scrape: Option<Duration>) -> String {
    let mut text = String::new();
    for metric in Metric::ALL {
        let definition = metric.definition();
        let mut family = MetricFamily::default();
        family.set_name(definition.name.into());
        family.set_help(definition.help.into());
        family.set_field_type(match definition.kind {
            Kind::Counter => MetricType::COUNTER,
            Kind::Gauge => MetricType::GAUGE,
            Kind::Histogram(_) => MetricType::HISTOGRAM,
        });
        let samples = registry.series_of(*metric);
        let samples = samples.map(|(who, what)| sample(&definition, who, what, what.is_shown(now, last_scrape)));
        family.set_metric(samples.collect());
        // The one error is a metric with no series yet, which is rightly left out.
        TextEncoder::new().encode_utf8(&[family], &mut text).ok();
    }
    text
}

fn sample(definition: &Definition, subject: &Subject, series: &Series, is_shown: bool) -> proto::Metric {
    let Subject { namespace, workload_kind, workload, pod, container } = subject;
    let names = ["namespace", "workload_kind", "workload", "pod", "container"].iter().chain(definition.labels);
    let values = [namespace, workload_kind, workload, pod, container].map(|value| value.as_str());
    let labels = names.zip(values.into_iter().chain(series.key.labels)).filter(|(_, value)| !value.is_empty());
    let mut sample = proto::Metric::from_label(labels.map(|(name, value)| label(name, value)).collect());

    let value = if is_shown { series.value } else { 0.0 };
    match definition.kind {
        Kind::Counter => {
            let mut counter = proto::Counter::default();
            counter.set_value(value);
            sample.set_counter(counter);
        }
        Kind::Gauge => {
            let mut gauge = proto::Gauge::default();
            gauge.set_value(value);
            sample.set_gauge(gauge);
        }
        Kind::Histogram(bounds) => {
            sample.set_histogram(histogram(bounds, if is_shown { &series.buckets } else { &[] }, value));
        }
    }
    sample
}

fn histogram(bounds: &[f64], counts: &[u64], sum: f64) -> proto::Histogram {
    let up_to = |buckets: usize| counts.iter().take(buckets).copied().fold(0, u64::saturating_add);
    let bucket = |(index, bound): (usize, &f64)| {
        let mut bucket = proto::Bucket::default();
        bucket.set_upper_bound(*bound);
        bucket.set_cumulative_count(up_to(index + 1));
        bucket
    };
    let mut histogram = proto::Histogram::default();
    histogram.set_bucket(bounds.iter().enumerate().map(bucket).collect());
    histogram.set_sample_count(up_to(counts.len()));
    histogram.set_sample_sum(sum);
    histogram
}

fn label(name: &str, value: &str) -> proto::LabelPair {
    let mut pair = proto::LabelPair::default();
    pair.set_name(name.into());
    pair.set_value(value.into());
    pair
}
