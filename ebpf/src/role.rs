//! What a process is to its container.
//!
//! A runtime makes each process that it puts in the leader of a new session, which descendants inherit and orphans
//! keep. So the session nearly always answers, nothing is done at a fork, and adopted containers work like the rest.

use podvitals_abi::Role;

use crate::container::{self, Found};
use crate::kernel::{Access, Task};
use crate::sessions;

/// How many ancestors are looked at, for a process in a session of its own.
const MAX_ANCESTORS: usize = 8;

/// The role of a leader.
pub fn of<A: Access>(process: Task<A>, container: &Found) -> Option<Role> {
    let (init, pid, session) = (container.state.init_pid, process.pid(), process.session()?);
    if init == 0 {
        Some(Role::Runtime)
    } else if pid == init && process.started() == container.state.init_started {
        Some(Role::Init)
    } else if session == init {
        Some(Role::Child)
    } else if sessions::contains(session) {
        Some(if pid == session { Role::ExecSession } else { Role::ExecChild })
    } else if was_put_in(process, container)? {
        Some(if pid == session && process.started() < container.state.adopted {
            Role::ExecSession
        } else {
            Role::Runtime
        })
    } else {
        by_ancestry(process, container)
    }
}

/// Makes a process that has just exec'd the container's init or an exec session, if it is the runtime's doing.
pub fn admit<A: Access>(process: Task<A>, container: &mut Found) -> Option<Role> {
    let pid = process.pid();
    // The runtime's helper execs itself too, but before it has a session.
    if process.session()? != pid || pid == container.state.init_pid || sessions::contains(pid) {
        return None;
    }
    let parent = process.parent()?;
    if is_reaper_of(parent, process)? || is_inside(parent, container) {
        return None;
    }
    if container.state.init_pid == 0 {
        set_init(process, container);
        return Some(Role::Init);
    }
    sessions::add(pid);
    Some(Role::ExecSession)
}

/// Notes the exit of a leader, after which its session says less.
pub fn retire<A: Access>(process: Task<A>, role: Role, container: &mut Found) {
    let (pid, state) = (process.pid(), &mut *container.state);
    match role {
        Role::ExecSession => sessions::remove(pid),
        Role::Child if process.session() == Some(pid) => {
            state.child_sessions[state.next_child_session as usize % state.child_sessions.len()] = pid;
            state.next_child_session = state.next_child_session.wrapping_add(1);
        }
        _ => {}
    }
}

/// Finds the init of an adopted container, at the first event of any of its threads.
pub fn find_init<A: Access>(task: Task<A>, container: &mut Found) -> Option<()> {
    if container.state.init_pid != 0 || container.state.adopted == 0 {
        return None;
    }
    // Init came first. If it has made cgroups of its own, it is at least an ancestor of the first in any of them.
    let mut eldest = task.eldest_neighbour()?;
    for _ in 0..MAX_ANCESTORS {
        let parent = eldest.parent()?;
        if parent.cgroup()?.level() < container.level || parent.started() > eldest.started() {
            break;
        }
        // The sandbox's init adopts orphans from as deep in the tree.
        if parent.cgroup()?.level() == container.level && parent.cgroup()?.id()? != container.id {
            break;
        }
        eldest = parent;
    }
    if eldest.session()? == eldest.pid() && !has_runtime_name(eldest) {
        set_init(eldest, container);
    }
    Some(())
}

fn set_init<A: Access>(process: Task<A>, container: &mut Found) {
    container.state.init_task = process.0.address();
    container.state.init_started = process.started();
    container.state.init_pid = process.pid();
}

fn is_inside<A: Access>(task: Task<A>, container: &Found) -> bool {
    container::of(task).is_some_and(|found| found.id == container.id)
}

/// Whether `parent` is PID 1 of the process's own namespace, as a sandbox is for the orphans of a shared one.
fn is_reaper_of<A: Access>(parent: Task<A>, process: Task<A>) -> Option<bool> {
    Some(parent.level()? == process.level()? && parent.inner_pid()? == 1)
}

fn has_runtime_name<A: Access>(process: Task<A>) -> bool {
    matches!(&(process.name()[0] as u32).to_le_bytes(), b"runc" | b"crun")
}

/// Whether the runtime made this process, as opposed to the container.
fn was_put_in<A: Access>(process: Task<A>, container: &Found) -> Option<bool> {
    let parent = process.parent()?;
    if is_inside(parent, container) {
        return Some(false);
    }
    // An orphan never gets a parent in an outer namespace. Only in the host's can it get the runtime for one.
    Some(parent.level()? < process.level()? || parent.session()? == process.session()? || has_runtime_name(process))
}

/// The role of a descendant whose session is neither init's nor a running exec session's.
fn by_ancestry<A: Access>(process: Task<A>, container: &Found) -> Option<Role> {
    let state = &*container.state;
    let mut top = process;
    for _ in 0..MAX_ANCESTORS {
        let parent = top.parent()?;
        if parent.started() <= state.init_started {
            // An exec session from before the adoption is in no table, but its parent gives it away.
            if parent.pid() != state.init_pid && parent.level()? < top.level()? {
                return Some(Role::ExecChild);
            }
            break;
        }
        top = parent;
    }
    let session = top.session()?;
    // An exec session is out of its table as soon as it exits, and may be reaped much later.
    let is_led = || top.pid() == session || top.session_leader().and_then(Task::is_over) == Some(false);
    // An orphan of a session that has lost its leader is an exec session's, unless a child was seen to lead it.
    let is_own = session == state.init_pid
        || !sessions::contains(session) && (is_led() || state.child_sessions.iter().any(|own| *own == session));
    Some(if is_own { Role::Child } else { Role::ExecChild })
}
