//! TCP sockets that begin to listen. The hook runs only in `listen`, so traffic costs nothing.

use aya_ebpf::macros::fentry;
use aya_ebpf::programs::FEntryContext;
use podvitals_abi::{Field, Kind, Listen};

use crate::container::{self, spend};
use crate::kernel::{Probed, Socket, Struct, Task, now, require};
use crate::report::{self, Delivery};

const LISTENS: u8 = 16;

/// Unlike `inet_listen`, this is also on the way of Multipath TCP, which Go's servers use.
#[fentry]
fn inet_csk_listen_start(context: FEntryContext) {
    on_listen(Socket(Struct::at(context.arg(0))));
}

fn on_listen(socket: Socket<Probed>) -> Option<()> {
    require(Field::SocketPort)?;
    // A socket that was not bound gets a port that no probe can know.
    let port = u64::from(Some(socket.port()).filter(|port| *port != 0)?);
    let mut container = container::of(Task::current())?;
    let address = socket.address()?;
    let spent = container.budgets(now());
    // With SO_REUSEPORT each worker has a socket of its own.
    let key = port << 32 | u64::from(address[3]);
    if core::mem::replace(&mut spent.last_listen, key) == key {
        return None;
    }
    if spend(&mut spent.listens, LISTENS) {
        Delivery::Soon.send(&Listen { header: report::header(Kind::Listen, container.id), address, port });
    } else {
        container.skip();
    }
    Some(())
}
