//! Holds the shuffle against a plain stable sort.

use super::*;
use crate::driver::format::record::{BareLines, LineSplit, Sink, Writable};
use crate::driver::shuffle::key::KeyHash;
use crate::driver::storage::Origin;
use crate::protocol::KeySplit;

type Records = Vec<(Vec<u8>, Vec<u8>)>;

impl Sink for Records {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.push((key.to_vec(), value.to_vec()));
        Ok(())
    }
}

/// Takes the short cut that a pipe and a part file take.
#[derive(Default, PartialEq)]
struct Text(Vec<u8>);

impl Sink for Text {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.send(&[key, b"::", value, b"\n"].concat(), None)
    }

    fn joined_lines(&mut self) -> Option<(Vec<u8>, &mut dyn BareLines)> {
        Some((b"::".to_vec(), self))
    }
}

impl BareLines for Text {
    fn send(&mut self, lines: &[u8], _: Option<Origin>) -> Result<()> {
        self.0.extend_from_slice(lines);
        Ok(())
    }
}

pub fn shuffle(reducers: u32, memory: usize, threads: usize) -> Shuffle<'static> {
    let partitioner = Partitioner::new(KeyHash::WholeKey, Writable::Text, reducers);
    let keys = Keys { types: Types::TEXT, order: Order::Bytes, partitioner, is_divided: false };
    Shuffle::new(keys, memory, threads, std::env::temp_dir(), &|| Ok(()))
}

/// Keys of several shapes: random, with a long prefix, sorted, reversed, mostly one, and few.
fn record(random: &mut fastrand::Rng, shape: usize, index: u32) -> (Vec<u8>, Vec<u8>) {
    let mut noise = |longest: usize, top: u8| {
        Vec::from_iter((0..random.usize(..=longest)).map(|_| random.u8(..=top)))
    };
    let key = match shape {
        0 => noise(14, 255),
        1 => [vec![7; 20 + index as usize % 2 * 260], noise(30, 1)].concat(),
        2 => index.to_be_bytes().to_vec(),
        3 => (!index).to_be_bytes().to_vec(),
        4 if !index.is_multiple_of(10) => b"the one key".to_vec(),
        _ => noise(3, 3),
    };
    let value = match shape {
        5 => vec![u8::from(index.is_multiple_of(50))],
        _ if index % 4000 == 17 => vec![9; 70_000],
        _ => [&index.to_be_bytes()[..], &noise(8, 255)].concat(),
    };
    (key, value)
}

#[test]
fn any_budget_gives_the_order_of_a_plain_stable_sort() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(9);
    // Many threads make the chunks small and yet leave room for all runs, which stay in buckets.
    let settings = [
        (1, 1, 2),
        (7, 600_000, 1),
        (1, 3_000_000, 3),
        (3, 1 << 30, 2),
        (1, 64 << 20, 64),
        (5, 64 << 20, 64),
    ];
    let mut unsorted = 0;
    for (shape, (reducers, memory, threads)) in
        (0..6).flat_map(|shape| settings.map(|each| (shape, each)))
    {
        let shuffle = shuffle(reducers, memory, threads);
        let (mut all, mut want) = (Vec::new(), Records::new());
        shuffle.set_tasks_left(threads / 2);
        for count in [20, 9000, 0, 3, 14_000] {
            let (mut collector, mut lines) = (shuffle.collector(), Vec::new());
            // One map's records come as lines, which take other paths.
            let mut split = LineSplit::new(Some(KeySplit { separator: b"\t".into(), fields: 1 }));
            for _ in 0..count {
                let (mut key, mut value) = record(&mut random, shape, want.len() as u32);
                if count > 9000 {
                    for bytes in [&mut key, &mut value] {
                        bytes.retain(|byte| !b"\t\n".contains(byte));
                    }
                    lines.extend([&key, &b"\t"[..], &value, b"\n"].concat());
                } else {
                    collector.put(&key, &value)?;
                }
                want.push((key, value));
            }
            collector.put_lines(&lines, &mut split)?;
            all.push(collector.close()?);
        }
        let all = shuffle.join(all.into_iter())?;
        unsorted += all.runs.iter().flat_map(|run| &run.pieces).filter(|it| !it.is_sorted).count();
        let (mut got, mut groups) = (Records::new(), 0);
        let (mut text, mut wanted_text) = (Text::default(), Text::default());
        for partition in 0..reducers {
            let in_text = shuffle.deliver(&all, partition, &mut text, &|_| Ok(()))?.groups;
            assert_eq!(shuffle.deliver(&all, partition, &mut got, &|_| Ok(()))?.groups, in_text);
            groups += in_text;
        }
        want.sort_by_cached_key(|(key, _)| {
            ((Writable::Text.hash(key) & i32::MAX) as u32 % reducers, key.clone())
        });
        want.iter().try_for_each(|(key, value)| wanted_text.put(key, value))?;
        assert!(
            got == want && text == wanted_text,
            "shape {shape}, {reducers} reducers, {memory} bytes"
        );
        assert_eq!(groups, want.chunk_by(|a, b| a.0 == b.0).count() as u64);
        assert!(
            memory != 1 || all.runs.iter().all(|run| matches!(run.storage, RunStorage::Disk(_)))
        );
    }
    assert!(unsorted > 100, "only {unsorted} pieces were left for the reducer to sort");
    Ok(())
}

/// Most records have the same value. The others must keep their places among a key's values.
#[test]
fn folded_records_keep_the_order_of_a_plain_stable_sort() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(14);
    let usual_values = ["", "1", "a value that takes more than one vector"];
    let settings = [(1, 1, 30), (3, 2_000_000, 3000), (2, 64 << 20, 3000)];
    for (usual, (reducers, memory, keys)) in
        usual_values.into_iter().flat_map(|usual| settings.map(|each| (usual, each)))
    {
        let (shuffle, mut want) = (shuffle(reducers, memory, 2), Records::new());
        let mut split = LineSplit::new(Some(KeySplit { separator: b"\t".into(), fields: 1 }));
        let mut collector = shuffle.collector();
        for round in 0..60 {
            let (first, rarity) = (want.len(), if round == 50 { 2 } else { 300 });
            for _ in 0..1000 {
                let number = random.usize(..keys) >> random.u32(..12);
                let width = if number % 500 == 29 { 2000 } else { number % 20 };
                let value = match random.usize(..2 * rarity) {
                    0 => format!("{usual}0"),
                    1 => format!("{}!", &usual[..usual.len().saturating_sub(1)]),
                    _ => usual.into(),
                };
                want.push((format!("{number:0width$}").into(), value.into()));
            }
            let mut records = want[first..].iter();
            if round % 3 == 0 {
                records.try_for_each(|(key, value)| collector.put(key, value))?;
            } else {
                let lines = records.flat_map(|(key, value)| [key, &b"\t"[..], value, b"\n"]);
                collector.put_lines(&Vec::from_iter(lines).concat(), &mut split)?;
            }
        }
        let (all, mut got) = (shuffle.join([collector.close()?].into_iter())?, Records::new());
        for partition in 0..reducers {
            shuffle.deliver(&all, partition, &mut got, &|_| Ok(()))?;
        }
        want.sort_by_cached_key(|(key, _)| {
            ((Writable::Text.hash(key) & i32::MAX) as u32 % reducers, key.clone())
        });
        assert!(got == want, "{usual:?}, {memory} bytes");
        let items: usize = all.runs.iter().map(|run| run.items).sum();
        assert!(items < want.len() / 2, "{items} items for {usual:?}, {memory} bytes");
    }
    Ok(())
}

/// Items of up to several chunks, whose keys differ only after what a merge's heap copies.
#[test]
fn long_items_and_long_keys_keep_the_order_of_a_plain_stable_sort() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(11);
    for (memory, threads) in [(1, 1), (1, 3), (2_000_000, 3), (1 << 30, 2)] {
        let shuffle = shuffle(1, memory, threads);
        let (mut all, mut want) = (Vec::new(), Records::new());
        for _ in 0..12 {
            let mut collector = shuffle.collector();
            for _ in 0..random.usize(1..12) {
                let mut key = vec![b'k'; [0, 126, 127, 128, 40_000][random.usize(..5)]];
                key.push(random.u8(b'j'..=b'l'));
                let value = vec![want.len() as u8; [1, 900, 20_000, 300_000][random.usize(..4)]];
                for _ in 0..random.usize(1..3) {
                    collector.put(&key, &value)?;
                    want.push((key.clone(), value.clone()));
                }
            }
            all.push(collector.close()?);
        }
        let all = shuffle.join(all.into_iter())?;
        let (mut text, mut wanted_text) = (Text::default(), Text::default());
        let groups = shuffle.deliver(&all, 0, &mut text, &|_| Ok(()))?.groups;
        want.sort_by(|a, b| a.0.cmp(&b.0));
        want.iter().try_for_each(|(key, value)| wanted_text.put(key, value))?;
        assert!(text == wanted_text, "{memory} bytes, {threads} threads");
        assert_eq!(groups, want.chunk_by(|a, b| a.0 == b.0).count() as u64);
    }
    Ok(())
}

#[test]
fn totals_are_those_of_a_plain_map_whether_or_not_they_spill() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(13);
    for memory in [1, 3_000_000, 1 << 30] {
        let shuffle = shuffle(5, memory, 2);
        let mut totals = Totals::new(&shuffle);
        for (count, distinct) in [(20_000, 9000), (5, 3), (20_000, 400), (0, 1)] {
            let (mut want, mut got) = (BTreeMap::<_, i64>::new(), Vec::new());
            for _ in 0..count {
                let value = random.u32(..distinct).to_string().replace('0', "").into_bytes();
                let amount = [1, 1, -1, i64::MAX][random.usize(..4)];
                totals.add(&value, amount)?;
                let total = want.entry(value).or_default();
                *total = total.wrapping_add(amount);
            }
            totals.drain(|value, total| {
                got.push((value.to_vec(), total));
                Ok(())
            })?;
            assert!(got == Vec::from_iter(want), "{memory} bytes, {distinct} values");
        }
    }
    Ok(())
}

/// One map's output of 40 records with values of this length.
fn output_of(shuffle: &Shuffle, length: usize) -> Result<MapOutput> {
    let mut collector = shuffle.collector();
    (0..40).try_for_each(|key| collector.put(&[key], &vec![0; length]))?;
    collector.close()
}

#[test]
fn merging_runs_ends_at_the_first_batch_after_the_job_is_stopped() -> Result<()> {
    let (is_stopped, asked) = (std::sync::OnceLock::new(), AtomicUsize::new(0));
    let check = || {
        is_stopped.get().map_or(Ok(()), |()| {
            asked.fetch_add(1, Ordering::Relaxed);
            anyhow::bail!("stopped")
        })
    };
    let shuffle = Shuffle { check: &check, ..shuffle(1, 1, 2) };
    let output = output_of(&shuffle, 50_000)?;
    is_stopped.get_or_init(|| ());
    let error = shuffle.join([output].into_iter()).err().unwrap();
    assert_eq!((&*error.to_string(), asked.load(Ordering::Relaxed)), ("stopped", 1));
    Ok(())
}

#[test]
fn a_panic_on_either_side_of_a_merge_is_an_error_and_releases_every_thread() -> Result<()> {
    let shuffle = shuffle(1, 1, 3);
    for (length, in_worker) in [(9000, true), (9000, false), (50_000, true), (50_000, false)] {
        let (output, calls) = (output_of(&shuffle, length)?, AtomicUsize::new(0));
        let step = |is_worker: bool| {
            assert!(
                is_worker != in_worker || calls.fetch_add(1, Ordering::Relaxed) != 2,
                "planted"
            );
            Ok(())
        };
        let segments = output.runs.iter().map(|run| run.segment(0));
        let bytes = Vec::from_iter(segments.map(|it| it.map_or(0..0, |it| it.bytes.clone())));
        let merge = Merge::over(&output.runs, &bytes, shuffle.budget.chunk)?;
        let run = || merge.run(3, &shuffle.batches, |_| step(true), |_, ()| step(false));
        let error = crate::driver::base::threads::catch_panic(run).unwrap_err();
        assert!(error.to_string().starts_with("internal error: planted"), "{error}");
    }
    Ok(())
}

#[test]
fn unsorted_combiner_output_is_merged_by_least_head() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(10);
    for memory in [1, 1 << 30] {
        let shuffle = shuffle(1, memory, 2);
        let (mut all, mut runs) = (Vec::new(), Vec::new());
        for map in 0..4u8 {
            let key = |index: u16| (index / 4 + random.u16(..20)).to_be_bytes().to_vec();
            let run: Records = (0..3000).map(key).map(|key| (key, vec![map])).collect();
            let mut collector = shuffle.collector();
            let mut combined = collector.combined(0);
            run.iter().try_for_each(|(key, value)| combined.put(key, value))?;
            all.push(collector.close()?);
            runs.push(std::collections::VecDeque::from(run));
        }
        let mut want = Records::new();
        while let Some(least) =
            runs.iter_mut().filter(|run| !run.is_empty()).min_by_key(|run| run[0].0.clone())
        {
            want.extend(least.pop_front());
        }
        let mut got = Records::new();
        shuffle.deliver(&shuffle.join(all.into_iter())?, 0, &mut got, &|_| Ok(()))?;
        assert!(got == want);
    }
    Ok(())
}
