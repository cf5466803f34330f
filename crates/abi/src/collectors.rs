//! What each collector declares: its hooks, records and budgets, and the kernel's fields that it reads.

use crate::common::{Attachment, Comm, Header, Need, Process, Quota};

/// How much of a command line is read: enough for an interpreter, a script's path, and what a digest covers.
pub const ARGUMENT_BYTES: usize = 768;

// The cgroups' hooks are last: a container is followed only once all that it does can be seen.
hooks! {
    /// A program starts.
    Exec = "exec", Tracepoint "sched_process_exec";
    /// A thread ends.
    Exit = "exit", Tracepoint "sched_process_exit";
    /// A signal is sent.
    Signal = "signal", Tracepoint "signal_generate";
    /// The OOM killer marks the victim that the signal's hook has described.
    OomKill = "oom_kill", Tracepoint "mark_victim", needs Signal;
    /// The OOM killer has chosen.
    OomScope = "oom_scope", Fentry "oom_kill_process";
    /// A throttled cgroup may run again.
    Throttle = "throttle", Fentry "unthrottle_cfs_rq";
    /// A TCP socket begins to listen.
    Listen = "listen", Fentry "inet_csk_listen_start";
    /// A system call returns.
    Calls = "calls", Tracepoint "sys_exit" when armed, needs Exec;
    /// A TCP socket begins to connect, or has its outcome.
    Connect = "connect", Tracepoint "inet_sock_set_state" when armed, needs Calls;
    /// A TCP segment is sent again.
    Retransmit = "retransmit", Tracepoint "tcp_retransmit_skb", needs Connect;
    /// A socket gets an error.
    SocketError = "socket_error", Fentry "sock_def_error_report", needs Connect;
    /// A script's interpreter or a binary's loader has been looked for.
    Interpreter = "interpreter", Fexit "open_exec" when armed, needs Calls;
    /// A capability has been checked.
    Capability = "capability", Fexit "security_capable" when armed, needs Calls;
    /// A UDP datagram has been read.
    DnsAnswer = "dns_answer", Fentry "skb_consume_udp" when armed, needs Calls;
    /// One is sent over IPv4.
    DnsQuery = "dns_query", Fentry "ip_send_skb" when armed, needs DnsAnswer;
    /// One is sent over IPv6.
    DnsQuery6 = "dns_query6", Fentry "ip6_send_skb" when armed, needs DnsAnswer;
    /// The loader asks about a thread or a socket.
    Inspect = "inspect", OnDemand "inspect", needs Calls;
    /// A cgroup is removed.
    CgroupRemove = "cgroup_remove", Tracepoint "cgroup_rmdir";
    /// A cgroup is made.
    CgroupCreate = "cgroup_create", Tracepoint "cgroup_mkdir";
}

codes! {
    /// Which record follows its [`Header`].
    enum Kind {
        /// A [`Created`].
        Created = 1,
        /// The container's cgroup was removed.
        Removed = 2,
        /// An [`Exec`] or, if it is longer, an [`ExecWithArguments`].
        Exec = 3,
        /// An [`Exit`].
        Exit = 4,
        /// A [`Signal`].
        Signal = 5,
        /// A [`KernelKill`].
        KernelKill = 6,
        /// A [`Victim`].
        Victim = 7,
        /// The cgroup, which is of the CPU controller, was throttled after a quiet time.
        Throttled = 8,
        /// A [`Listen`].
        Listen = 9,
        /// A [`Fault`].
        Fault = 10,
        /// A connection failed while the armed hooks were not attached.
        Unwatched = 11,
    }

    /// What is known of the limit behind a kill.
    enum Limit {
        /// Nothing.
        Unseen = 1,
        /// It was the node's memory.
        Node = 2,
        /// It was a cgroup's.
        Cgroup = 3,
    }
}

plain! {
    /// A cgroup was made that is named like a container's.
    struct Created {
        /// Its header.
        header: Header,
        /// Its path from the hierarchy's true root, up to a NUL.
        path: [u8; 1024],
    }

    /// A program started.
    struct Exec {
        /// Its header.
        header: Header,
        /// Who started it.
        process: Process,
        /// The container's quota at the time.
        quota: Quota,
        /// Its `oom_score_adj`.
        score_adjust: i64,
        /// The file's path, up to a NUL.
        path: [u8; 256],
        /// The path of the interpreter that the kernel loaded in its place, up to a NUL. Empty if there was none.
        interpreter: [u8; 128],
    }

    /// A program started, and its command line matters.
    struct ExecWithArguments {
        /// The exec.
        exec: Exec,
        /// The size of the whole command line.
        length: u64,
        /// As much of it as fits, each word ending in NUL.
        arguments: [u8; ARGUMENT_BYTES],
    }

    /// A process ended.
    struct Exit {
        /// Its header.
        header: Header,
        /// Who ended.
        process: Process,
        /// The container's quota at the time, since its files may be gone before they can be read.
        quota: Quota,
        /// Its parent's name.
        parent: Comm,
        /// As `wait` gives it.
        status: u64,
    }

    /// A signal was sent.
    struct Signal {
        /// Its header.
        header: Header,
        /// To whom.
        target: Process,
        /// With SIGKILL, the stop signals that the target was ready for.
        handles: u64,
        /// The sender's name, unless it was the kernel.
        sender: Comm,
        /// The sender's ID, or 0.
        sender_pid: u32,
        /// Which signal.
        number: u8,
        /// An [`Origin`](crate::Origin).
        origin: u8,
        /// A [`SignalResult`](crate::SignalResult).
        result: u8,
        /// Whether this signal from the host to the container's init is the first in a while.
        begins_stop: u8,
    }

    /// The kernel sent SIGKILL. It was the OOM killer if a [`Victim`] follows.
    struct KernelKill {
        /// The signal.
        signal: Signal,
        /// The target's resident pages: anonymous, file and shared. All 0 if unknown.
        resident: [u64; 3],
        /// A [`Limit`].
        limit: u64,
        /// That limit in pages.
        limit_pages: u64,
        /// How many levels below the container's cgroup the limit was set; negative if above.
        limit_depth: i32,
        /// The target's `oom_score_adj`.
        score_adjust: i32,
    }

    /// The OOM killer owned up to a [`KernelKill`].
    struct Victim {
        /// Its header.
        header: Header,
        /// Whom it killed.
        pid: u64,
    }

    /// A TCP socket began to listen.
    struct Listen {
        /// Its header.
        header: Header,
        /// Its IPv6 address, or its IPv4 address mapped to one, in network order.
        address: [u32; 4],
        /// Its port.
        port: u64,
    }

    /// A thread that had caught a fault ended badly. The header has the time of the fault.
    struct Fault {
        /// Its header.
        header: Header,
        /// Its process.
        process: Process,
        /// The address that it touched.
        address: u64,
        /// The signal.
        signal: u32,
        /// Whether it was still in the handler.
        is_in_handler: u16,
        /// Whether it has a stack for handlers.
        has_own_stack: u16,
    }
}

plain! {
    /// How much of each budget a container has used. Time refills them, and so does a stop.
    #[repr(align(8))]
    struct Spent {
        /// Signals to its init, by number modulo 32.
        init_signals: [u8; 32],
        /// Signals to children, likewise.
        child_signals: [u8; 32],
        /// Execs by its init.
        init_execs: u8,
        /// Programs that children started, beyond those that there is room to remember.
        further_programs: u8,
        /// Children that failed soon after their start.
        failures: u8,
        /// Children that failed later, as workers do.
        worker_failures: u8,
        /// Children that crashed.
        crashes: u8,
        /// Children killed at the end that were ready for a stop signal.
        swept_ready: u8,
        /// Other children killed at the end.
        swept: u8,
        /// Sockets that began to listen.
        listens: u8,
        /// The port and address of the latest, whose repeats cost nothing.
        last_listen: u64,
        /// Faults that a thread ended in the handler of, and others.
        faults: [u8; 2],
        /// Padding.
        unused: [u8; 6],
    }

    /// The same for what is only of interest in a stop. Each signal from the host to its init refills these.
    #[repr(align(8))]
    struct SpentInStop {
        /// Execs by children.
        execs: u8,
        /// Exits of children that were there before it.
        exits: u8,
        /// Exits of children that it started.
        cleanup_exits: u8,
        /// Padding.
        unused: [u8; 5],
    }
}

fields! {
    Required {
        TaskFlags = "task_struct.flags",
        TaskProcessId = "task_struct.tgid",
        TaskThreadId = "task_struct.pid",
        TaskName = "task_struct.comm",
        TaskStarted = "task_struct.start_boottime",
        TaskLeader = "task_struct.group_leader",
        TaskParent = "task_struct.real_parent",
        TaskPid = "task_struct.thread_pid",
        TaskPidLink = "task_struct.pid_links",
        TaskExitCode = "task_struct.exit_code",
        TaskMemory = "task_struct.mm",
        TaskGroup = "task_struct.signal",
        TaskHandlers = "task_struct.sighand",
        TaskBlocked = "task_struct.blocked",
        TaskBlockedBeforeWait = "task_struct.real_blocked",
        TaskCgroups = "task_struct.cgroups",
        TaskCgroupsLink = "task_struct.cg_list",
        GroupFlags = "signal_struct.flags",
        GroupLive = "signal_struct.live",
        GroupThreads = "signal_struct.nr_threads",
        GroupExitCode = "signal_struct.group_exit_code",
        GroupScoreAdjust = "signal_struct.oom_score_adj",
        GroupSession = "signal_struct.pids.PIDTYPE_SID",
        FirstHandler = "sighand_struct.action.0.sa.sa_handler",
        SecondHandler = "sighand_struct.action.1.sa.sa_handler",
        SignalCode = "kernel_siginfo.si_code",
        PidLevel = "pid.level",
        PidOwner = "pid.tasks.PIDTYPE_PID",
        PidNumber = "pid.numbers.0.nr",
        PidNextNumber = "pid.numbers.1.nr",
        ArgumentsStart = "mm_struct.arg_start",
        ArgumentsEnd = "mm_struct.arg_end",
        ExecPath = "linux_binprm.filename",
        ExecInterpreter = "linux_binprm.interp",
        CgroupsUnified = "css_set.dfl_cgrp",
        CgroupsTasks = "css_set.tasks",
        StateCgroup = "cgroup_subsys_state.cgroup",
        CgroupParent = "cgroup.self.parent",
        CgroupLevel = "cgroup.level",
        CgroupNode = "cgroup.kn",
        CgroupRoot = "cgroup.root",
        RootHierarchy = "cgroup_root.hierarchy_id",
        RootControllers = "cgroup_root.subsys_mask",
        NodeId = "kernfs_node.id",
        NodeName = "kernfs_node.name",
    }
    Optional {
        CgroupsMemory = "css_set.subsys.memory_cgrp_id",
        ResidentAnon = "mm_struct.rss_stat.MM_ANONPAGES.count|mm_struct.rss_stat.count.MM_ANONPAGES",
        ResidentFile = "mm_struct.rss_stat.MM_FILEPAGES.count|mm_struct.rss_stat.count.MM_FILEPAGES",
        ResidentShmem = "mm_struct.rss_stat.MM_SHMEMPAGES.count|mm_struct.rss_stat.count.MM_SHMEMPAGES",
        OomLimited = "oom_control.memcg",
        OomPages = "oom_control.totalpages",
        LimitedCgroup = "mem_cgroup.css.cgroup",
        TaskQuota = "task_struct.sched_task_group",
        QueueQuota = "cfs_rq.tg",
        QuotaParent = "task_group.parent",
        QuotaCgroup = "task_group.css.cgroup",
        QuotaPeriods = "task_group.cfs_bandwidth.nr_periods",
        QuotaThrottledPeriods = "task_group.cfs_bandwidth.nr_throttled",
        QuotaThrottled = "task_group.cfs_bandwidth.throttled_time",
        SocketFamily = "sock_common.skc_family",
        SocketPort = "sock_common.skc_num",
        SocketAddress = "sock_common.skc_rcv_saddr",
        SocketAddress6 = "sock_common.skc_v6_rcv_saddr",
        SocketPeer6 = "sock_common.skc_v6_daddr",
    }
    Recorder {
        SocketPeerPort = "sock_common.skc_dport",
        SocketPeer = "sock_common.skc_daddr",
        SocketState = "sock_common.skc_state",
        SocketProtocol = "sock.sk_protocol",
        SocketError = "sock.sk_err",
        SocketSoftError = "sock.sk_err_soft",
        SocketBacklog = "sock.sk_ack_backlog",
        SocketCgroup = "sock.sk_cgrp_data.cgroup|sock.sk_cgrp_data.val",
        SocketFile = "socket.file",
        SocketInner = "socket.sk",
        TcpLastSent = "tcp_sock.lsndtime",
        TcpLastReceived = "inet_connection_sock.icsk_ack.lrcvtime",
        TcpSent = "tcp_sock.bytes_sent",
        TcpReceived = "tcp_sock.bytes_received",
        TcpFirstTry = "tcp_sock.retrans_stamp",
        PacketHead = "sk_buff.head",
        PacketTail = "sk_buff.tail",
        PacketTransport = "sk_buff.transport_header",
        RegistersSyscall = "pt_regs.orig_ax|pt_regs.syscallno",
        RegistersMode = "pt_regs.cs|pt_regs.pstate",
        RegistersFirst = "pt_regs.di|pt_regs.orig_x0",
        RegistersSecond = "pt_regs.si|pt_regs.regs.1",
        RegistersThird = "pt_regs.dx|pt_regs.regs.2",
        RegistersFourth = "pt_regs.r10|pt_regs.regs.3",
        TaskState = "task_struct.__state|task_struct.state",
        TaskStack = "task_struct.stack",
        TaskHandlerStack = "task_struct.sas_ss_size",
        TaskFiles = "task_struct.files",
        TaskDirectories = "task_struct.fs",
        GroupFileLimit = "signal_struct.rlim.7.rlim_cur",
        FilesTable = "files_struct.fdt",
        TableSize = "fdtable.max_fds",
        TableFiles = "fdtable.fd",
        TableOpen = "fdtable.open_fds",
        FileMount = "file.f_path.mnt",
        FileEntry = "file.f_path.dentry",
        FileData = "file.private_data",
        RootMount = "fs_struct.root.mnt",
        RootEntry = "fs_struct.root.dentry",
        WorkingMount = "fs_struct.pwd.mnt",
        WorkingEntry = "fs_struct.pwd.dentry",
        EntryParent = "dentry.d_parent",
        EntryName = "dentry.d_name.name",
        MountInner = "mount.mnt",
        MountRoot = "mount.mnt.mnt_root",
        MountParent = "mount.mnt_parent",
        MountPoint = "mount.mnt_mountpoint",
        FaultAddress = "kernel_siginfo._sifields._sigfault._addr",
        SeccompSyscall = "kernel_siginfo._sifields._sigsys._syscall",
    }
}
