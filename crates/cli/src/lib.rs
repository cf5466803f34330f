//! The commands for the person on call. Each has a module; the rest are what they share.

mod advise;
mod changes;
mod comparison;
mod completions;
mod doctor;
mod exit;
mod export;
mod gate;
mod input;
mod invocation;
mod list;
mod lookup;
mod manifest;
mod mcp;
mod moment;
mod options;
mod recency;
mod replay;
mod report;
mod rollout;
mod screen;
mod service;
mod source;
mod suggestions;
mod target;
mod timeline;
mod ui;
mod verdict;
mod watch;
mod why;

use std::process::ExitCode;

use anyhow::Result;
pub use doctor::{Args as DoctorArgs, Check, NodeChecker, Outcome, check_this_node};
pub use exit::Exit;
pub use invocation::parse;
use moment::Moment;
use options::{Connection, Selection};
use podvitals_model::Time;
use source::Source;

/// A command, as it was typed.
#[derive(clap::Subcommand)]
#[command(about = None, long_about = None)]
pub enum Command {
    /// Say why a pod died or what it waits for. For a workload or a node, group its pods by cause
    Why(Live<why::Args>),
    /// Draw a pod's life as a waterfall, or a workload's pods with its changes and ready count
    Timeline(Live<timeline::Args>),
    /// List the pods that are in trouble, or were in the last hour
    List(Live<list::Args>),
    /// Show what is wrong now, then each new finding as it comes
    Watch(Live<watch::Args>),
    /// Rank workloads by downtime, crashes and slow starts and stops, each with its cause and fix
    Report(Live<report::Args>),
    /// Recommend resources, probes and grace periods from measurements, or check manifests offline
    Advise(Live<advise::Args>),
    /// Show what a rollout changed, where its time went and what blocks it, or gate a pipeline on it
    Rollout(Live<rollout::Args>),
    /// Open the web page
    Ui(Live<ui::Args>),
    /// Serve the Model Context Protocol (MCP) to an AI assistant, on standard input and output
    Mcp(Live<mcp::Args>),
    /// Check that podvitals can do its job on a cluster or a node
    Doctor(Live<doctor::Args>),
    /// Write a recording of some pods, with no secrets, for a bug report
    Export(Live<export::Args>),
    /// Answer from a recording, with no cluster
    Replay(replay::Args),
    /// Print the completion script for a shell
    Completions(completions::Args),
    /// Print the plain manifest, for `kubectl apply -f -`
    Manifest(manifest::Args),
}

/// A command that asks a cluster.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Live<Question: clap::Args> {
    #[command(flatten)]
    question: Question,
    #[command(flatten)]
    connection: Connection,
}

impl<Question: clap::Args> Live<Question> {
    async fn source(&self, selection: &Selection) -> Result<Source> {
        Source::connect(&self.connection, selection).await?.until_end_of(selection.window())
    }

    /// For a question about a workload, whose other pods are on other nodes than the one that is named. Without
    /// `--since` it looks at all history.
    async fn whole_source(&self, selection: &Selection) -> Result<Source> {
        let since = selection.since.or(Some(Moment::Exact(Time::default())));
        self.source(&Selection { since, until: selection.until, ..Selection::default() }).await
    }
}

/// What the commands need of the binary that they are in.
#[derive(Clone, Copy)]
pub struct Binary {
    /// Its whole command line, for completions.
    pub command_line: fn() -> clap::Command,
    /// Only one that links the eBPF loader can check the machine that it runs on.
    pub check_node: Option<NodeChecker>,
}

/// Runs a command.
pub fn run(command: &Command, binary: Binary) -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    exit::conclude(runtime.map_err(anyhow::Error::from).and_then(|runtime| runtime.block_on(dispatch(command, binary))))
}

async fn dispatch(command: &Command, binary: Binary) -> Result<Exit> {
    match command {
        Command::Why(live) => why::run(&live.source(&live.question.selection).await?, &live.question).await,
        Command::Timeline(live) => timeline::run(&live.source(&live.question.selection).await?, &live.question).await,
        Command::List(live) => list::run(&live.source(&live.question.selection).await?, &live.question).await,
        Command::Watch(live) => watch::run(&live.connection, &live.question).await,
        Command::Report(live) => report::run(&live.whole_source(&live.question.selection).await?, &live.question).await,
        Command::Advise(live) if !live.question.filename.is_empty() => advise::run_offline(&live.question),
        Command::Advise(live) => advise::run(&live.whole_source(&live.question.selection).await?, &live.question).await,
        Command::Rollout(Live { question, connection }) if question.gate.is_on() => {
            gate::run(connection, &question.selection, &question.gate, question.output).await
        }
        Command::Rollout(live) => {
            rollout::run(&live.whole_source(&live.question.selection).await?, &live.question).await
        }
        Command::Doctor(live) => doctor::run(&live.connection, &live.question, binary.check_node).await,
        Command::Ui(live) => {
            let ui::Args { selection, serving } = &live.question;
            selection.refuse_until("ui")?;
            ui::run(live.source(selection).await?, selection, serving).await
        }
        Command::Export(live) => export::run(&live.source(&live.question.selection).await?, &live.question).await,
        Command::Mcp(live) => mcp::run(&live.connection).await,
        Command::Replay(args) => replay::run(args).await,
        Command::Completions(args) => completions::run(args, (binary.command_line)()),
        Command::Manifest(args) => manifest::run(args),
    }
}
