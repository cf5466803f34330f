//! Flags that several commands share.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use podvitals_model::{Severity, Span, Time};
use serde::Serialize;
use strum::IntoEnumIterator;

use super::exit::usage;
use super::moment::{Moment, Window};
use super::screen::{self, Screen, words};
use super::target::{self, Target};

/// Where the answers come from.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Connection", about = None, long_about = None)]
pub(super) struct Connection {
    /// The API of a hub or an agent, instead of a port-forward to it
    #[arg(long, value_name = "URL", env = "PODVITALS_SERVER")]
    pub(super) server: Option<String>,
    /// A token for the audience `podvitals`, which the hub's TLS port requires
    #[arg(long, env = "PODVITALS_TOKEN", hide_env_values = true, requires = "server")]
    pub(super) token: Option<String>,
    /// The PEM file of the authority that signed the server's certificate
    #[arg(long, value_name = "FILE", env = "PODVITALS_CERTIFICATE_AUTHORITY", requires = "server")]
    pub(super) certificate_authority: Option<PathBuf>,
    /// The kubeconfig file, instead of $KUBECONFIG or ~/.kube/config
    #[arg(long, value_name = "FILE")]
    pub(super) kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context
    #[arg(long, value_name = "NAME")]
    pub(super) context: Option<String>,
    /// Where podvitals is installed; by default `podvitals`, or else the one namespace that has it
    #[arg(long, value_name = "NAME", env = "PODVITALS_NAMESPACE")]
    pub(super) podvitals_namespace: Option<String>,
}

/// Which pods are meant.
#[derive(Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct Selection {
    /// A pod's name, `uid/UID`, `node/NAME`, `svc/NAME`, or a workload as `KIND/NAME`, such as `deploy/web`
    pub(super) target: Option<Target>,
    /// The namespace; by default that of the kubeconfig's context
    #[arg(short, long, value_name = "NAME", value_parser = namespace)]
    pub(super) namespace: Option<String>,
    /// Look in every namespace
    #[arg(short = 'A', long)]
    pub(super) all_namespaces: bool,
    /// Only pods with these labels, such as `app=web,tier!=cache`
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    pub(super) selector: Option<String>,
    /// Leave out what ended before this time: `10m` or `2d` ago, `14:05`, `'2026-12-28 15:00'` or an RFC 3339 time
    #[arg(long, value_name = "WHEN")]
    pub(super) since: Option<Moment>,
    /// Answer as of this time, written as for `--since`
    #[arg(long, value_name = "WHEN")]
    pub(super) until: Option<Moment>,
}

impl Selection {
    /// The one that was asked for. As for kubectl, `-n ""` asks for none.
    pub(super) fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|namespace| !namespace.is_empty())
    }

    pub(super) fn window(&self) -> Window {
        Window { since: self.since, until: self.until }
    }

    /// For a command that follows what happens.
    pub(super) fn refuse_until(&self, command: &str) -> Result<()> {
        self.until.map_or(Ok(()), |_| Err(usage(format!("{command} follows the present, so it takes no --until"))))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Output {
    #[default]
    Text,
    Wide,
    Json,
    Yaml,
    #[value(alias = "md")]
    Markdown,
}

impl Output {
    /// Prints the value itself, or what `draw` makes of it.
    pub(super) fn print(self, value: &impl Serialize, draw: impl FnOnce(&mut Screen)) -> Result<()> {
        match self {
            Self::Json => screen::print_json(value),
            Self::Yaml => screen::print_yaml(value),
            Self::Text | Self::Wide | Self::Markdown => {
                let mut screen = if self == Self::Markdown { Screen::markdown() } else { Screen::new() };
                draw(&mut screen);
                screen.show()
            }
        }
    }

    /// Ends an answer for a ticket with the time that its `5m ago` are counted from.
    pub(super) fn print_time(self, now: Time) -> Result<()> {
        if self == Self::Markdown { screen::print(&format!("\n_As of {}._\n", words::date(now))) } else { Ok(()) }
    }

    pub(super) fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Wide | Self::Markdown)
    }

    /// How many of something to show, where `usual` fit one screen.
    pub(super) fn most(self, usual: usize) -> usize {
        if self == Self::Wide { usize::MAX } else { usual }
    }
}

// The formats of a command that can also print a patch.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Wide,
    Json,
    Yaml,
    #[value(alias = "md")]
    Markdown,
    Patch,
}

impl Format {
    /// How to print anything but the patch.
    pub(super) fn output(self) -> Output {
        match self {
            Self::Text | Self::Patch => Output::Text,
            Self::Wide => Output::Wide,
            Self::Json => Output::Json,
            Self::Yaml => Output::Yaml,
            Self::Markdown => Output::Markdown,
        }
    }
}

/// It becomes part of paths on the API server.
fn namespace(text: &str) -> Result<String, &'static str> {
    (text.is_empty() || target::is_word(text)).then(|| text.to_owned()).ok_or("expected a namespace's name")
}

pub(super) fn duration(text: &str) -> Result<Span, &'static str> {
    podvitals_model::units::duration(text).map(Span::from)
}

pub(super) fn severity() -> impl TypedValueParser<Value = Severity> {
    PossibleValuesParser::new(Severity::iter().map(<&str>::from)).try_map(|word| word.parse::<Severity>())
}
