//! `replay`: the same answers from a recording, with no cluster and no root.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use podvitals_model::recording::{self, Recording};

use super::exit::{Exit, usage};
use super::input::{self, MIB};
use super::options::{Format, Selection};
use super::screen::{self, words};
use super::source::Source;
use super::{advise, export, list, report, rollout, timeline, ui, why};

#[derive(clap::Args)]
#[command(subcommand_value_name = "QUESTION", subcommand_help_heading = "Questions", disable_help_subcommand = true)]
pub struct Args {
    /// A recording from `export`, or `-` for standard input
    file: PathBuf,
    /// The format of `why`, which is asked when no question is
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
    /// Serve the web page on the recording
    #[arg(long)]
    ui: bool,
    #[command(flatten)]
    serving: ui::Serving,
    #[command(subcommand)]
    question: Option<Question>,
}

#[derive(clap::Subcommand)]
enum Question {
    /// As `why`
    Why(why::Args),
    /// As `timeline`
    Timeline(timeline::Args),
    /// As `list`
    List(list::Args),
    /// As `report`
    Report(report::Args),
    /// As `advise`
    Advise(advise::Args),
    /// As `rollout`
    Rollout(rollout::Args),
    /// As `export`, to cut a recording down
    Export(export::Args),
}

impl Question {
    fn selection(&self) -> &Selection {
        match self {
            Self::Why(args) => &args.selection,
            Self::Timeline(args) => &args.selection,
            Self::List(args) => &args.selection,
            Self::Report(args) => &args.selection,
            Self::Advise(args) => &args.selection,
            Self::Rollout(args) => &args.selection,
            Self::Export(args) => &args.selection,
        }
    }
}

pub(super) async fn run(args: &Args) -> Result<Exit> {
    let window = args.question.as_ref().map(|question| question.selection().window()).unwrap_or_default();
    let source = Source::recorded(&read(&args.file)?)?.until_end_of(window)?;
    match &args.question {
        None if args.ui => ui::run(source, &Selection::default(), &args.serving).await,
        Some(_) if args.ui => Err(usage("--ui takes no question")),
        Some(_) if args.output != Format::Text => Err(usage("-o goes after the question")),
        None => {
            why::run(&source, &why::Args { selection: Selection::default(), format: args.output, tail: why::TAIL })
                .await
        }
        Some(Question::Why(args)) => why::run(&source, args).await,
        Some(Question::Timeline(args)) => timeline::run(&source, args).await,
        Some(Question::List(args)) => list::run(&source, args).await,
        Some(Question::Report(args)) => report::run(&source, args).await,
        Some(Question::Advise(args)) if !args.filename.is_empty() => Err(usage("-f takes no recording")),
        Some(Question::Advise(args)) => advise::run(&source, args).await,
        Some(Question::Rollout(args)) => rollout::run(&source, args).await,
        Some(Question::Export(args)) => export::run(&source, args).await,
    }
}

fn read(path: &Path) -> Result<Recording> {
    let name = input::name(path);
    let text = input::read(path, 256 * MIB)?;
    ensure!(!text.trim().is_empty(), "{name} is empty");
    let recording = recording::read(&text).with_context(|| format!("cannot replay {name}"))?;
    if recording.missing > 0 {
        let missing = words::count(recording.missing, "observation");
        screen::print_to_stderr(
            "warning",
            &format!("{name} is cut off and lacks {missing}: this is what the rest shows"),
        );
    }
    if recording.unknown > 0 {
        let unknown = words::count(recording.unknown, "observation");
        screen::print_to_stderr("warning", &format!("{name} has {unknown} from a newer podvitals, left out here"));
    }
    ensure!(!recording.pods.is_empty(), "{name} holds no pod");
    Ok(recording)
}
