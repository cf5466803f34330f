//! Reading kernel memory, and the loader's constants.

use core::ffi::c_void;
use core::marker::PhantomData;
use core::ptr;

use aya_ebpf::helpers::{bpf_ktime_get_boot_ns, bpf_probe_read_kernel, generated};
use podvitals_abi::{ABSENT, Field, Plain, Settings};

#[unsafe(no_mangle)]
static SETTINGS: Settings = Settings::ZERO;

/// Reads one of the loader's constants, which the compiler must not take to be the zero that it sees.
pub fn setting(pick: impl FnOnce(&Settings) -> &u32) -> u32 {
    // SAFETY: it is a reference.
    unsafe { ptr::read_volatile(pick(&SETTINGS)) }
}

pub(super) fn offset(field: Field) -> usize {
    setting(|settings| &settings.offsets[field as usize]) as usize
}

/// What the loader knows a system call to be.
pub fn syscall(number: u32) -> u8 {
    // SAFETY: it is a reference.
    SETTINGS.syscalls.get(number as usize).map_or(0, |call| unsafe { ptr::read_volatile(call) })
}

/// Reads a value in a map anew. Neither the compiler nor the verifier then knows it, so paths that differ in it merge.
pub fn reload<T: Plain>(value: &T) -> T {
    // SAFETY: it is a reference.
    unsafe { ptr::read_volatile(value) }
}

/// A hook's argument as a plain number. The verifier allows no arithmetic on one that it knows to be a pointer.
pub fn raw_argument(context: *const c_void, index: usize) -> u64 {
    Probed::read(context.cast::<u64>().wrapping_add(index).cast())
}

/// Goes on only if the kernel has an optional field.
pub fn require(field: Field) -> Option<()> {
    (offset(field) != ABSENT as usize).then_some(())
}

pub fn now() -> u64 {
    // SAFETY: the helper takes no arguments.
    unsafe { bpf_ktime_get_boot_ns() }
}

/// Copies a string of the kernel's, cut short if need be, and returns its length.
pub fn read_string(string: *const u8, into: &mut [u8]) -> usize {
    // SAFETY: the helper checks the source, and is given the true size of the destination.
    let size =
        unsafe { generated::bpf_probe_read_kernel_str(into.as_mut_ptr().cast(), into.len() as u32, string.cast()) };
    (size - 1).max(0) as usize
}

/// The same for a string of the current process's.
pub fn read_user_string(string: u64, into: &mut [u8]) -> usize {
    // SAFETY: the helper checks the source, and is given the true size of the destination.
    let size =
        unsafe { generated::bpf_probe_read_user_str(into.as_mut_ptr().cast(), into.len() as u32, string as *const _) };
    (size - 1).max(0) as usize
}

/// Adds 1, safely against other CPUs.
pub fn count(counter: &mut u64) {
    // SAFETY: it is a reference. Linux 5.10 has only this atomic instruction, which `core` does not offer.
    unsafe { core::arch::asm!("lock *(u64 *)({} + 0) += {}", in(reg) ptr::from_mut(counter), in(reg) 1u64) }
}

/// A way to read kernel memory. Either gives 0 for an address that faults.
pub trait Access: Copy {
    fn read<T: Plain>(address: *const u8) -> T;
}

/// By a plain load, for what is reached from a hook's arguments. The verifier checks it against the kernel's types.
#[derive(Clone, Copy)]
pub struct Typed;

/// By a helper call, which is several times slower and takes any address.
#[derive(Clone, Copy)]
pub struct Probed;

impl Access for Typed {
    fn read<T: Plain>(address: *const u8) -> T {
        // SAFETY: the verifier proves the load, and the kernel catches a fault.
        unsafe { address.cast::<T>().read_volatile() }
    }
}

impl Access for Probed {
    fn read<T: Plain>(address: *const u8) -> T {
        // SAFETY: the helper checks the address, and any bytes are a `T`.
        unsafe { bpf_probe_read_kernel(address.cast::<T>()) }.unwrap_or(T::ZERO)
    }
}

/// A kernel struct.
#[derive(Clone, Copy)]
pub struct Struct<A>(*const u8, PhantomData<A>);

impl<A: Access> Struct<A> {
    pub fn at(address: *const c_void) -> Self {
        Self(address.cast(), PhantomData)
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    /// The same struct, for members that the verifier refuses a plain load from.
    pub fn probed(self) -> Struct<Probed> {
        Struct(self.0, PhantomData)
    }

    pub fn get<T: Plain>(self, field: Field) -> T {
        A::read(self.address_of(field))
    }

    /// The struct that a field points to.
    pub fn follow(self, field: Field) -> Option<Self> {
        let address = self.get::<u64>(field) as *const c_void;
        (!address.is_null()).then(|| Self::at(address))
    }

    /// A member of an array's element, given the same member of its first two.
    pub(super) fn element<T: Plain>(self, first: Field, second: Field, index: usize) -> T {
        // The mask changes nothing, but older verifiers lose the bounds of a product.
        let distance = (index * (offset(second) - offset(first))) & 0xffff;
        Probed::read(self.address_of(first).wrapping_add(distance))
    }

    pub(super) fn address_of(self, field: Field) -> *const u8 {
        self.0.wrapping_add(offset(field))
    }
}

impl Struct<Probed> {
    /// The struct whose `member` is at this address.
    pub fn around(address: u64, member: Field) -> Self {
        Self::at((address as usize).wrapping_sub(offset(member)) as *const _)
    }
}
