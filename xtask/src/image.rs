//! `cargo xtask image`: the static binary as a container image.

use anyhow::Result;
use podvitals_lab::guest::Architecture::{Amd64, Arm64};
use podvitals_lab::shell::command;
use podvitals_lab::{image, registry};

use crate::build;
use crate::platform::{Os, Platform};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Build for these alone
    #[arg(long, value_delimiter = ',', value_parser = ["amd64", "arm64"], default_value = "amd64,arm64")]
    arch: Vec<String>,
    /// Also publish it as REGISTRY/NAME:TAG, and print that with its digest
    #[arg(long, value_name = "REF")]
    push: Option<String>,
    /// Accept a registry that speaks plain HTTP or has an unknown certificate
    #[arg(long, requires = "push")]
    insecure: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let wanted = [Amd64, Arm64].into_iter().filter(|it| args.arch.iter().any(|name| name == it.name()));
    let binaries = wanted.map(|it| Ok((it, build::binary_for(Platform(Os::Linux, it))?)));
    let archive = image::archive_of(&binaries.collect::<Result<Vec<_>>>()?)?;
    match &args.push {
        Some(reference) => println!("{}", registry::push(command("skopeo"), &archive, reference, args.insecure)?),
        None => println!("{}", archive.display()),
    }
    Ok(())
}
