//! What the probe and its loader share. Internal to podvitals: both sides are always built together.
//!
//! Times are nanoseconds since boot, and a cgroup is known by its ID, which is its directory's inode number.

#![no_std]
#![expect(unsafe_code, reason = "plain data is read from bytes")]

/// Types that any bytes are a valid value of.
///
/// # Safety
///
/// The type must be `repr(C)` and hold only integers.
pub unsafe trait Plain: Copy + 'static {
    /// All zeroes.
    // SAFETY: any bytes are a valid value.
    const ZERO: Self = unsafe { core::mem::zeroed() };

    /// The value that `bytes` start with, and the rest of them.
    fn read(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (own, rest) = bytes.split_at_checked(size_of::<Self>())?;
        // SAFETY: there are enough bytes, and any are a valid value.
        Some((unsafe { own.as_ptr().cast::<Self>().read_unaligned() }, rest))
    }
}

// SAFETY: integers, and arrays of them, have no invalid values.
unsafe impl Plain for u8 {}
// SAFETY: as above.
unsafe impl Plain for u32 {}
// SAFETY: as above.
unsafe impl Plain for u64 {}
// SAFETY: as above.
unsafe impl Plain for i64 {}
// SAFETY: as above.
unsafe impl Plain for i32 {}
// SAFETY: as above.
unsafe impl Plain for i16 {}
// SAFETY: as above.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

/// Defines [`Plain`] structs. They have no padding either, which the verifier would see as uninitialised.
macro_rules! plain {
    ($($(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        #[repr(C)]
        pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }

        // SAFETY: it is `repr(C)`, and each field is `Plain` itself.
        unsafe impl $crate::Plain for $name where $($type: $crate::Plain,)* {}
        const _: () = assert!(size_of::<$name>() == 0 $(+ size_of::<$type>())*, "padding");
    )*};
}

/// Defines enums that cross as integers. No code is 0, so that zeroed memory means nothing.
macro_rules! codes {
    ($($(#[$doc:meta])* enum $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $code:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$variant_doc])* $variant = $code,)* }

        impl $name {
            /// The variant with this code.
            pub fn from_code(code: impl Into<u64>) -> Option<Self> {
                match code.into() {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    )*};
}

mod layout;
mod record;
mod state;

pub use layout::*;
pub use record::*;
pub use state::*;
