//! Zeroed memory in huge pages. A table that is read at random spends much of its time on page
//! faults and address translation otherwise.

use std::io;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

pub(crate) struct HugePages<T>(MmapMut, PhantomData<T>);

impl<T: Pod> HugePages<T> {
    /// Maps `length` zeroed items. A page takes memory only once it is touched.
    pub(crate) fn zeroed(length: usize) -> io::Result<Self> {
        let map = MmapMut::map_anon(length * size_of::<T>())?;
        // The first 2 MiB keep small pages, so that a table with few keys takes little memory. The
        // kernel may ignore the advice.
        #[cfg(target_os = "linux")]
        if let Some(rest @ 1..) = map.len().checked_sub(2 << 20) {
            let _ = map.advise_range(memmap2::Advice::HugePage, map.len() - rest, rest);
        }
        Ok(Self(map, PhantomData))
    }
}

impl<T: Pod> Deref for HugePages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }
}

impl<T: Pod> DerefMut for HugePages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
