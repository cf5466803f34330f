//! The name by which kubectl finds its plugin. It hands over to the `podvitals` beside it, so that is linked only once.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let beside = env::current_exe().and_then(|path| path.canonicalize()).map(|path| path.with_file_name("podvitals"));
    let program = beside.ok().filter(|path| path.exists()).unwrap_or_else(|| "podvitals".into());
    let error = Command::new(program).arg0("kubectl-vitals").args(env::args_os().skip(1)).exec();
    eprintln!("error: cannot run podvitals, which must be beside kubectl-vitals or on PATH: {error}");
    ExitCode::FAILURE
}
