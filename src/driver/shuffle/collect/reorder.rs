//! Sinks that give a collector's records another order than the job's comparator does.

use anyhow::Result;

use super::Collector;
use crate::driver::format::record::Sink;
use crate::driver::shuffle::item;
use crate::driver::shuffle::key::Order;
use crate::driver::shuffle::scramble::ValueOrder;

impl<'a> Collector<'a> {
    /// A sink for a combiner's output, which stays in its partition and in its order.
    pub fn combined(&mut self, partition: u32) -> Combined<'_, 'a> {
        Combined { collector: self, partition, greatest: Vec::new() }
    }

    /// A sink that breaks the comparator's ties in another way than by input order.
    pub fn scrambled(&mut self, order: ValueOrder, map: usize) -> Scrambled<'_, 'a> {
        Scrambled { collector: self, order, map, records: 0 }
    }
}

/// Hadoop does not sort a combiner's output. Its merge takes the smallest first record of all
/// segments, so a key that is out of order follows the greatest key before it. This sink gives the
/// same order by sorting such a key as if it were that greatest key.
pub struct Combined<'c, 'a> {
    collector: &'c mut Collector<'a>,
    partition: u32,
    greatest: Vec<u8>,
}

impl Sink for Combined<'_, '_> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let (bytes, key, value) = (&mut self.collector.chunk.batch.bytes, key.into(), value.into());
        let start = item::open(bytes);
        let shared = self.collector.order.write_prefix(key, bytes);
        item::close(bytes, start, shared, key, value, true);
        let order = item::order_at(bytes, start);
        if order >= &self.greatest[..] {
            order.clone_into(&mut self.greatest);
        } else {
            bytes.truncate(start);
            item::open(bytes);
            bytes.extend_from_slice(&self.greatest);
            item::close(bytes, start, 0, key, value, false);
        }
        self.collector.place(self.partition, start)
    }
}

pub struct Scrambled<'c, 'a> {
    collector: &'c mut Collector<'a>,
    order: ValueOrder,
    map: usize,
    records: u64,
}

impl Sink for Scrambled<'_, '_> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let partition = self.collector.partitioner.partition(key)?;
        let bytes = &mut self.collector.chunk.batch.bytes;
        let start = item::open(bytes);
        self.collector.order.write_prefix(key.into(), bytes);
        if matches!(self.collector.order, Order::Bytes) {
            // The rank follows the key, so the key is encoded such that it is no prefix of another.
            bytes.extend(key.iter().flat_map(|&byte| [1, byte]).chain([0]));
        }
        bytes.extend(self.order.rank(self.map, self.records).to_be_bytes());
        self.records += 1;
        item::close(bytes, start, 0, key.into(), value.into(), false);
        self.collector.place(partition, start)
    }
}
