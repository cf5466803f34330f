//! `watch`: what is wrong now, then each new finding as it comes.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use podvitals_model::timeline::{Finding, Pod, PodSummary};
use podvitals_model::{Code, PodUid, Severity, Span, Time};
use serde::Serialize;

use super::exit::{Exit, describe};
use super::list;
use super::lookup::Lookup;
use super::options::{self, Connection, Output, Selection};
use super::screen::{self, DIM, GREEN, Line, Screen, words};
use super::source::{Filter, Source};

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
type Shown = BTreeMap<(PodUid, Code), (Pod, Finding)>;

pub(super) async fn run(connection: &Connection, args: &Args) -> Result<Exit> {
    let mut source = Source::connect(connection, &args.selection).await?;
    let lookup = Lookup { source: &source, selection: &args.selection };
    let filter = Filter { severity: Some(args.severity), ..lookup.filter(&lookup.subject().await?) };
    let since = source.now() - args.selection.since.unwrap_or(BACKLOG);
    let mut pods = Ok(source.list(&filter, list::MOST_PODS).await?);
    screen::note(format!("watching pods {}; Ctrl-C ends it", lookup.place()));
    let (mut shown, mut is_lost) = (Shown::new(), false);
    loop {
        match pods {
            Ok(pods) => {
                if std::mem::take(&mut is_lost) {
                    screen::note("back");
                }
                shown = show_changes(shown, pods, since, source.now(), args)?;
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
        pods = source.list(&filter, list::MOST_PODS).await;
    }
}

fn show_changes(mut before: Shown, pods: Vec<PodSummary>, since: Time, now: Time, args: &Args) -> Result<Shown> {
    let mut current = Shown::new();
    for summary in pods {
        let matters =
            |finding: &Finding| finding.severity >= args.severity && (finding.active || finding.time >= since);
        for finding in summary.findings.into_iter().filter(matters) {
            current.insert((summary.pod.uid.clone(), finding.code), (summary.pod.clone(), finding));
        }
    }
    let is_news = |key, finding: &Finding| {
        before.get(key).is_none_or(|(_, known)| known.id != finding.id || known.severity < finding.severity)
    };
    let mut news: Vec<_> =
        current.iter().filter(|(key, (_, finding))| is_news(*key, finding)).map(|(_, news)| news).collect();
    news.sort_by_key(|(_, finding)| finding.time);
    for (pod, finding) in news {
        show(&Change { change: "found", pod, finding }, finding.time, args.output)?;
    }
    before.retain(|key, (_, known)| known.active && current.get(key).is_none_or(|(_, finding)| !finding.active));
    for (pod, finding) in before.values() {
        show(&Change { change: "cleared", pod, finding }, now, args.output)?;
    }
    Ok(current)
}

fn show(change: &Change, time: Time, output: Output) -> Result<()> {
    let Change { pod, finding, .. } = change;
    match output {
        Output::Json => return screen::print(&screen::safe_json(&(serde_json::to_string(change)? + "\n"))),
        Output::Yaml => return screen::print("---\n").and_then(|()| screen::print_yaml(change)),
        Output::Text | Output::Wide => {}
    }
    let name = if pod.name.is_empty() { words::workload(&pod.workload) } else { pod.name.to_string() };
    let (clock, name) = (Line::of(DIM, words::clock(time) + " "), Line::plain(format!("{}/{name}: ", pod.namespace)));
    let mut screen = Screen::new();
    if change.change == "cleared" {
        screen.hanging(clock.add(GREEN.bold(), "✓ "), name.text(format!("{} is over", finding.code)));
    } else {
        screen.hanging(clock.join(words::mark(finding.severity)), name.join(words::verdict(finding)));
        if output == Output::Wide {
            screen.hanging(Line::default().pad(12).add(GREEN, "Fix: "), Line::plain(&finding.fix));
        }
    }
    screen.show()
}
