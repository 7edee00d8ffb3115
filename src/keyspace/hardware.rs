//! Hints to the processor and the kernel. They change no result, and are the crate's only `unsafe`.
//!
//! A large keyspace misses the cache and the TLB on every request; `docs/performance.md` has what each hint saves.
#![allow(unsafe_code)]

/// Starts loading the item at `index` into the cache. Any index is fine.
#[inline]
pub(super) fn prefetch<T>(items: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and cannot fault, whatever the address, and every x86-64 has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(items.as_ptr().wrapping_add(index).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (items, index);
}

/// An empty vector with this capacity, behind huge pages if it is large and the kernel has them.
pub(super) fn with_huge_pages<T>(capacity: usize) -> Vec<T> {
    let items = Vec::<T>::with_capacity(capacity);
    #[cfg(target_os = "linux")]
    {
        const PAGE: usize = 4096;
        const WORTH_IT_FROM: usize = 2 << 20;
        let bytes = items.capacity() * size_of::<T>();
        if bytes >= WORTH_IT_FROM {
            // From the start of its first page: advice on part of a mapping would split it, and it could then not be resized in place.
            let start = items.as_ptr().cast::<u8>().cast_mut();
            let offset = start.addr() % PAGE;
            // SAFETY: this advice changes how pages are backed, never their contents or rights. If it fails, nothing changes.
            unsafe { libc::madvise(start.wrapping_sub(offset).cast(), bytes + offset, libc::MADV_HUGEPAGE) };
        }
    }
    items
}
