//! Each container's last failed calls. A hook fills in a [`Draft`], and this folds it into the container's ring.

use aya_ebpf::bindings::BPF_NOEXIST;
use aya_ebpf::helpers::bpf_get_current_uid_gid;
use aya_ebpf::macros::map;
use aya_ebpf::maps::{Array, HashMap, PerCpuArray};
use podvitals_abi::{
    Call, Container, Failure, IS_ARMED, Kind, Lane, MAX_RECORDERS, Plain, Recorder, Role, TEXT_BYTES, UNWATCHED,
};

use crate::kernel::{Access, Task, count, now, reload};
use crate::{container, report, role};

/// How many bytes of a directory's name are read.
pub const NAME_BYTES: usize = 64;

const SECOND: u64 = 1_000_000_000;
/// A failure after this long without one begins a new row, and may have the hooks armed again.
const QUIET: u64 = 600 * SECOND;
/// Work after a failure is counted up to this. Then a call that succeeds costs only its container's lookup.
const WORK_COUNTED: u64 = 64;

#[map]
static RECORDERS: HashMap<u64, Recorder> = HashMap::with_max_entries(MAX_RECORDERS, 0);

#[map]
pub static RECORDING: Array<u64> = Array::with_max_entries(2, 0);

#[map]
static DRAFTS: PerCpuArray<Draft> = PerCpuArray::with_max_entries(Author::Signal as u32 + 1, 0);

/// Too large for the stack.
static BLANK: Recorder = Recorder::ZERO;

/// Each hook has its own draft, since one can interrupt another.
pub enum Author {
    Calls,
    Connect,
    Retransmit,
    SocketError,
    Interpreter,
    Capability,
    Answer,
    Query,
    Query6,
    Signal,
}

/// A failure that is being described.
#[repr(C)]
pub struct Draft {
    pub failure: Failure,
    /// A name may be read past the end of the text.
    overflow: [u8; NAME_BYTES],
    /// How much of the text is used.
    pub length: u64,
    pub container: u64,
    place: u64,
}

pub fn is_armed() -> bool {
    RECORDING.get(IS_ARMED).is_some_and(|is_armed| *is_armed != 0)
}

impl Draft {
    pub fn of(author: Author) -> Option<&'static mut Self> {
        // SAFETY: the map's memory is never freed, and only one run of a hook at a time has this CPU's.
        DRAFTS.get_ptr_mut(author as u32).map(|draft| unsafe { &mut *draft })
    }

    /// Begins a new failure, with no text.
    pub fn begin(&mut self, call: Call, errno: u16) {
        let failure = &mut self.failure;
        (failure.call, failure.errno, failure.syscall) = (call as u8, errno, 0);
        (failure.detail, failure.capability, failure.flags) = (0, 0, 0);
        // SAFETY: they are references. Written one by one, they do not become a loop over bytes.
        failure.text.iter_mut().for_each(|word| unsafe { core::ptr::write_volatile(word, 0) });
    }

    pub fn text(&mut self) -> &mut [u8; TEXT_BYTES] {
        // SAFETY: these are the same bytes.
        unsafe { &mut *self.failure.text.as_mut_ptr().cast() }
    }

    /// Room for a name from that place in the text on.
    pub fn room_at(&mut self, place: usize) -> &mut [u8; NAME_BYTES] {
        // The compiler would drop a bound that it can prove and the verifier cannot.
        let start = core::mem::offset_of!(Self, failure.text) + core::hint::black_box(place) % TEXT_BYTES;
        // SAFETY: `overflow` follows the text.
        unsafe { &mut *core::ptr::from_mut(self).cast::<u8>().add(start).cast() }
    }

    /// Makes the text its key.
    pub fn hash(&mut self) {
        let mix = |hash: u64, word: &u64| (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.failure.key = self.failure.text.iter().fold(0, mix);
    }

    pub fn role(&self) -> Option<Role> {
        Role::from_code(reload(&self.failure.role))
    }

    /// Fills in the current process, and returns its container. With `is_success`, only if that has just had a failure.
    #[inline(never)]
    pub fn identify(&mut self, is_success: bool) -> Option<&'static mut Container> {
        match Task::typed_current() {
            Some(thread) => self.identify_as(thread, is_success),
            None => self.identify_as(Task::current(), is_success),
        }
    }

    fn identify_as<A: Access>(&mut self, thread: Task<A>, is_success: bool) -> Option<&'static mut Container> {
        let mut container = container::of(thread).filter(|found| !is_success || found.state.work_wanted != 0)?;
        role::find_init(thread, &mut container);
        let process = thread.leader()?;
        (self.container, self.failure.name, self.failure.pid) = (container.id, process.name(), process.pid());
        self.failure.user = bpf_get_current_uid_gid() as u32;
        self.failure.role = role::of(process, &container)? as u8;
        Some(container.state)
    }

    /// Puts it in its container's ring.
    pub fn record(&mut self, lane: Lane, container: &mut Container) {
        container.work_wanted = WORK_COUNTED;
        if !self.fold(lane) {
            count(&mut container.counters.skipped);
        }
    }

    #[inline(never)]
    #[expect(clippy::needless_borrows_for_generic_args, reason = "a copy would not fit on the stack")]
    fn fold(&mut self, lane: Lane) -> bool {
        let recorder = self.recorder().or_else(|| {
            RECORDERS.insert(self.container, &BLANK, BPF_NOEXIST.into()).ok();
            self.recorder()
        });
        let Some(recorder) = recorder else { return false };
        self.place = place(recorder, lane, self.failure.key) as u64;
        let (Recorder { work, woke, failures, .. }, new, time) = (recorder, &self.failure, now());
        let Some(kept) = failures.get_mut(reload(&self.place) as usize) else { return false };
        let is_name = reload(&new.call) == Call::Resolve as u8;
        let goes_on = kept.key == new.key && kept.count != 0 && kept.is_recovered == 0 && time < kept.last + QUIET;
        if !goes_on {
            if new.flags & UNWATCHED != 0 && (*woke == 0 || time >= *woke + QUIET) {
                *woke = time;
                report::send(&report::header(Kind::Unwatched, self.container));
            }
            kept.has_recovered = if kept.key == new.key { kept.has_recovered } else { 0 };
            (kept.key, kept.first, kept.count, kept.is_recovered) = (new.key, time, 0, 0);
        }
        let is_same_lookup = goes_on && is_name;
        // One lookup asks for a name under each suffix of the search path.
        if !is_same_lookup || time >= kept.last + SECOND / 2 {
            kept.count = kept.count.saturating_add(1);
        }
        if !is_same_lookup || new.errno != crate::errno::TIMEDOUT {
            kept.errno = new.errno;
        }
        (kept.last, kept.work, kept.name, kept.pid, kept.user) = (time, *work, new.name, new.pid, new.user);
        (kept.call, kept.role, kept.syscall) = (new.call, new.role, new.syscall);
        (kept.capability, kept.flags) = (new.capability, new.flags);
        if !is_same_lookup || new.detail <= kept.detail {
            kept.detail = new.detail;
            kept.text.iter_mut().zip(&new.text).for_each(|(kept, new)| *kept = reload(new));
        }
        true
    }

    /// Marks as made good the failures in these lanes that `is_its` picks.
    pub fn recover(&self, lanes: core::ops::Range<usize>, is_its: impl Fn(&Failure) -> bool) {
        let Some(recorder) = self.recorder() else { return };
        for index in lanes {
            if let Some(failure) = recorder.failures.get_mut(index).filter(|failure| is_its(failure)) {
                (failure.is_recovered, failure.has_recovered) = (1, 1);
            }
        }
    }

    /// Counts a success as work, unless it is an exec session's.
    pub fn count_work(&self, container: &mut Container) {
        if let Some(recorder) = self.recorder().filter(|_| matches!(self.role(), Some(Role::Init | Role::Child))) {
            count(&mut recorder.work);
            container.work_wanted = container.work_wanted.saturating_sub(1);
        }
    }

    fn recorder(&self) -> Option<&'static mut Recorder> {
        // SAFETY: the map's memory is never freed. A hook on another CPU can only blur an entry.
        RECORDERS.get_ptr_mut(self.container).map(|recorder| unsafe { &mut *recorder })
    }
}

/// The index of the entry with this key, or else of the one to give up for it.
fn place(recorder: &mut Recorder, lane: Lane, key: u64) -> usize {
    // With the lane a constant, each search is unrolled. The verifier cannot follow a loop between two pointers.
    let mut within = |lane: Lane| {
        let find = |is_it: &dyn Fn(&Failure) -> bool| lane.places().find(|index| is_it(&recorder.failures[*index]));
        // Every name that is asked for takes an entry, and most are soon answered.
        let answered = || find(&|failure| lane == Lane::Names && failure.is_recovered != 0);
        find(&|failure| failure.key == key).or_else(answered).unwrap_or_else(|| {
            let next = &mut recorder.next[lane as usize];
            *next = if usize::from(*next) + 1 < lane.places().len() { *next + 1 } else { 0 };
            lane.places().start + usize::from(*next)
        })
    };
    match lane {
        Lane::Missing => within(Lane::Missing),
        Lane::Denied => within(Lane::Denied),
        Lane::Network => within(Lane::Network),
        Lane::Names => within(Lane::Names),
    }
}
