//! `struct task_struct`: a thread, and through it its process.

use aya_ebpf::helpers::{bpf_get_current_task, bpf_get_current_task_btf};
use podvitals_abi::{ABSENT, Comm, Field, Process, Quota, Role};

use super::access::{Access, Probed, Struct, Typed, require, setting};
use super::cgroup::Cgroup;

/// `PF_EXITING`.
const THREAD_EXITING: u32 = 0x4;
/// `SIGNAL_GROUP_EXIT`.
const GROUP_EXITING: u32 = 0x4;
/// PID namespaces nest up to 32 deep.
const LEVEL_MASK: u32 = 63;

#[derive(Clone, Copy)]
pub struct Task<A>(pub Struct<A>);

/// What a process has asked to be done with a signal.
#[derive(Clone, Copy, PartialEq)]
pub enum Handler {
    Default,
    Ignore,
    Function,
}

impl Task<Probed> {
    pub fn current() -> Self {
        // SAFETY: the helper takes no arguments.
        Self(Struct::at(unsafe { bpf_get_current_task() } as *const _))
    }
}

impl Task<Typed> {
    /// The same as [`Task::current`], and cheaper to read, where the kernel can give it.
    pub fn typed_current() -> Option<Self> {
        let is_offered = setting(|settings| &settings.has_typed_current) != 0;
        // SAFETY: the helper takes no arguments. Where the kernel lacks it, the verifier drops this branch.
        is_offered.then(|| Self(Struct::at(unsafe { bpf_get_current_task_btf() }.cast())))
    }
}

impl<A: Access> Task<A> {
    /// Its process's ID on the node.
    pub fn pid(self) -> u32 {
        self.0.get(Field::TaskProcessId)
    }

    /// Its own ID on the node.
    pub fn thread_id(self) -> u32 {
        self.0.get(Field::TaskThreadId)
    }

    /// The thread that stands for its process.
    pub fn leader(self) -> Option<Self> {
        self.0.follow(Field::TaskLeader).map(Self)
    }

    /// The leader of its parent process.
    pub fn parent(self) -> Option<Self> {
        Self(self.0.follow(Field::TaskParent)?).leader()
    }

    pub fn started(self) -> u64 {
        self.0.get(Field::TaskStarted)
    }

    pub fn name(self) -> Comm {
        let name = self.0.address_of(Field::TaskName);
        [A::read(name), A::read(name.wrapping_add(8))]
    }

    /// How many PID namespaces deep it is.
    pub fn level(self) -> Option<u32> {
        Some(self.0.follow(Field::TaskPid)?.get(Field::PidLevel))
    }

    /// Its ID in its own PID namespace.
    pub fn inner_pid(self) -> Option<u32> {
        let pid = self.0.follow(Field::TaskPid)?;
        let level = pid.get::<u32>(Field::PidLevel) & LEVEL_MASK;
        Some(pid.element(Field::PidNumber, Field::PidNextNumber, level as usize))
    }

    /// The ID, on the node, of the process that began its session.
    pub fn session(self) -> Option<u32> {
        Some(self.group()?.follow(Field::GroupSession)?.get(Field::PidNumber))
    }

    /// The process that began its session, until that is reaped.
    pub fn session_leader(self) -> Option<Task<Probed>> {
        let link: u64 = Probed::read(self.group()?.follow(Field::GroupSession)?.address_of(Field::PidOwner));
        (link != 0).then(|| Task(Struct::around(link, Field::TaskPidLink)))
    }

    /// Describes a leader.
    pub fn process(self, role: Role) -> Option<Process> {
        let (started, name, pid) = (self.started(), self.name(), self.pid());
        Some(Process { started, name, pid, inner_pid: self.inner_pid()?, role: role as u64 })
    }

    pub fn cgroup(self) -> Option<Cgroup<A>> {
        let cgroups = self.0.follow(Field::TaskCgroups)?;
        match setting(|settings| &settings.legacy_controller) {
            ABSENT => cgroups.follow(Field::CgroupsUnified).map(Cgroup),
            _ => cgroups.follow(Field::CgroupsMemory)?.follow(Field::StateCgroup).map(Cgroup),
        }
    }

    /// The process that has been in the same cgroups for longest.
    pub fn eldest_neighbour(self) -> Option<Task<Probed>> {
        Task(Struct::around(Probed::read(self.neighbours()?), Field::TaskCgroupsLink)).leader()
    }

    /// The head of the list of all threads in the same cgroups.
    pub fn neighbours(self) -> Option<*const u8> {
        Some(self.0.follow(Field::TaskCgroups)?.address_of(Field::CgroupsTasks))
    }

    /// The counters of the CPU quota that it runs under.
    pub fn quota(self) -> Option<Quota> {
        require(Field::QuotaThrottled)?;
        let quota = self.0.follow(Field::TaskQuota)?;
        let above = |quota: Struct<A>| require(Field::QuotaParent).and_then(|()| quota.follow(Field::QuotaParent));
        let mut throttled_above = [0; 2];
        if let Some(parent) = above(quota) {
            throttled_above[0] = parent.get(Field::QuotaThrottled);
            throttled_above[1] = above(parent).map_or(0, |grandparent| grandparent.get(Field::QuotaThrottled));
        }
        Some(Quota {
            throttled_above,
            throttled: quota.get(Field::QuotaThrottled),
            periods: quota.get(Field::QuotaPeriods),
            throttled_periods: quota.get(Field::QuotaThrottledPeriods),
        })
    }

    pub fn is_exiting(self) -> bool {
        self.0.get::<u32>(Field::TaskFlags) & THREAD_EXITING != 0
    }

    /// Whether every thread of its process has begun to exit.
    pub fn is_over(self) -> Option<bool> {
        Some(self.group()?.get::<u32>(Field::GroupLive) == 0)
    }

    pub fn is_threaded(self) -> Option<bool> {
        Some(self.group()?.get::<u32>(Field::GroupThreads) > 1)
    }

    /// The wait status that its whole process is bound to end with, once there is one.
    pub fn group_exit_status(self) -> Option<u32> {
        let group = self.group()?;
        (group.get::<u32>(Field::GroupFlags) & GROUP_EXITING != 0).then(|| group.get(Field::GroupExitCode))
    }

    /// The wait status of a leader whose process is over.
    pub fn status(self) -> u32 {
        self.group_exit_status().unwrap_or_else(|| self.0.get(Field::TaskExitCode))
    }

    pub fn handler(self, signal: u32) -> Option<Handler> {
        let index = (signal.wrapping_sub(1) & 63) as usize;
        Some(
            match self.0.follow(Field::TaskHandlers)?.element::<u64>(Field::FirstHandler, Field::SecondHandler, index) {
                0 => Handler::Default,
                1 => Handler::Ignore,
                _ => Handler::Function,
            },
        )
    }

    /// The signals that it blocks, with those that it has unblocked only to wait for them.
    pub fn blocked(self) -> u64 {
        self.0.get::<u64>(Field::TaskBlocked) | self.0.get::<u64>(Field::TaskBlockedBeforeWait)
    }

    pub fn file_limit(self) -> Option<u64> {
        Some(self.group()?.get(Field::GroupFileLimit))
    }

    pub fn score_adjust(self) -> Option<i32> {
        Some(self.group()?.get::<i16>(Field::GroupScoreAdjust).into())
    }

    /// Its resident pages: anonymous, file and shared. The counters are approximate, and can be below 0.
    pub fn resident(self) -> Option<[u64; 3]> {
        require(Field::ResidentAnon)?;
        let memory = self.0.follow(Field::TaskMemory)?;
        // Before Linux 6.2 they are an array of a typedef, which the verifier refuses a plain load from.
        let pages = |field| Probed::read::<i64>(memory.address_of(field)).max(0) as u64;
        Some([pages(Field::ResidentAnon), pages(Field::ResidentFile), pages(Field::ResidentShmem)])
    }

    /// The user address and the size of its command line.
    pub fn arguments(self) -> Option<(u64, u64)> {
        let memory = self.0.follow(Field::TaskMemory)?;
        let start = memory.get(Field::ArgumentsStart);
        Some((start, memory.get::<u64>(Field::ArgumentsEnd).wrapping_sub(start)))
    }

    fn group(self) -> Option<Struct<A>> {
        self.0.follow(Field::TaskGroup)
    }
}
