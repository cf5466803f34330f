//! The collectors. Each has a folder, and the file of the same name in `ebpf/src` makes its records.
//!
//! Nothing here has a default arm or a `..`, so a new hook, kind of record or collector fails to compile until it is
//! in each place.

mod activity;
mod calls;
mod collect;
mod exec;
mod exit;
mod fault;
mod listen;
mod oom;
mod signal;
mod throttle;
mod usage;

pub(crate) use activity::Inspector;
pub(crate) use collect::{Collect, Milestone, Seen, Tick};
use podvitals_abi::{Header, Hook, Kind};
use podvitals_model::observation::{Activity, Collector};

use crate::cgroup::Version;
use crate::container::Container;
use crate::context::Context;
use crate::record::read;

/// What those that keep anything keep of one container.
pub(crate) struct Collectors {
    calls: calls::Calls,
    sessions: exec::Sessions,
    listeners: listen::Listeners,
    kills: oom::Kills,
    throttling: throttle::Throttling,
    usage: usage::Usage,
}

/// Whom a kind of record is for.
pub(crate) enum Recipient {
    /// The tracker, to follow the cgroup.
    Follow,
    /// The tracker, to release it.
    Release,
    /// The container whose cgroup it names.
    Container,
    /// Each container that [watches](Collect::watches) that cgroup.
    Watchers,
}

impl Collectors {
    pub(crate) fn new(container: &Container, context: &Context) -> Self {
        Self {
            calls: calls::Calls::default(),
            sessions: exec::Sessions::default(),
            listeners: listen::Listeners::default(),
            kills: oom::Kills::new(container, context),
            throttling: throttle::Throttling::new(container),
            usage: usage::Usage::new(container),
        }
    }

    pub(crate) fn each(&mut self) -> impl Iterator<Item = &mut dyn Collect> {
        let Self { calls, sessions, listeners, kills, throttling, usage } = self;
        [calls as &mut dyn Collect, sessions, listeners, kills, throttling, usage].into_iter()
    }

    /// Its threads and sockets as they are now.
    pub(crate) fn look(&self, container: &Container, context: &Context) -> Option<Activity> {
        let tracer = context.tracer.as_ref().filter(|_| context.has(Hook::Inspect))?;
        activity::look(tracer, container.id, &self.listeners.ports())
    }

    pub(crate) fn on_record(
        &mut self,
        kind: Kind,
        bytes: &[u8],
        container: &mut Container,
        context: &mut Context,
    ) -> Option<Seen> {
        match kind {
            Kind::Created | Kind::Removed => None,
            Kind::Exec => exec::on_record(bytes, &mut self.sessions, context),
            Kind::Exit => exit::on_record(&read(bytes)?, &mut self.sessions, container, context),
            Kind::Signal => signal::on_record(&read(bytes)?, &mut self.sessions, context),
            Kind::KernelKill => self.kills.on_kernel_kill(read(bytes)?, context),
            Kind::Victim => self.kills.on_victim(&read(bytes)?, &mut self.usage, container, context),
            Kind::Listen => self.listeners.on_record(&read(bytes)?),
            Kind::Fault => fault::on_record(&read(bytes)?, context),
            Kind::Unwatched => {
                container.watch_by_default(read::<Header>(bytes)?.time);
                None
            }
            Kind::Throttled => {
                self.throttling.on_record(read::<Header>(bytes)?, container);
                None
            }
        }
    }
}

pub(crate) fn recipient(kind: Kind) -> Recipient {
    match kind {
        Kind::Created => Recipient::Follow,
        Kind::Removed => Recipient::Release,
        Kind::Exec
        | Kind::Exit
        | Kind::Signal
        | Kind::KernelKill
        | Kind::Victim
        | Kind::Listen
        | Kind::Fault
        | Kind::Unwatched => Recipient::Container,
        Kind::Throttled => Recipient::Watchers,
    }
}

/// The collectors that miss facts while a hook is not attached.
pub(crate) fn blind_without(hook: Hook) -> &'static [Collector] {
    match hook {
        // An exec is what gives a process its role, without which nothing of it is reported.
        Hook::Exec => &[Collector::Exec, Collector::Exit, Collector::Signal, Collector::Oom],
        Hook::Exit => &[Collector::Exit],
        Hook::Signal => &[Collector::Signal],
        // The files show kills that come together as one, and name no victim.
        Hook::OomKill => &[Collector::Oom],
        // The kill is still seen, and says itself if its scope is unknown.
        Hook::OomScope => &[],
        Hook::Listen => &[Collector::Listen],
        Hook::Calls => &[Collector::Calls],
        Hook::Connect => &[Collector::Connect],
        Hook::Capability => &[Collector::Capability],
        Hook::DnsAnswer | Hook::DnsQuery => &[Collector::Dns],
        Hook::Inspect => &[Collector::Activity],
        // Each adds to what another hook sees, which is true without it.
        Hook::Retransmit | Hook::SocketError | Hook::Interpreter | Hook::DnsQuery6 => &[],
        Hook::Throttle | Hook::CgroupRemove | Hook::CgroupCreate => &[],
    }
}

/// The collectors that miss facts when the kernel skips a run of a hook.
pub(crate) fn blind_if_skipped(hook: Hook) -> &'static [Collector] {
    if hook == Hook::Exec { &[Collector::Exec] } else { blind_without(hook) }
}

/// Whether cgroup files stand in for a hook.
pub(crate) fn files_tell(hook: Hook, version: Version) -> bool {
    match hook {
        Hook::Exec | Hook::Exit | Hook::Signal | Hook::Listen | Hook::Inspect => false,
        Hook::Calls | Hook::Connect | Hook::Retransmit | Hook::SocketError | Hook::Interpreter => false,
        Hook::Capability | Hook::DnsAnswer | Hook::DnsQuery | Hook::DnsQuery6 => false,
        Hook::OomScope => version == Version::V2,
        Hook::OomKill | Hook::Throttle | Hook::CgroupRemove | Hook::CgroupCreate => true,
    }
}
