//! Cuts many rows at once, if they have no quotes and are all of one width.

use memchr::{memchr, memrchr};

use crate::avx2::Avx2;
use crate::scan::{self, with_wide_instructions};

/// The spans of this many bytes fit in the L1 cache.
pub const PIECE: usize = 8 << 10;
/// Fewer bytes than this are cut faster row by row.
const LEAST: usize = 512;

#[derive(Default)]
pub struct PlainRows {
    ends: Vec<u32>,
    spans: Vec<[u32; 2]>,
}

impl PlainRows {
    /// The start and end of each field in some of the first rows of `text`, or in none. `quote` is
    /// the byte that a plain row lacks.
    #[inline(never)]
    pub fn cut(
        &mut self,
        text: &[u8],
        delimiter: u8,
        quote: Option<u8>,
        width: usize,
    ) -> &[[u32; 2]] {
        let text = &text[..text.len().min(PIECE)];
        let text = &text[..quote.and_then(|quote| memchr(quote, text)).unwrap_or(text.len())];
        let text = &text[..memrchr(b'\n', text).map_or(0, |last| last + 1)];
        if text.len() < LEAST || width == 0 {
            return &[];
        }
        with_wide_instructions(
            #[inline(always)]
            || self.cut_all(text, delimiter, width),
        )
    }

    #[inline(always)]
    fn cut_all(&mut self, text: &[u8], delimiter: u8, width: usize) -> &[[u32; 2]] {
        let (mut rows, avx2) = (0, Avx2::detect());
        scan::positions(
            text,
            u8::from(delimiter == 0),
            &mut self.ends,
            #[inline(always)]
            |lanes| {
                let feeds = lanes.using(avx2).equal(b'\n');
                rows += feeds.count_ones() as usize;
                feeds | lanes.using(avx2).equal(delimiter)
            },
        );
        let ends = &self.ends[..];
        // If each row's last mark is a line feed, there is none left for any other place.
        let ends_line = |row: &[u32]| text[row[width - 1] as usize] == b'\n';
        if ends.len() != rows * width || !ends.chunks_exact(width).all(ends_line) {
            return &[];
        }
        self.spans.clear();
        self.spans.push([0, ends[0]]);
        self.spans.extend(ends.iter().zip(&ends[1..]).map(|(&before, &end)| [before + 1, end]));
        &self.spans
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;

    #[test]
    fn rows_are_cut_as_by_a_plain_split_or_not_at_all() {
        let (mut random, mut plain, mut taken) =
            (fastrand::Rng::with_seed(5), PlainRows::default(), 0);
        for _ in 0..400 {
            let (width, rarity, mut text) =
                (random.usize(1..9), random.usize(50..9000), Vec::new());
            for field in 1..random.usize(..3000) {
                text.extend(std::iter::repeat_n(b'x', random.usize(..12)));
                let usual = if field % width == 0 { b'\n' } else { b',' };
                text.push(if random.usize(..rarity) == 0 {
                    b",\n\""[random.usize(..3)]
                } else {
                    usual
                });
            }
            let spans = plain.cut(&text, b',', Some(b'"'), width);
            for (row, line) in spans.chunks(width).zip(text.lines()) {
                let fields = row.iter().map(|&[start, end]| &text[start as usize..end as usize]);
                assert!(fields.eq(line.split_str(",")) && !line.contains(&b'"'), "{line:?}");
                assert_eq!(row.len(), width);
            }
            taken += usize::from(!spans.is_empty());
        }
        assert!((100..390).contains(&taken), "{taken} texts were cut");
    }
}
