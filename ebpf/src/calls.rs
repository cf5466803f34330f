//! System calls that fail, and the successes that make them good.
//!
//! This runs at the end of every system call on the node, so it is attached only while some container needs it.

use aya_ebpf::EbpfContext;
use aya_ebpf::helpers::bpf_get_current_pid_tgid;
use aya_ebpf::helpers::generated::bpf_probe_read_user;
use aya_ebpf::macros::btf_tracepoint;
use aya_ebpf::programs::BtfTracePointContext;
use podvitals_abi::{AT_DIRECTORY, Call, Failure, Field, IS_ADDRESS, Lane, REGISTERS_OFFSET, Role};

use crate::errno::*;
use crate::kernel::{Probed, Struct, Task, Typed, mapped, raw_argument, read_user_string, reload, setting, syscall};
use crate::path::{self, AT_FDCWD};
use crate::recorder::{Author, Draft, RECORDING};
use crate::{capability, connect};

/// `O_WRONLY`, `O_RDWR` and `O_CREAT`.
const WRITING: u64 = 0o103;
const AF_UNIX: u16 = 1;
const AF_INET: u16 = 2;
const AF_INET6: u16 = 10;

/// The calls whose success is of interest, as a set.
const SUCCESSES: u32 = 1 << Call::Open as u32
    | 1 << Call::Create as u32
    | 1 << Call::Stat as u32
    | 1 << Call::Exec as u32
    | 1 << Call::Connect as u32
    | 1 << Call::Bind as u32
    | 1 << Call::Fork as u32;

#[btf_tracepoint]
fn sys_exit(context: BtfTracePointContext) {
    let (registers, result) = (Struct::<Typed>::at(context.arg(0)), context.arg::<i64>(1));
    let known = syscall(registers.get(Field::RegistersSyscall));
    if result >= 0 {
        if SUCCESSES >> (known & !AT_DIRECTORY) & 1 != 0 {
            on_success(&context, result);
        }
    } else if result != -i64::from(AGAIN) || known == Call::Fork as u8 {
        on_failure(&context, result.wrapping_neg() as u64);
    }
}

/// A system call's registers, and what it is.
#[derive(Clone, Copy)]
struct Invocation {
    registers: Struct<Typed>,
    call: Call,
    is_at_directory: bool,
}

impl Invocation {
    fn of(context: &BtfTracePointContext) -> Option<Self> {
        let registers = Struct::<Typed>::at(context.arg(0));
        let known = syscall(registers.get(Field::RegistersSyscall));
        let is_native = u32::from(registers.get::<u8>(Field::RegistersMode) & 0x10) != setting(|it| &it.compat_mode);
        let call = Call::from_code(known & !AT_DIRECTORY).unwrap_or(Call::Other);
        is_native.then_some(Self { registers, call, is_at_directory: known & AT_DIRECTORY != 0 })
    }

    /// An argument, counted from the path on.
    fn argument(self, plain: Field, at_directory: Field) -> u64 {
        // The verifier must know each offset, so the choice comes after both loads.
        let (plain, at_directory) = (self.registers.get(plain), self.registers.get(at_directory));
        if self.is_at_directory { at_directory } else { plain }
    }

    fn flags(self) -> u64 {
        self.argument(Field::RegistersSecond, Field::RegistersThird)
    }

    fn read_path(self, draft: &mut Draft) {
        draft.length =
            read_user_string(self.argument(Field::RegistersFirst, Field::RegistersSecond), draft.text()) as u64;
        draft.hash();
    }

    /// Reads the address of a bind or a connect, and says whether it is a Unix socket's path.
    fn read_address(self, draft: &mut Draft) -> Option<bool> {
        let (source, mut words) = (self.registers.get::<u64>(Field::RegistersSecond), [0u32; 6]);
        // SAFETY: the helper checks the source, and the size is within the destination.
        let mut read = |size| unsafe { bpf_probe_read_user(words.as_mut_ptr().cast(), size, source as *const _) };
        // An IPv4 address may end where its page does.
        if read(24) != 0 {
            read(8);
        }
        let port = u16::from_be((words[0] >> 16) as u16);
        match words[0] as u16 {
            AF_INET => connect::set_address(draft, mapped(words[1]), port),
            AF_INET6 => connect::set_address(draft, [words[2], words[3], words[4], words[5]], port),
            AF_UNIX => {
                draft.length = read_user_string(source + 2, draft.text()) as u64;
                draft.hash();
                return Some(true);
            }
            _ => return None,
        }
        Some(false)
    }
}

fn is_recorded(call: Call, errno: u16) -> bool {
    match errno {
        PERM | MFILE | NFILE | NOSPC | DQUOT => true,
        ACCES | ROFS => call != Call::Other && call != Call::Write,
        // Programs remove what may not be there as a matter of course.
        NOENT | NOTDIR => !matches!(call, Call::Other | Call::Change | Call::Write | Call::Fork),
        ISDIR => matches!(call, Call::Open | Call::Create),
        NOEXEC => call == Call::Exec,
        IO => call == Call::Write,
        AGAIN => call == Call::Fork,
        ADDRINUSE | ADDRNOTAVAIL | NETUNREACH | HOSTUNREACH | CONNREFUSED => matches!(call, Call::Connect | Call::Bind),
        _ => false,
    }
}

#[inline(never)]
fn on_failure(context: &BtfTracePointContext, errno: u64) {
    record(context, errno);
}

fn record(context: &BtfTracePointContext, errno: u64) -> Option<()> {
    let errno = u16::try_from(errno).ok()?;
    Invocation::of(context).filter(|invocation| is_recorded(invocation.call, errno))?;
    let draft = Draft::of(Author::Calls)?;
    find_registers(context);
    draft.failure.errno = errno;
    let container = draft.identify(false)?;
    // Read again, so that the verifier goes through all of the above once and not once for each call.
    let invocation = Invocation::of(context)?;
    let call = invocation.call;
    // The runtime's helper tries all sorts of things before it runs the container's program.
    if draft.role() == Some(Role::Runtime) && call != Call::Exec {
        return None;
    }
    let (errno, number) = (reload(&draft.failure.errno), invocation.registers.get::<u16>(Field::RegistersSyscall));
    draft.begin(if call == Call::Open && invocation.flags() & WRITING != 0 { Call::Create } else { call }, errno);
    draft.failure.syscall = number;
    if errno == PERM || errno == ACCES {
        draft.failure.capability = capability::take_denied();
    }
    let first = invocation.registers.get::<u32>(Field::RegistersFirst);
    let is_missing = errno == NOENT || errno == NOTDIR;
    match call {
        // Which file it ran out at says nothing.
        _ if errno == MFILE => {
            (draft.failure.call, draft.failure.key) = (Call::Other as u8, MFILE.into());
            draft.failure.detail = Task::current().file_limit()?;
        }
        Call::Connect | Call::Bind => {
            // The hook on a TCP socket's state has seen its refusal.
            invocation.read_address(draft).filter(|is_path| *is_path || errno != CONNREFUSED)?;
        }
        Call::Fork | Call::Other => draft.failure.key = u64::from(number) << 16 | u64::from(errno),
        _ => {
            draft.length = 0;
            if call != Call::Write {
                invocation.read_path(draft);
            }
            if !is_missing && draft.text()[0] != b'/' {
                let is_at_descriptor = call == Call::Write || invocation.is_at_directory;
                path::add_directories(draft, if is_at_descriptor { first } else { AT_FDCWD });
            }
            if draft.text()[0] == 0 {
                draft.hash();
            }
        }
    }
    let lane = match reload(&draft.failure.errno) {
        _ if reload(&draft.failure.flags) & IS_ADDRESS != 0 => Lane::Network,
        NOENT | NOTDIR => Lane::Missing,
        _ => Lane::Denied,
    };
    draft.record(lane, container);
    Some(())
}

/// Notes where on its stack a thread's registers are, which is the same for all and which no type tells.
fn find_registers(context: &BtfTracePointContext) -> Option<()> {
    // SAFETY: the map's memory is never freed, and every writer writes the same.
    let offset = unsafe { &mut *RECORDING.get_ptr_mut(REGISTERS_OFFSET)? };
    if *offset == 0 {
        *offset = raw_argument(context.as_ptr(), 0).wrapping_sub(Task::<Probed>::current().0.get(Field::TaskStack));
    }
    Some(())
}

#[inline(never)]
fn on_success(context: &BtfTracePointContext, result: i64) {
    forgive(context, result);
}

fn forgive(context: &BtfTracePointContext, result: i64) -> Option<()> {
    if Invocation::of(context)?.call == Call::Fork {
        // A new process is work, and a new thread is not: runtimes start those to shut down.
        let ids = bpf_get_current_pid_tgid();
        Some(()).filter(|()| result == 0 && ids >> 32 == ids & 0xffff_ffff)?;
    }
    let draft = Draft::of(Author::Calls)?;
    let (container, invocation) = (draft.identify(true)?, Invocation::of(context)?);
    draft.begin(invocation.call, 0);
    let files = Lane::Missing.places().start..Lane::Denied.places().end;
    match invocation.call {
        Call::Fork => {
            // A child can first run after its parent's next fork has failed.
            let started = Task::current().started();
            draft.recover(Lane::Denied.places(), |failure| failure.call == Call::Fork as u8 && failure.last < started);
        }
        Call::Exec => {}
        Call::Connect | Call::Bind => {
            let is_path = invocation.read_address(draft)?;
            // A UDP socket connects whether anyone is there or not.
            Some(()).filter(|()| is_path || invocation.call == Call::Bind)?;
            let (key, port) = (draft.failure.key, draft.failure.text[2]);
            let is_same_port = |failure: &Failure| {
                failure.flags & IS_ADDRESS != 0 && failure.call == Call::Bind as u8 && failure.text[2] == port
            };
            if is_path {
                draft.recover(files, |failure| failure.key == key);
            } else {
                draft.recover(Lane::Network.places(), is_same_port);
            }
        }
        Call::Stat => {
            invocation.read_path(draft);
            let key = draft.failure.key;
            draft.recover(Lane::Missing.places(), |failure| failure.key == key);
            return None;
        }
        _ => {
            invocation.read_path(draft);
            let is_read = invocation.call == Call::Open && invocation.flags() & WRITING == 0;
            let key = draft.failure.key;
            if is_read {
                // That a file can be read does not make good a failure to write it.
                draft.recover(files, |failure| {
                    failure.key == key && [Call::Open as u8, Call::Stat as u8].iter().any(|call| *call == failure.call)
                });
            } else {
                draft.recover(files, |failure| failure.key == key);
            }
            if path::is_incidental(draft)
                || is_read && invocation.flags() as u32 & setting(|it| &it.directory_flag) != 0
            {
                return None;
            }
        }
    }
    draft.count_work(container);
    Some(())
}
