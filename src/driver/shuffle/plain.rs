//! Makes items of plain records: short lines, whose keys sort as bytes or by whole fields.
//!
//! Nearly all records are plain. They get the same items as from the general code, but in a loop
//! that checks no bounds and calls nothing.

use super::bytes::{Window, window_mut};
use super::item::{self, Prefix};
use super::key::{Order, PlainFields};
use crate::driver::format::record::Cut;
use crate::scan::{block, with_wide_instructions};

/// The items are made in a buffer of this size, which stays in the L1 cache.
const STAGE: usize = 16 << 10;

enum PlainOrder {
    Bytes,
    Fields(PlainFields),
    /// No record is plain.
    Other,
}

pub struct PlainRecords {
    order: PlainOrder,
    stage: Vec<u8>,
}

impl PlainRecords {
    pub fn new(order: &Order) -> Self {
        let order = match order {
            Order::Bytes => PlainOrder::Bytes,
            Order::Fields(fields, _) => {
                PlainFields::new(fields).map_or(PlainOrder::Other, PlainOrder::Fields)
            }
            Order::Number(_) | Order::DecreasingLong => PlainOrder::Other,
        };
        Self { order, stage: vec![0; STAGE] }
    }

    /// Whether [`Self::add`] may be given these lines.
    pub fn takes(&self, lines: &[u8], cuts: &[Cut]) -> bool {
        match (&self.order, cuts) {
            (PlainOrder::Bytes, _) => true,
            // A zero in a field must be escaped.
            (PlainOrder::Fields(_), [first, .., last]) => {
                memchr::memchr(0, &lines[first.start as usize..last.end as usize]).is_none()
            }
            _ => false,
        }
    }

    /// Appends items for some of the first lines, and places in partition 0 for them. `bytes` stays
    /// shorter than `limit`.
    pub fn add(
        &mut self,
        lines: &[u8],
        cuts: &[Cut],
        bytes: &mut Vec<u8>,
        limit: usize,
        places: &mut Vec<(u32, u32)>,
    ) {
        let stage = &mut self.stage[..STAGE.min(limit - bytes.len())];
        let (mut starts, base) = ([0; STAGE / 64], bytes.len() as u32);
        let (count, length) = match &self.order {
            PlainOrder::Bytes => with_wide_instructions(
                #[inline(always)]
                || make_items(lines, cuts, stage, &mut starts, |_, _, _| Some(Prefix::default())),
            ),
            PlainOrder::Fields(fields) => with_wide_instructions(
                #[inline(always)]
                || {
                    make_items(
                        lines,
                        cuts,
                        stage,
                        &mut starts,
                        #[inline(always)]
                        |line, length, out| fields.write_prefix(line, length, out),
                    )
                },
            ),
            PlainOrder::Other => (0, 0),
        };
        bytes.extend_from_slice(&stage[..length]);
        places.extend(starts[..count].iter().map(|&start| (0, base + u32::from(start))));
    }
}

/// Stops at the first record that is not plain. Returns the number of items, and their size.
#[inline(always)]
fn make_items(
    lines: &[u8],
    cuts: &[Cut],
    out: &mut [u8],
    starts: &mut [u16],
    write_prefix: impl Fn(&Window, u8, &mut [u8]) -> Option<Prefix>,
) -> (usize, usize) {
    let (mut count, mut length) = (0, 0);
    while let Some((cut, start)) = cuts.get(count).zip(starts.get_mut(count))
        && let Ok(end) = u8::try_from(cut.end - cut.start)
        && let Some(line) = block(lines, cut.start as usize)
        && let Some(room) = window_mut(out, length)
        && let [key, value] = [cut.key_end, cut.value_start].map(|at| (at - cut.start) as u8)
        && let Some(prefix) = write_prefix(line, key, &mut room[item::SHORT_HEADER..])
        && let Some(size) = item::close_short(room, prefix, line, key, value..end)
    {
        *start = length as u16;
        (count, length) = (count + 1, length + size);
    }
    (count, length)
}

#[cfg(test)]
mod tests {
    use super::super::key::KeyFields;
    use super::*;
    use crate::driver::base::notices::Notices;
    use crate::driver::format::record::LineSplit;
    use crate::protocol::KeySplit;

    #[test]
    fn plain_records_get_the_items_that_the_general_code_makes() {
        let mut random = fastrand::Rng::with_seed(23);
        let options =
            ["", "-k1,1 -k2,2nr", "-k2,2n -k1,1r", "-k2", "-k1,2 -k3,3r", "-n", "-k3n -k1,9"];
        for options in options {
            let fields = KeyFields::new(options, b",".to_vec(), &Notices::silent()).unwrap();
            let mut order =
                if options.is_empty() { Order::Bytes } else { Order::by_fields(fields) };
            let (mut plain, mut lines, mut taken) = (PlainRecords::new(&order), Vec::new(), 0);
            for _ in 0..4000 {
                for _ in 0..random.usize(..5) {
                    let (letters, longest) =
                        [(10, 4), (10, 18), (75, 9), (75, 130)][random.usize(..4)];
                    lines.extend((0..random.usize(..longest)).map(|_| b'0' + random.u8(..letters)));
                    lines.push([b',', b',', b',', b'\t', b'-', 0xFF][random.usize(..6)]);
                }
                lines.extend((random.usize(..2000) == 0).then_some(0));
                lines.extend([&b"\t"[..], &vec![b'v'; random.usize(..99)], b"\n"].concat());
            }
            let mut split = LineSplit::new(Some(KeySplit { separator: b"\t".into(), fields: 1 }));
            let check = |cuts: &[Cut]| {
                for at in (0..cuts.len()).filter(|_| plain.takes(&lines, cuts)).collect::<Vec<_>>()
                {
                    let (mut fast, mut places, mut general) = (vec![7], Vec::new(), vec![7]);
                    plain.add(
                        &lines,
                        &cuts[at..cuts.len().min(at + 2)],
                        &mut fast,
                        9000,
                        &mut places,
                    );
                    for (cut, place) in cuts[at..].iter().zip(&places) {
                        let (key, value) = (lines[cut.key()].into(), lines[cut.value()].into());
                        let start = item::open(&mut general);
                        let shared = order.write_prefix(key, &mut general);
                        item::close(&mut general, start, shared, key, value, true);
                        assert_eq!(*place, (0, start as u32));
                    }
                    assert_eq!(fast, general, "{options}");
                    taken += places.len();
                }
                Ok(())
            };
            split.for_each_piece(&lines, check).unwrap();
            assert!(taken > 20, "only {taken} records were plain for {options:?}");
        }
    }
}
