//! `struct sock`, of IPv4 or IPv6.

use podvitals_abi::{ABSENT, Field};

use super::access::{Access, Probed, Struct, require, setting};
use super::cgroup::Cgroup;

const AF_INET6: u16 = 10;
const IPPROTO_TCP: u16 = 6;

#[derive(Clone, Copy)]
pub struct Socket<A>(pub Struct<A>);

/// An IPv4 address as IPv6 writes it.
pub fn mapped(address: u32) -> [u32; 4] {
    [0, 0, 0xffff_u32.to_be(), address]
}

impl<A: Access> Socket<A> {
    pub fn state(self) -> u8 {
        self.0.get(Field::SocketState)
    }

    pub fn is_tcp(self) -> bool {
        self.0.get::<u16>(Field::SocketProtocol) == IPPROTO_TCP
    }

    pub fn port(self) -> u16 {
        self.0.get(Field::SocketPort)
    }

    pub fn peer_port(self) -> u16 {
        u16::from_be(self.0.get(Field::SocketPeerPort))
    }

    pub fn address(self) -> Option<[u32; 4]> {
        self.either(Field::SocketAddress, Field::SocketAddress6)
    }

    pub fn peer(self) -> Option<[u32; 4]> {
        self.either(Field::SocketPeer, Field::SocketPeer6)
    }

    /// The cgroup of the process that made it. A socket knows only that of version 2.
    pub fn cgroup(self) -> Option<Cgroup<Probed>> {
        let address = self.0.probed().get::<u64>(Field::SocketCgroup);
        // Before Linux 5.15, low bits mark a class of version 1 in its place.
        let is_followed = setting(|settings| &settings.legacy_controller) == ABSENT && address & 3 == 0;
        is_followed.then(|| Cgroup(Struct::at(address as *const _)))
    }

    fn either(self, four: Field, six: Field) -> Option<[u32; 4]> {
        if self.0.get::<u16>(Field::SocketFamily) == AF_INET6 {
            require(six).map(|()| self.0.probed().get(six))
        } else {
            Some(mapped(self.0.get(four)))
        }
    }
}
