//! Two revisions, pod for pod.

use podvitals_model::Span;
use podvitals_model::rollout::{PodMeasures, Rollout};

use super::screen::{DIM, Line, Screen};

/// The medians of each. A row that neither has is left out.
pub(super) fn draw(screen: &mut Screen, rollout: &Rollout, compared: &Rollout) {
    let both = [&rollout.per_pod, &compared.per_pod];
    let row = |name: &str, value: fn(&PodMeasures) -> Option<f64>, write: fn(f64) -> String| {
        let [now, then] = both.map(value);
        let cell = |value: Option<f64>| value.map_or(Line::of(DIM, "-"), |value| Line::plain(write(value)));
        let change = now.zip(then).map(|(now, then)| {
            Line::plain(format!("{}{}", if now >= then { '+' } else { '-' }, write((now - then).abs())))
        });
        now.or(then).map(|_| [Line::plain(name), cell(now), cell(then)].into_iter().chain(change).collect::<Vec<_>>())
    };
    let seconds: fn(f64) -> String = |seconds| Span::from(seconds).to_string();
    let rows = [
        row("start", |pod| pod.start_seconds.map(Span::as_secs), seconds),
        row("stop", |pod| pod.stop_seconds.map(Span::as_secs), seconds),
        row("peak memory", |pod| pod.memory_peak_bytes.map(|bytes| bytes as f64), mebibytes),
        row("throttled", |pod| pod.throttled_share, |share| format!("{:.0}%", share * 100.0)),
        // Young pods have had less time to reach their peak.
        row("watched for", |pod| pod.watched_seconds.map(Span::as_secs), seconds).map(|mut row| {
            row.truncate(3);
            row
        }),
    ];
    let rows: Vec<_> = rows.into_iter().flatten().collect();
    if !rows.is_empty() && rollout.revision != compared.revision {
        screen.gap();
        screen.table(&["MEDIAN POD", &rollout.revision, &compared.revision, "CHANGE"], rows);
        screen.gap();
    }
}

fn mebibytes(bytes: f64) -> String {
    format!("{:.1}Mi", bytes / f64::from(1 << 20))
}
