//! `export`: a recording for a bug report. It holds what podvitals keeps, which has no environment, arguments or logs.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use podvitals_model::{PodHistory, recording};

use super::exit::Exit;
use super::lookup::Lookup;
use super::options::Selection;
use super::screen::{self, words};
use super::source::Source;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) selection: Selection,
    /// Write it to this file, in place of standard output
    #[arg(short, long)]
    file: Option<PathBuf>,
}

pub(super) async fn run(source: &Source, args: &Args) -> Result<Exit> {
    let lookup = Lookup { source, selection: &args.selection };
    let pods = lookup.pods_to_read(&lookup.subject().await?).await?;
    if pods.is_cut {
        screen::note(words::cut_short(pods.items.len()));
    }
    let (histories, as_of) = source.histories(&pods.items).await?;
    let histories: Vec<_> = histories.iter().map(redacted).collect();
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
fn redacted(history: &PodHistory) -> PodHistory {
    let mut bare = PodHistory::new(history.uid().clone());
    bare.extend(history.observations().iter().cloned().map(|mut observation| {
        observation.fact.redact();
        observation
    }));
    bare
}
