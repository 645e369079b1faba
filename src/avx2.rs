//! Compares 32 bytes at once, where the processor can.
//!
//! The compiler does not widen a comparison of 16-byte vectors by itself. For a row of CSV, that
//! takes more than twice as many instructions as these do.

use wide::u8x16;

cfg_select! {
    all(target_arch = "x86_64", any(feature = "jobs", feature = "driver")) => {
        use std::arch::x86_64::__m256i;

        use pulp::x86::V3;

        /// Proof that the processor has AVX2. Use it only within `scan::with_wide_instructions`,
        /// because elsewhere each instruction becomes a call.
        #[derive(Clone, Copy)]
        pub(crate) struct Avx2(V3);

        impl Avx2 {
            pub(crate) fn detect() -> Option<Self> {
                V3::try_new().map(Self)
            }

            /// The mask of the bytes from `low` to `high`.
            #[inline(always)]
            pub(crate) fn between(self, bytes: [u8x16; 4], low: u8, high: u8) -> u64 {
                let V3 { avx, avx2, .. } = self.0;
                let least = avx._mm256_set1_epi8(low as i8);
                let leeway = avx._mm256_set1_epi8((high - low) as i8);
                let (mut mask, halves): (u64, [__m256i; 2]) = (0, bytemuck::cast(bytes));
                for half in halves.into_iter().rev() {
                    let above_low = avx2._mm256_sub_epi8(half, least);
                    let limited = avx2._mm256_min_epu8(above_low, leeway);
                    let bits = avx2._mm256_movemask_epi8(avx2._mm256_cmpeq_epi8(limited, above_low));
                    mask = mask << 32 | u64::from(bits as u32);
                }
                mask
            }
        }
    }
    _ => {
        #[derive(Clone, Copy)]
        pub(crate) enum Avx2 {}

        impl Avx2 {
            #[cfg(any(feature = "jobs", feature = "driver"))]
            pub(crate) fn detect() -> Option<Self> {
                None
            }

            pub(crate) fn between(self, _: [u8x16; 4], _: u8, _: u8) -> u64 {
                match self {}
            }
        }
    }
}
