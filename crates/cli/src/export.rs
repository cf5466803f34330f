//! `export`: a recording for a bug report. It has no environment or arguments, and last words only if asked.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use podvitals_model::{Observation, PodHistory, recording};

use super::exit::Exit;
use super::lookup::Lookup;
use super::options::Selection;
use super::screen::{self, words};
use super::source::Source;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) selection: Selection,
    /// Write it to this file, instead of standard output
    #[arg(short, long)]
    file: Option<PathBuf>,
    /// Include the last log lines of failed containers, which are masked but may still hold secrets
    #[arg(long)]
    last_words: bool,
}

pub(super) async fn run(source: &Source, args: &Args) -> Result<Exit> {
    let lookup = Lookup { source, selection: &args.selection };
    let pods = lookup.pods_to_read(&lookup.subject().await?).await?;
    if pods.is_cut {
        screen::note(words::cut_short(pods.items.len()));
    }
    let (histories, as_of) = source.histories(&pods.items, args.last_words).await?;
    let histories: Vec<_> = histories.iter().map(|history| redacted(history, args.last_words)).collect();
    if args.last_words && !histories.iter().flat_map(PodHistory::observations).any(|seen| seen.fact.is_log()) {
        screen::note("it has no last words: none are kept of these pods, or you may not get pods/log");
    }
    let text = screen::safe_json(&recording::write(as_of, &histories)?);
    match args.file.as_ref().filter(|path| *path != "-") {
        Some(path) => {
            fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
            screen::note(format!("wrote {} to {}", words::count(histories.len(), "pod"), path.display()));
        }
        None => screen::print(&text)?,
    }
    Ok(Exit::Answered)
}

/// Without what is for its own cluster's eyes, such as the arguments that `--capture-args` keeps.
fn redacted(history: &PodHistory, last_words: bool) -> PodHistory {
    let mut bare = PodHistory::new(history.uid().clone());
    bare.extend(
        history.observations().iter().cloned().filter_map(|observation| {
            Some(Observation { fact: observation.fact.redacted(last_words)?, ..observation })
        }),
    );
    bare
}
