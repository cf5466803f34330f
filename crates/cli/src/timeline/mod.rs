//! `timeline`: what happened to a pod or a workload, and when.

mod pod;
mod workload;

use anyhow::Result;
use podvitals_analysis::workload::{report, timeline};

use super::exit::{Exit, usage};
use super::lookup::{Lookup, Subject};
use super::options::{Output, Selection};
use super::recency;
use super::screen::{self, words};
use super::source::Source;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) selection: Selection,
    /// `wide` shows every attempt, pod and event
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Output,
}

pub(super) async fn run(source: &Source, args: &Args) -> Result<Exit> {
    let lookup = Lookup { source, selection: &args.selection };
    let pod = match lookup.subject().await? {
        Subject::Pod { pod, earlier } => {
            if let Some(previous) = earlier.first() {
                screen::note(format!("this is the latest pod of that name; the one before is uid/{}", previous.uid));
            }
            *pod
        }
        many @ Subject::Workload { .. } => return of_workload(&lookup, &many, args.output).await,
        Subject::Group if args.selection.target.is_none() && args.selection.selector.is_none() => {
            return Err(usage("name a pod or a workload"));
        }
        many => {
            let pods = lookup.pods(&many).await?;
            let named = pods.into_iter().filter(|summary| !summary.pod.name.is_empty());
            let pod = named.min_by_key(recency::order_of_pods).ok_or_else(|| lookup.no_pods())?.pod;
            screen::note(format!("showing {}, the newest of its pods with the worst findings", pod.name));
            pod
        }
    };
    let timeline = lookup.timeline(&pod).await?;
    args.output.print(&timeline, |screen| pod::draw(screen, &timeline, lookup.since(), args.output))?;
    args.output.print_time(timeline.as_of)?;
    Ok(Exit::Answered)
}

async fn of_workload(lookup: &Lookup<'_>, subject: &Subject, output: Output) -> Result<Exit> {
    let pods = lookup.pods_to_read(subject).await?;
    if pods.is_cut {
        screen::note(format!("{}, so its ready count is not known", words::cut_short(pods.items.len())));
    }
    // A cause can rest on last words, though a timeline holds none.
    let (histories, as_of) = lookup.source.histories(&pods.items, true).await?;
    let timeline = timeline(report(&histories, as_of).with_partial(pods.is_cut), &histories, lookup.since());
    output.print(&timeline, |screen| workload::draw(screen, &timeline, output))?;
    output.print_time(as_of)?;
    Ok(Exit::Answered)
}
