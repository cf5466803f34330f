//! Loads the eBPF programs and speaks to their maps. Nothing is pinned, so they leave the kernel with the process.

mod btf;
mod hooks;
mod logger;
mod privileges;
mod recorder;
mod skips;
mod state;

use std::collections::BTreeMap;

use aya::maps::{Map, MapError};
use aya::{Ebpf, EbpfLoader};
use aya_log::EbpfLogger;
pub(crate) use btf::PATH as BTF_PATH;
use hooks::{Abilities, Hooks};
use podvitals_abi::{ABSENT, Container, Counters, FIELDS, Hook, Losses, Need, Plain, Settings};
pub(crate) use privileges::check_capabilities;
use privileges::explain;
use skips::Skips;
use state::Shared;
pub(crate) use state::{Records, Tracer};

use crate::cgroup::Version;
use crate::system::trim_heap;
use crate::{Config, ProbeError, ProbeMode};

/// Built from `ebpf/` by `cargo xtask build`.
static OBJECT: &[u8] = aya::include_bytes_aligned!("../../probe.bpf.o");

const LOG_BYTES: u32 = 4096;
/// `BPF_NOEXIST`.
const ONLY_IF_NEW: u64 = 1;

impl Tracer {
    /// Attaches every hook that will. It is an error if none of the hooks on processes does.
    pub(crate) fn load(
        config: &Config,
        version: Version,
        shallowest_level: u32,
    ) -> Result<(Self, Records), ProbeError> {
        if config.probe == ProbeMode::Off {
            return Err(ProbeError::Off);
        }
        check_capabilities()?;
        // BTF is parsed three times over. Giving back each before the next keeps the peak to the largest.
        let settings = settings(config, version, shallowest_level);
        trim_heap();
        let loaded = settings.and_then(|(settings, abilities)| Self::load_with(settings, abilities, config.probe));
        trim_heap();
        loaded
    }

    fn load_with(settings: Settings, abilities: Abilities, mode: ProbeMode) -> Result<(Self, Records), ProbeError> {
        let mut object = EbpfLoader::new()
            .btf(None)
            .override_global("SETTINGS", &Shared(settings), true)
            .map_max_entries("AYA_LOGS", LOG_BYTES)
            .load(OBJECT)
            .map_err(|error| explain(&error))?;
        trim_heap();
        let hooks = Hooks::attach_all(&mut object, mode, abilities)?;
        let records = take_map(&mut object, "RECORDS")?;
        // The other hooks run under a lock, or lose only detail.
        let skips = [Hook::Exec, Hook::Exit]
            .into_iter()
            .filter_map(|hook| Some((hook, Skips::of(object.program(hook.target())?.fd().ok()?)?)));
        let mut tracer = Self {
            skips: skips.collect(),
            watchers: BTreeMap::new(),
            hooks,
            armed_since: None,
            has_failed_to_arm: false,
            recorders: take_map(&mut object, "RECORDERS")?,
            recording: take_map(&mut object, "RECORDING")?,
            inspection: take_map(&mut object, "INSPECTION")?,
            containers: take_map(&mut object, "CONTAINERS")?,
            throttled: take_map(&mut object, "THROTTLED")?,
            losses: take_map(&mut object, "LOSSES")?,
            overflowed: take_map(&mut object, "OVERFLOWED")?,
            log: EbpfLogger::init_with_logger(&mut object, logger::ToTracing).map_err(|error| explain(&error))?,
            object,
        };
        if tracer.attached().contains(&Hook::Calls) {
            tracer.note_armed();
            // The first call that fails shows the programs where a thread's registers are.
            std::fs::metadata("").ok();
        }
        Ok((tracer, records))
    }

    pub(crate) fn attached(&self) -> &[Hook] {
        &self.hooks.attached
    }

    /// Follows a container that is there already, unless it does already. Returns whether it does now.
    pub(crate) fn adopt(&mut self, cgroup: u64, now: u64) -> bool {
        let state = Shared(Container { adopted: now, ..Container::ZERO });
        self.containers.insert(cgroup, state, ONLY_IF_NEW).is_ok() || self.counters(cgroup).is_some()
    }

    /// The cgroups that it follows.
    pub(crate) fn followed(&self) -> Vec<u64> {
        self.containers.keys().map_while(Result::ok).collect()
    }

    pub(crate) fn forget(&mut self, cgroup: u64) {
        // It fails only for what is forgotten already.
        self.containers.remove(&cgroup).ok();
        self.drop_recorder(cgroup);
    }

    pub(crate) fn counters(&self, cgroup: u64) -> Option<Counters> {
        Some(self.containers.get(&cgroup, 0).ok()?.0.counters)
    }

    /// Asks to hear when a cgroup of the CPU controller is throttled. Returns whether that will be told.
    pub(crate) fn watch_throttling(&mut self, cgroup: u64) -> bool {
        let is_watched = self.watchers.contains_key(&cgroup)
            || self.attached().contains(&Hook::Throttle) && self.throttled.insert(cgroup, 0, 0).is_ok();
        if is_watched {
            *self.watchers.entry(cgroup).or_default() += 1;
        }
        is_watched
    }

    pub(crate) fn unwatch_throttling(&mut self, cgroup: u64) {
        match self.watchers.remove(&cgroup) {
            Some(count @ 2..) => drop(self.watchers.insert(cgroup, count - 1)),
            _ => drop(self.throttled.remove(&cgroup)),
        }
    }

    pub(crate) fn last_throttled(&self, cgroup: u64) -> Option<u64> {
        self.throttled.get(&cgroup, 0).ok()
    }

    pub(crate) fn losses(&self) -> Option<Losses> {
        Some(self.losses.get(&0, 0).ok()?.0)
    }

    /// The cgroups that have lost a record to a full ring since the last call.
    pub(crate) fn take_overflowed(&mut self) -> Option<Vec<u64>> {
        let cgroups: Vec<_> = self.overflowed.keys().collect::<Result<_, _>>().ok()?;
        cgroups.iter().try_for_each(|cgroup| self.overflowed.remove(cgroup)).ok()?;
        Some(cgroups)
    }

    /// How many runs of each hook the kernel has skipped since the last call.
    pub(crate) fn take_skips(&mut self) -> impl Iterator<Item = (Hook, u64)> {
        self.skips.iter_mut().map(|(hook, skips)| (*hook, skips.take()))
    }

    pub(crate) fn flush_log(&mut self) {
        self.log.flush();
    }
}

fn settings(config: &Config, version: Version, shallowest_level: u32) -> Result<(Settings, Abilities), ProbeError> {
    const CONTROLLER: &str = "memory_cgrp_id";
    let types = btf::KernelTypes::read()?;
    let legacy_controller = match version {
        Version::V1 => types.constant(CONTROLLER).ok_or_else(|| ProbeError::UnknownKernel(CONTROLLER.to_owned()))?,
        Version::V2 => ABSENT,
    };
    let capture_arguments = config.capture_args.into();
    let has_typed_current = types.constant("BPF_FUNC_get_current_task_btf").is_some().into();
    let offsets = types.offsets()?;
    let lacking = FIELDS.iter().zip(offsets).find(|((_, need), offset)| *need == Need::Recorder && *offset == ABSENT);
    if let Some(((field, _), _)) = lacking {
        tracing::warn!(
            field,
            "the kernel lacks a field that the flight recorder reads, so findings will have no cause"
        );
    }
    // That helper came one release after the ability.
    let abilities =
        Abilities { can_record: lacking.is_none(), can_reattach: types.constant("BPF_FUNC_sys_bpf").is_some() };
    let settings = Settings {
        offsets,
        legacy_controller,
        shallowest_level,
        capture_arguments,
        has_typed_current,
        can_record: abilities.can_record.into(),
        compat_mode: if cfg!(target_arch = "x86_64") { 0 } else { 0x10 },
        directory_flag: libc::O_DIRECTORY as u32,
        syscalls: crate::syscalls::table(),
    };
    Ok((settings, abilities))
}

fn take_map<M: TryFrom<Map, Error = MapError>>(object: &mut Ebpf, name: &str) -> Result<M, ProbeError> {
    let map = object.take_map(name).ok_or_else(|| ProbeError::Rejected(format!("it has no map {name}")))?;
    map.try_into().map_err(|error| explain(&error))
}
