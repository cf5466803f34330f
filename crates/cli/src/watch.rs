//! `watch`: what is wrong now and what is just over, then each new finding as it comes.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use futures::TryFutureExt;
use podvitals_model::timeline::{Finding, Pod, PodSummary};
use podvitals_model::{Code, Name, PodUid, Severity, Span, Time};
use serde::Serialize;

use super::exit::{Exit, describe, usage};
use super::lookup::Lookup;
use super::options::{self, Connection, Output, Selection};
use super::recency;
use super::screen::{self, DIM, GREEN, Line, Screen, words};
use super::source::{Filter, MOST_PODS, Source};

/// How far back the first answer goes, without `--since`.
const BACKLOG: Span = Span::secs(300);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The least severity to show
    #[arg(long, value_parser = options::severity(), default_value = "warning")]
    severity: Severity,
    /// How often to ask
    #[arg(long, value_name = "DURATION", value_parser = options::duration, default_value = "2s")]
    interval: Span,
    /// `wide` adds the fix, and `json` is one object a line
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Output,
}

/// One line of the stream.
#[derive(Serialize)]
struct Change<'a> {
    /// `found`, or `cleared` for an active finding that no longer is.
    change: &'static str,
    pod: &'a Pod,
    finding: &'a Finding,
}

/// What has been shown of the pods in the latest answer.
type Shown = BTreeMap<(PodUid, Code, Option<Name>), (Pod, Finding)>;

pub(super) async fn run(connection: &Connection, args: &Args) -> Result<Exit> {
    args.selection.refuse_until("watch")?;
    if args.output == Output::Markdown {
        return Err(usage("watch prints no Markdown: `list -o markdown` does"));
    }
    let mut source = Source::connect(connection, &args.selection).await?;
    let lookup = Lookup { source: &source, selection: &args.selection };
    let since = lookup.since().unwrap_or(source.now() - BACKLOG);
    let filter = Filter { severity: Some(args.severity), ..lookup.filter(&lookup.subject().await?) };
    let mut pods = Ok(source.list(&filter, MOST_PODS).await?);
    screen::note(format!("watching pods {}; Ctrl-C ends it", lookup.place()));
    let (mut shown, mut is_lost) = (None, false);
    loop {
        match pods {
            Ok(pods) => {
                if std::mem::take(&mut is_lost) {
                    screen::note("back");
                }
                let latest = latest(pods, since, args.severity);
                for change in changes(shown.as_ref(), &latest) {
                    show(&change, source.now(), args.output)?;
                }
                shown = Some(latest);
            }
            Err(error) => {
                if !std::mem::replace(&mut is_lost, true) {
                    screen::note(format!("{}; trying again", describe(&error)));
                }
                // The hub may have come back as another pod.
                source = Source::connect(connection, &args.selection).await.unwrap_or(source);
            }
        }
        tokio::time::sleep(Duration::from_secs_f64(args.interval.as_secs().max(0.1))).await;
        source.rediscover(&args.selection).await;
        pods = source.behind().and_then(|_| source.list(&filter, MOST_PODS)).await;
    }
}

/// The latest finding of each pod, code and container that is severe enough and lasted until `since`.
fn latest(pods: Vec<PodSummary>, since: Time, least: Severity) -> Shown {
    let mut latest = Shown::new();
    for PodSummary { pod, mut findings, .. } in pods {
        findings.retain(|finding| finding.severity >= least && recency::lasted(finding, Some(since)));
        findings.sort_by_key(|finding| (finding.lasted_until(), finding.severity));
        for finding in findings {
            latest.insert((pod.uid.clone(), finding.code, finding.container.clone()), (pod.clone(), finding));
        }
    }
    latest
}

/// What to print, given what was shown before. The first answer begins with what is active.
fn changes<'a>(before: Option<&'a Shown>, latest: &'a Shown) -> Vec<Change<'a>> {
    let change = |change| move |(_, (pod, finding)): (_, &'a (Pod, Finding))| Change { change, pod, finding };
    let found = latest.iter().filter(|(key, (_, finding))| {
        let known = before.and_then(|before| before.get(key));
        let has_new_cause = |known: &Finding| finding.cause.is_some() && known.cause_code() != finding.cause_code();
        known.is_none_or(|(_, known)| {
            known.id != finding.id || known.severity < finding.severity || has_new_cause(known)
        })
    });
    let mut changes: Vec<_> = found.map(change("found")).collect();
    changes.sort_by_key(|Change { finding, .. }| (before.is_none() && !finding.active, finding.time));
    let cleared = before
        .into_iter()
        .flatten()
        .filter(|(key, (_, known))| known.active && latest.get(key).is_none_or(|(_, finding)| !finding.active));
    changes.extend(cleared.map(change("cleared")));
    changes
}

fn show(change: &Change, now: Time, output: Output) -> Result<()> {
    let Change { pod, finding, .. } = change;
    match output {
        Output::Json => return screen::print(&screen::safe_json(&(serde_json::to_string(change)? + "\n"))),
        Output::Yaml => return screen::print("---\n").and_then(|()| screen::print_yaml(change)),
        Output::Text | Output::Wide | Output::Markdown => {}
    }
    let name = if pod.name.is_empty() { words::workload(&pod.workload) } else { pod.name.to_string() };
    let time = if change.change == "cleared" { now } else { finding.time };
    let clock = words::dated_clock(time, time, now);
    let (clock, name) = (Line::of(DIM, clock + " "), Line::plain(format!("{}/{name}: ", pod.namespace)));
    let mut screen = Screen::new();
    if change.change == "cleared" {
        screen.hanging(clock.add(GREEN.bold(), "✓ "), name.text(format!("{} is over", finding.code)));
    } else {
        let over = if finding.active { String::new() } else { format!("   over {}", words::when(finding, now)) };
        screen.hanging(clock.join(words::mark(finding.severity)), name.join(words::verdict(finding)).add(DIM, over));
        if output == Output::Wide {
            screen.hanging(Line::default().pad(12).add(GREEN, "Fix: "), Line::plain(&finding.fix));
        }
    }
    screen.show()
}

#[cfg(test)]
mod tests {
    use podvitals_analysis::Analyze;
    use podvitals_model::recording;

    use super::*;

    #[test]
    fn it_begins_with_what_is_active_and_then_tells_each_change_once() {
        let pod = recording::read(include_str!("../../../tests/old-pods/old-deaths-hide-unready.jsonl")).unwrap();
        let summary = pod.pods[0].timeline(pod.as_of).summary();
        let seen = |summary: &PodSummary, days: i64| {
            latest(vec![summary.clone()], pod.as_of - Span::secs(days * 86_400), Severity::Warning)
        };
        let told = |before, latest: &Shown| -> Vec<_> {
            changes(before, latest).iter().map(|change| format!("{} {}", change.change, change.finding.code)).collect()
        };
        let (today, month) = (seen(&summary, 1), seen(&summary, 31));
        assert_eq!(told(None, &today), ["found not_ready"]);
        assert_eq!(told(None, &month), ["found not_ready", "found oom_limit", "found exited_with_error"]);
        assert!(told(Some(&today), &today).is_empty());

        let mut recovered = summary.clone();
        (recovered.findings[0].active, recovered.findings[0].end) = (false, Some(pod.as_of));
        assert_eq!(told(Some(&today), &seen(&recovered, 1)), ["cleared not_ready"]);
    }
}
