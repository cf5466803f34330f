//! Programs that start.

mod arguments;
mod sessions;

use arguments::Arguments;
use podvitals_abi as abi;
use podvitals_model::observation::{Exec, Role};
use podvitals_model::{Fact, Name};
pub(super) use sessions::{Moment, Sessions};

use super::collect::{Milestone, Seen};
use crate::context::Context;
use crate::record::{self, read, until_nul};

pub(super) fn on_record(bytes: &[u8], sessions: &mut Sessions, context: &Context) -> Option<Seen> {
    let (record, whole) = (read::<abi::Exec>(bytes)?, read::<abi::ExecWithArguments>(bytes));
    let (process, arguments) = (record::process(&record.process, &context.clock)?, whole.as_ref().map(Arguments::of));
    let digest = arguments.as_ref().filter(|_| process.role == Role::ExecSession);
    let digest = digest.map(|arguments| arguments.digest(&context.config.command_key));
    if let Some(digest) = digest
        && !sessions.begin(Moment::of(record.header, process.pid, record.quota, &context.clock), digest)
    {
        return None;
    }
    let is_init = process.role == Role::Init;
    let exec = Exec {
        process,
        program: file_name(&record.path),
        loaded: loaded(&record),
        digest,
        arguments: arguments.filter(|_| context.config.capture_args).map(|arguments| arguments.text()),
        score_adjust: is_init.then_some(record.score_adjust as i16),
    };
    let milestone = is_init.then_some(Milestone::Started);
    Some(Seen { time: record.header.time, fact: Fact::Exec(exec.into()), milestone })
}

/// The name of the file that the kernel loaded, unless its path was cut short.
fn loaded(record: &abi::Exec) -> Option<Name> {
    match until_nul(&record.interpreter).len() {
        0 => Some(file_name(&record.path)),
        length => (length + 1 < record.interpreter.len()).then(|| file_name(&record.interpreter)),
    }
}

fn file_name(path: &[u8]) -> Name {
    record::text(path).rsplit('/').next().unwrap_or_default().into()
}
