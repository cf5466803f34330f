//! The path that a call was about.

use podvitals_abi::{HAS_DIRECTORIES, IS_ROOTED, TEXT_BYTES};

use crate::kernel::{Task, read_string, reload};
use crate::recorder::{Draft, NAME_BYTES};

/// The descriptor that stands for the working directory.
pub const AT_FDCWD: u32 = -100_i32 as u32;
/// How many directories and mounts are climbed.
const MAX_STEPS: usize = 12;

/// Adds the names from an open file or directory up to the root, so that the loader can tell the volume.
#[inline(never)]
pub fn add_directories(draft: &mut Draft, descriptor: u32) {
    climb(draft, descriptor);
}

fn climb(draft: &mut Draft, descriptor: u32) -> Option<()> {
    let task = Task::current();
    let mut place = if descriptor == AT_FDCWD { task.working_directory()? } else { task.file(descriptor)?.place()? };
    let root = task.root()?;
    draft.failure.flags |= HAS_DIRECTORIES;
    for _ in 0..MAX_STEPS {
        if place.is(root) {
            draft.failure.flags |= IS_ROOTED;
            break;
        }
        if let Some(mount_point) = place.mount_point() {
            place = mount_point;
            continue;
        }
        let start = reload(&draft.length) as usize + 1;
        let length = read_string(place.name(), draft.room_at(Some(start).filter(|start| *start < TEXT_BYTES)?));
        draft.length = (start + length) as u64;
        if length >= NAME_BYTES - 1 || start + length >= TEXT_BYTES {
            break;
        }
        place = place.parent()?;
    }
    Some(())
}

/// Whether a program reads this file in passing, also while it dies: for a stack trace, a message or a time stamp.
pub fn is_incidental(draft: &mut Draft) -> bool {
    let ending = reload(&draft.length).wrapping_sub(4) as usize;
    let [a, b, c, d, ..] = *draft.room_at(ending);
    let (start, ending) = (draft.failure.text[0], u32::from_le_bytes([a, b, c, d]));
    let starts = |prefix: &[u8; 8], length: u32| (start ^ u64::from_le_bytes(*prefix)) << (64 - 8 * length) == 0;
    let ends = |suffix: &[u8; 4], length: u32| (ending ^ u32::from_le_bytes(*suffix)) >> (32 - 8 * length) == 0;
    starts(b"/proc/  ", 6)
        || starts(b"/sys/   ", 5)
        || starts(b"/dev/   ", 5) && !starts(b"/dev/shm", 8)
        || starts(b"/etc/loc", 8)
        || ends(b" .py", 3)
        || ends(b".pyc", 4)
        || ends(b" .so", 3)
        || ends(b" .mo", 3)
}
