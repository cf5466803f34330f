//! Data that crosses between the kernel and the loader as bytes.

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
unsafe impl Plain for u16 {}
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
