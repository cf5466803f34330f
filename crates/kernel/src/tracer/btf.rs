//! Finds the members that the probe reads in the running kernel's description of its types.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use btf_rs::{Backend, Btf, BtfType, Type};
use podvitals_abi::{ABSENT, FIELDS, Need};

use crate::ProbeError;
use crate::system::memory_file;

pub(crate) const PATH: &str = "/sys/kernel/btf/vmlinux";

/// The enums whose constants are looked up, beside those that have no name.
const ENUMS: [&str; 3] = ["pid_type", "cgroup_subsys_id", "bpf_func_id"];

pub(super) struct KernelTypes {
    btf: Btf,
    enums: Vec<btf_rs::Enum>,
}

impl KernelTypes {
    pub(super) fn read() -> Result<Self, ProbeError> {
        let btf = map_copy()
            .map_or_else(|| Btf::from_file(PATH), Ok)
            .map_err(|error| ProbeError::NoBtf(error.to_string()))?;
        let types = ENUMS.into_iter().chain([""]).flat_map(|name| btf.resolve_ids_by_name(name)).flatten();
        let enums = types.filter_map(|id| match btf.resolve_type_by_id(id) {
            Ok(Type::Enum(constants)) => Some(constants),
            _ => None,
        });
        Ok(Self { enums: enums.collect(), btf })
    }

    pub(super) fn offsets(&self) -> Result<[u32; FIELDS.len()], ProbeError> {
        let mut offsets = [ABSENT; FIELDS.len()];
        // Each search by name reads every type.
        let mut structs = BTreeMap::new();
        let mut find = |path: &'static str| {
            let (name, steps) = path.split_once('.')?;
            let starts =
                structs.entry(name).or_insert_with(|| self.btf.resolve_types_by_name(name).unwrap_or_default());
            starts.iter().find_map(|start| self.offset(start, steps))
        };
        for (offset, (paths, need)) in offsets.iter_mut().zip(FIELDS) {
            match paths.split('|').find_map(&mut find) {
                Some(found) => *offset = found,
                None if *need == Need::Required => return Err(ProbeError::UnknownKernel((*paths).to_owned())),
                None => tracing::debug!(paths, "the kernel lacks an optional field"),
            }
        }
        Ok(offsets)
    }

    /// The value of an enum's constant.
    pub(super) fn constant(&self, name: &str) -> Option<u32> {
        let mut constants = self.enums.iter().flat_map(|constants| &constants.members);
        constants.find(|constant| self.is_named(*constant, name)).map(btf_rs::EnumMember::val)
    }

    /// Follows `member.index.member`, where an index is a number or a constant.
    fn offset(&self, start: &Type, steps: &str) -> Option<u32> {
        let end = steps.split('.').try_fold((0, start.clone()), |(offset, outer), step| {
            let (further, inner) = self.step(&outer, step)?;
            Some((offset + further, inner))
        });
        Some(end?.0)
    }

    fn step(&self, outer: &Type, step: &str) -> Option<(u32, Type)> {
        match outer {
            Type::Array(array) => {
                let (index, element) = (step.parse().ok().or_else(|| self.constant(step))?, self.type_of(array)?);
                let size = match &element {
                    Type::Struct(element) => element.size(),
                    Type::Ptr(_) => size_of::<u64>(),
                    Type::Int(element) => element.size(),
                    _ => return None,
                };
                Some((index * size as u32, element))
            }
            Type::Struct(outer) | Type::Union(outer) => outer.members.iter().find_map(|member| {
                let offset = member.bit_offset() / 8;
                if self.is_named(member, step) {
                    return Some((offset, self.type_of(member)?));
                }
                let anonymous = self.type_of(member).filter(|_| member.get_name_offset() == Some(0))?;
                self.step(&anonymous, step).map(|(further, inner)| (offset + further, inner))
            }),
            _ => None,
        }
    }

    /// The type of a member or an element, without aliases and qualifiers.
    fn type_of(&self, typed: &dyn BtfType) -> Option<Type> {
        self.btf.chained_type_iter(typed).find(|candidate| {
            !matches!(candidate, Type::Typedef(_) | Type::Const(_) | Type::Volatile(_) | Type::TypeTag(_))
        })
    }

    fn is_named(&self, item: &dyn BtfType, name: &str) -> bool {
        self.btf.resolve_name(item).is_ok_and(|own| own == name)
    }
}

/// Mapped, the types take a few megabytes, and parsed they take tens. Before Linux 6.16 only a copy can be mapped.
fn map_copy() -> Option<Btf> {
    let mut copy = memory_file().ok()?;
    io::copy(&mut File::open(PATH).ok()?, &mut copy).ok()?;
    Btf::from_file_with_backend(format!("/proc/self/fd/{}", copy.as_raw_fd()), Backend::Mmap).ok()
}
