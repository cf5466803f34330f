//! A look at a container's threads and sockets. The loader takes it a step at a time, so no hook has to loop.

use crate::common::Comm;

/// How many of a process's descriptors are looked at.
pub const INSPECTED_FILES: usize = 1024;

codes! {
    /// What the program `inspect` is asked. Its further arguments are the container's cgroup, a link, and a descriptor.
    enum Step {
        /// To describe the thread at a link of the container's list, or with 0 the first.
        Thread = 1,
        /// To describe a descriptor of that thread, if it is a TCP socket.
        Socket = 2,
    }

    /// What it returns, unless the list changed under it or there is no such socket.
    enum Inspected {
        /// It has written its part of the [`Inspection`].
        Described = 1,
        /// The link is the list's end.
        End = 2,
    }
}

plain! {
    /// What the last steps found.
    struct Inspection {
        /// A thread.
        thread: InspectedThread,
        /// A socket.
        socket: InspectedSocket,
    }

    /// A thread, as it is now.
    struct InspectedThread {
        /// Its link in the list.
        link: u64,
        /// The next one.
        next: u64,
        /// Its process's name.
        name: Comm,
        /// The first four arguments of its system call.
        arguments: [u64; 4],
        /// That call's number. It means something only while the thread sleeps.
        syscall: u32,
        /// The scheduler's state.
        state: u32,
        /// Its process's ID.
        pid: u32,
        /// A [`Role`](crate::Role).
        role: u32,
        /// The size of its table of descriptors.
        table_size: u64,
        /// A bit for each that is open.
        open: [u64; INSPECTED_FILES / 64],
    }

    /// A TCP socket, as it is now.
    struct InspectedSocket {
        /// Its own address, as in [`Listen`](crate::Listen).
        local: [u32; 4],
        /// The other end's.
        peer: [u32; 4],
        /// Bytes of data that it has sent.
        sent: u64,
        /// Bytes that it has received.
        received: u64,
        /// Jiffies since it last sent data.
        since_sent: u32,
        /// Jiffies since it last received any.
        since_received: u32,
        /// Milliseconds since its first SYN, while it connects.
        connecting: u32,
        /// Connections that wait to be accepted, if it listens.
        backlog: u32,
        /// Its own port.
        local_port: u16,
        /// The other end's.
        peer_port: u16,
        /// Its TCP state.
        state: u32,
    }
}
