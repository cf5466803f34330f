//! Interpreters and loaders that are not there. `execve` then says only that the program itself is not.

use aya_ebpf::EbpfContext;
use aya_ebpf::macros::fexit;
use aya_ebpf::programs::FExitContext;
use podvitals_abi::{Call, Lane};

use crate::kernel::{raw_argument, read_string};
use crate::recorder::{Author, Draft};

/// A pointer this close to the top is an error's number.
const MAX_ERRNO: u64 = 4095;

#[fexit]
fn open_exec(context: FExitContext) {
    on_open(&context);
}

fn on_open(context: &FExitContext) -> Option<()> {
    let errno =
        Some(raw_argument(context.as_ptr(), 1).wrapping_neg()).filter(|errno| (1..=MAX_ERRNO).contains(errno))?;
    let draft = Draft::of(Author::Interpreter)?;
    let container = draft.identify(false)?;
    draft.begin(Call::Interpreter, errno as u16);
    read_string(raw_argument(context.as_ptr(), 0) as *const u8, draft.text());
    draft.hash();
    draft.record(Lane::Denied, container);
    Some(())
}
