//! What the flight recorder and the container's log tell of a run in trouble. None of it is kept for a healthy run.

use std::net::SocketAddr;

use super::kernel::{Pressure, Process, Role};
use crate::{Errno, Name, Signal, Span, Time};

facts! {
    /// The container's last failed calls, as they stood at the observation's time.
    #[derive(Default)]
    #[serde(default)]
    pub struct FailedCalls {
        /// Since when every call has been watched. While that is not so, only failed connections are seen.
        pub since: Option<Time>,
        /// Those that no later call made good, by their last time.
        pub calls: Vec<FailedCall>,
        /// The limit on its processes and threads, or its pod's, if that has ever refused one.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub pid_limit: Option<u64>,
    }

    /// One call that failed, or several in a row with one target.
    pub struct FailedCall {
        /// What was tried.
        pub call: Call,
        /// How it failed the last time.
        pub errno: Errno,
        /// What it was tried on.
        pub target: Target,
        /// The `comm` of the process that tried last.
        pub program: Name,
        /// That process's ID on the node, or 0 if the kernel could not tell whose socket it was.
        pub pid: u32,
        /// What that process is to the container. `Child` if the ID is 0.
        pub role: Role,
        /// Its user ID.
        pub user: u32,
        /// The first time in this row.
        pub first: Time,
        /// The last.
        pub last: Time,
        /// How often.
        pub count: u32,
        /// How many files the container has opened or made since, processes started, and sockets connected or bound.
        /// Exec sessions do not count, nor what a runtime reads to print a stack trace. Null if calls were not watched.
        pub work_after: Option<u32>,
        /// An earlier failure of it was made good by a retry, or by another address.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub has_recovered: bool,
        /// A healthy run of the same workload on this node had it too.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub is_usual: bool,
        /// The capability that the kernel looked for and missed, as a manifest names it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub capability: Option<Name>,
        /// The system call, for `Change` and `Other`. One with no known name is its number.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub syscall: Option<Name>,
        /// With `EMFILE`, the process's limit on open files.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub limit: Option<u64>,
    }

    /// What a failed call tried.
    #[derive(Copy, Hash)]
    pub enum Call {
        /// To open a file for reading.
        Open,
        /// To open a file for writing, or to make one or a directory.
        Create,
        /// To look at a file, test its permissions or enter a directory.
        Stat,
        /// To rename or remove a file, or to set its owner, mode or times.
        Change,
        /// To write to an open file.
        Write,
        /// To run a program. The runtime's own helper is seen for this and for `Interpreter`, and for nothing else.
        Exec,
        /// To load a script's interpreter or a binary's loader. The `Exec` of that program fails right after.
        Interpreter,
        /// To connect. `ETIMEDOUT` is no answer so far, whether or not anyone has given up.
        Connect,
        /// To bind a socket.
        Bind,
        /// To look up a name in DNS. `ENOENT` is no such name and `EIO` a server that failed or refused. `ETIMEDOUT` is
        /// no answer so far, and then the times are those of the questions.
        Resolve,
        /// To start a process or a thread.
        Fork,
        /// Any other system call. `ENOSYS` means that seccomp killed the process for it.
        Other,
    }

    /// What a call was tried on. Text is masked, and `…` stands for what was cut off.
    #[derive(Hash)]
    pub enum Target {
        /// Nothing that is recorded.
        None,
        /// A file or a Unix socket. It is relative only if the program named it so and it does not exist.
        Path(String),
        /// An IP address and port.
        Address(SocketAddr),
        /// A DNS name, the shortest of those that the search path made of it.
        Host(String),
    }

    /// A fault that a process had a handler for, reported when that process ends badly.
    pub struct CaughtFault {
        /// Whose.
        pub process: Process,
        /// Which.
        pub signal: Signal,
        /// The address that it touched.
        pub address: u64,
        /// The thread ended inside the handler, as a JVM's does. A fault that it returned from is at most 5 s old.
        pub died_in_handler: bool,
        /// The handler has a stack of its own, as Go's does and a JVM's does not.
        pub on_own_stack: bool,
    }

    /// What the container was doing at the observation's time. Its exec sessions are left out.
    #[derive(Default)]
    #[serde(default)]
    pub struct Activity {
        /// The time that the next three cover, up to now: from about one second to about ten.
        pub window: Span,
        /// CPU time used.
        pub cpu: Span,
        /// Time spent throttled, summed over CPUs.
        pub throttled: Span,
        /// Time stalled, where that is known.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub pressure: Option<Pressure>,
        /// Its threads, with like ones as a count.
        pub threads: Vec<Threads>,
        /// Its TCP sockets: those that listen, and a few of its connections of each sort.
        pub sockets: Vec<Socket>,
        /// It has more threads or open files than were looked at, so nothing follows from what is absent.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub is_partial: bool,
    }

    /// Threads of one program that are in one state.
    pub struct Threads {
        /// Their processes' `comm`.
        pub program: Name,
        /// What they do.
        pub state: ThreadState,
        /// How many.
        pub count: u32,
    }

    /// What a thread does or waits for.
    #[derive(Copy)]
    pub enum ThreadState {
        /// It runs, or would if it had a CPU.
        Running,
        /// It is in uninterruptible sleep, nearly always for a disk or a network file system.
        Disk,
        /// It waits on a futex with no time limit: a lock, or an idle pool's queue.
        Lock,
        /// It waits for `flock` or `fcntl` to give it a file.
        FileLock,
        /// It sleeps for a set time, or waits on a futex with a time limit.
        Timer,
        /// It is blocked in a read, write or connect of the TCP connection with this peer.
        Peer(SocketAddr),
        /// It waits for a connection, or in poll, select or epoll.
        Events,
        /// It waits for a child or for a signal, as shells and inits do.
        Child,
        /// Anything else, such as a pipe.
        Other,
    }

    /// A TCP socket, with its like as a count.
    #[derive(Copy)]
    pub struct Socket {
        /// Its sort.
        pub state: SocketState,
        /// Its own address.
        pub local: SocketAddr,
        /// The other end, unless it listens.
        pub peer: Option<SocketAddr>,
        /// The time since data last went either way, or since it began to connect: the least of its like.
        pub idle: Span,
        /// The last data was a request that has no answer yet: received if it is `Inbound`, and sent if `Outbound`.
        pub is_unanswered: bool,
        /// How many have its state, `is_unanswered`, and local port if `Inbound` or else peer. For one that listens,
        /// the connections that wait to be accepted.
        pub count: u32,
    }

    /// What sort of TCP socket.
    #[derive(Copy)]
    pub enum SocketState {
        /// It listens.
        Listening,
        /// It has not been answered yet.
        Connecting,
        /// A client's connection to a port that the container listens or listened on.
        Inbound,
        /// A connection that the container made.
        Outbound,
    }

    /// What a run last said, masked. Only those who may read the pod's log may see it.
    pub struct LastWords {
        /// Where it said so.
        pub source: WordsSource,
        /// At most 20 lines and 4 KiB, oldest first. A log with none is that of a run that wrote nothing.
        pub lines: Vec<String>,
        /// When the last line of a log was written.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub written: Option<Time>,
    }

    /// Where a run's last words are from.
    #[derive(Copy, Hash)]
    pub enum WordsSource {
        /// Its standard output and error.
        Log,
        /// Its termination message.
        TerminationMessage,
    }
}
