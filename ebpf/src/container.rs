//! The table of containers, and their budgets.

use aya_ebpf::bindings::BPF_NOEXIST;
use aya_ebpf::macros::map;
use aya_ebpf::maps::HashMap;
use podvitals_abi::{BUDGET_PERIOD, Container, MAX_CONTAINERS, Plain, Spent};

use crate::kernel::{Access, Cgroup, Task, count, setting};
use crate::report::{self, Delivery};

/// How many levels of cgroups, its own included, a container can have and still be seen.
const MAX_NESTING: usize = 8;
/// A container's first exec sessions are part of its start. Later ones are nearly all probes, which are only summed.
const URGENT_SESSIONS: u64 = 8;

#[map]
static CONTAINERS: HashMap<u64, Container> = HashMap::with_max_entries(MAX_CONTAINERS, 0);

/// Too large for the stack.
static BLANK: Container = Container::ZERO;

/// A container that is followed.
pub struct Found {
    /// Its cgroup.
    pub id: u64,
    /// That cgroup's distance from the root.
    pub level: i32,
    pub state: &'static mut Container,
}

#[expect(clippy::needless_borrows_for_generic_args, reason = "a copy would not fit on the stack")]
pub fn add(id: u64) -> Result<(), i32> {
    CONTAINERS.insert(id, &BLANK, BPF_NOEXIST.into())
}

pub fn get(id: u64) -> Option<&'static mut Container> {
    // SAFETY: the map's memory is never freed. Hooks on other CPUs may write at the same time, which can only
    // stretch a budget or blur a held record, since any bytes are a `Container`.
    CONTAINERS.get_ptr_mut(id).map(|state| unsafe { &mut *state })
}

/// The container that `cgroup` is, or lies in. Nested cgroups take no room in the table, so no pod can fill it.
pub fn around<A: Access>(mut cgroup: Cgroup<A>) -> Option<Found> {
    for _ in 0..MAX_NESTING {
        let level = cgroup.level();
        if !is_deep_enough(level) {
            break;
        }
        let id = cgroup.id()?;
        if let Some(state) = get(id) {
            return Some(Found { id, level, state });
        }
        cgroup = cgroup.parent()?;
    }
    None
}

/// Whether a cgroup at this level can be a container's at all.
pub fn is_deep_enough(level: i32) -> bool {
    level >= setting(|settings| &settings.shallowest_level) as i32
}

pub fn of<A: Access>(task: Task<A>) -> Option<Found> {
    around(task.cgroup()?)
}

/// Takes one from a budget, unless it is used up.
pub fn spend(spent: &mut u8, budget: u8) -> bool {
    let allowed = *spent < budget;
    if allowed {
        *spent += 1;
    }
    allowed
}

impl Found {
    /// Its budgets, refilled if that is due. Only an event that wants one pays for the check.
    pub fn budgets(&mut self, now: u64) -> &mut Spent {
        if now >= self.state.next_refill {
            (self.state.next_refill, self.state.spent) = (now + BUDGET_PERIOD, Spent::ZERO);
        }
        &mut self.state.spent
    }

    /// Counts an event that was over budget.
    pub fn skip(&mut self) {
        count(&mut self.state.counters.skipped);
    }

    /// Whether the host has signalled its init, which is how a stop begins.
    pub fn is_stopping(&self) -> bool {
        self.state.signalled != 0
    }

    /// Counts an exec session, and says how soon its exec is wanted.
    pub fn admit_session(&mut self) -> Delivery {
        self.state.sessions = self.state.sessions.wrapping_add(1);
        self.session_delivery()
    }

    pub fn session_delivery(&self) -> Delivery {
        if self.state.sessions > URGENT_SESSIONS { Delivery::Soon } else { Delivery::Now }
    }

    /// Sends the records that were held back, now that they may explain an end.
    pub fn release_held(&mut self) {
        let held = &mut self.state.held;
        for signal in [&mut held.init_signal, &mut held.fatal_signal] {
            if signal.header.kind != 0 {
                report::send(signal);
                signal.header.kind = 0;
            }
        }
        if held.exit.header.kind != 0 {
            report::send(&held.exit);
            held.exit.header.kind = 0;
        }
    }
}
