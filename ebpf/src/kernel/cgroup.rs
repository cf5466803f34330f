//! `struct cgroup`.

use podvitals_abi::{ABSENT, Field};

use super::access::{Access, Struct, read_string, setting};

#[derive(Clone, Copy)]
pub struct Cgroup<A>(pub Struct<A>);

impl<A: Access> Cgroup<A> {
    pub fn id(self) -> Option<u64> {
        Some(self.0.follow(Field::CgroupNode)?.get(Field::NodeId))
    }

    pub fn parent(self) -> Option<Self> {
        self.0.follow(Field::CgroupParent)?.follow(Field::StateCgroup).map(Self)
    }

    /// How far below the root it is.
    pub fn level(self) -> i32 {
        self.0.get(Field::CgroupLevel)
    }

    /// Copies its directory's name, and returns the length.
    pub fn name(self, into: &mut [u8]) -> Option<usize> {
        Some(read_string(self.0.follow(Field::CgroupNode)?.get::<u64>(Field::NodeName) as *const u8, into))
    }

    /// Whether it is in the one hierarchy that containers are known by. IDs repeat between hierarchies.
    pub fn is_followed(self) -> bool {
        self.0.follow(Field::CgroupRoot).is_some_and(|root| match setting(|settings| &settings.legacy_controller) {
            ABSENT => root.get::<u32>(Field::RootHierarchy) == 0,
            controller => root.get::<u32>(Field::RootControllers) >> (controller & 31) & 1 == 1,
        })
    }
}
