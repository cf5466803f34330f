//! `cargo xtask image`: the static binary as a container image.

use anyhow::Result;
use podvitals_lab::shell::command;
use podvitals_lab::{image, registry};

use crate::build;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also publish it as REGISTRY/NAME:TAG, and print that with its digest
    #[arg(long, value_name = "REF")]
    push: Option<String>,
    /// Accept a registry that speaks plain HTTP or has an unknown certificate
    #[arg(long, requires = "push")]
    insecure: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let archive = image::archive(&build::binary()?)?;
    match &args.push {
        Some(reference) => println!("{}", registry::push(command("skopeo"), &archive, reference, args.insecure)?),
        None => println!("{}", archive.display()),
    }
    Ok(())
}
