//! What the loader finds out about the running kernel, and sets as constants of the programs.

use crate::collectors::FIELDS;

/// Stands for an offset or index that this kernel does not have.
pub const ABSENT: u32 = u32::MAX;

plain! {
    /// The programs' constants. The verifier knows their values, so it checks each read and drops the unused branches.
    struct Settings {
        /// The offset of each [`Field`](crate::Field) in bytes, or [`ABSENT`].
        offsets: [u32; FIELDS.len()],
        /// On cgroup v1, the number of the memory controller, whose hierarchy the probe follows. [`ABSENT`] on v2.
        legacy_controller: u32,
        /// No container's cgroup is closer to the root than this, so most of the node's own tasks cost no lookup.
        shallowest_level: u32,
        /// Whether every reported exec carries its arguments, not only an exec session's.
        capture_arguments: u32,
        /// Whether the kernel can give the current task with its type, as it does from Linux 5.11.
        has_typed_current: u32,
        /// Whether the kernel has every field that the flight recorder needs.
        can_record: u32,
        /// Bit 4 of `pt_regs.cs` or `pt_regs.pstate` in a 32-bit program, whose system calls have other numbers.
        compat_mode: u32,
        /// `O_DIRECTORY`, which differs by architecture.
        directory_flag: u32,
        /// For each system call its [`Call`](crate::Call), and perhaps [`AT_DIRECTORY`](crate::AT_DIRECTORY).
        syscalls: [u8; 512],
    }
}
