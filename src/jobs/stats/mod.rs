//! `stats-reduce`: the count, minimum, maximum, mean, deviation and percentiles of each key's
//! values.
//!
//! A cluster gives the values in any order, and floats would give other last digits for each.
//! So the sums are exact, and only the results are rounded.

mod percentiles;

use std::process::ExitCode;

use num_bigint::BigInt;
use num_rational::Ratio;
use num_traits::ToPrimitive;

use crate::hint::Hinted;
use crate::jobs::common::program;
use crate::jobs::common::reducing::{KeyFields, explain, is_blank_line, is_combiner};
use crate::jobs::value::decimal::{Decimal, DecimalError};
use crate::scan::with_wide_instructions;
use crate::{Field, Result, Task, Values, quote};
use percentiles::{Percent, Sample};

const EXAMPLES: &str = "\
Examples:
  count-map --by Region --values Sales < orders.csv | LC_ALL=C sort | stats-reduce
  count-map --values Sales < orders.csv | LC_ALL=C sort | stats-reduce --percentiles 50,95
  streamrun -input orders.csv -output out -mapper 'count-map --values Sales' -reducer stats-reduce";

/// Writes each key's count, minimum, maximum, mean and standard deviation, with tabs between.
///
/// Standard input is `key<TAB>number` lines, sorted by key. The deviation is that of a sample
/// (divided by n - 1), so for a single value it is NaN. The order of the values makes no
/// difference. It cannot serve as a combiner.
#[derive(clap::Parser)]
#[command(name = "stats-reduce", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(flatten)]
    key: KeyFields,

    /// Add a column for each of these percentiles, by nearest rank; this keeps the values of one key
    /// in memory, at 8 bytes each (32 if they need more than 18 digits)
    #[arg(long, value_name = "P,...", value_delimiter = ',', value_parser = Percent::parse)]
    percentiles: Vec<Percent>,
}

pub fn main() -> ExitCode {
    program::main(reduce)
}

fn reduce(task: &mut Task, arguments: &Arguments) -> Result {
    if is_combiner(&task.config) {
        return Err(Hinted::new(
            "stats-reduce cannot be a combiner, because partial means cannot be combined",
            "use it as the reducer only",
        )
        .into());
    }
    let (mut sample, mut percentiles) = (Sample::default(), Columns(Vec::new()));
    let mut narrow = Vec::new();
    let mut groups = task.input.groups_by_fields(arguments.key.count(&task.config)?);
    while let Some((key, mut values)) = groups.next_group()? {
        let (mut stats, mut scale) = (Stats::default(), 0);
        sample.clear();
        while let Some(value) = values.next_value()? {
            match Decimal::parse(value.trim_ascii()) {
                Ok(number) => {
                    // Numbers of one scale compare and add as integers.
                    scale = number.scale.max(scale);
                    let number = number.narrow_at(scale).unwrap_or(number);
                    stats.add(number);
                    if !arguments.percentiles.is_empty() {
                        sample.add(number);
                    }
                    read_narrow(&mut values, scale, &mut narrow);
                    stats.add_narrow(&narrow, scale);
                    if !arguments.percentiles.is_empty() {
                        sample.add_all(&narrow, scale);
                    }
                }
                Err(DecimalError::NotANumber) if is_blank_line(key, value) => {}
                Err(error) => {
                    let record = quote(&[key, value].join(&b'\t'));
                    let context = format!("cannot read the record {record}");
                    return Err(explain(&error, value).context(context).into());
                }
            }
        }
        if stats.count > 0 {
            let (mean, deviation) = stats.mean_and_deviation();
            let usual = (stats.count, stats.least, stats.greatest, mean, deviation);
            percentiles.0.clear();
            percentiles.0.extend(arguments.percentiles.iter().map(|&p| sample.percentile(p)));
            match percentiles.0[..] {
                [] => task.output.emit(key, usual)?,
                _ => task.output.emit(key, (usual, &percentiles))?,
            }
        }
    }
    Ok(())
}

/// Reads some of the next values, for as long as they are plain and fit in 64 bits at `scale`.
fn read_narrow(values: &mut Values, scale: u32, narrow: &mut Vec<i64>) {
    narrow.clear();
    with_wide_instructions(
        #[inline(always)]
        || {
            values.offer_following(
                b"",
                #[inline(always)]
                |onward, length| {
                    let number = Decimal::plain(onward, length, b'.');
                    let number = number.and_then(|number| number.narrow_at(scale));
                    number.map(|number| narrow.push(number.units as i64)).is_some()
                },
            );
        },
    );
}

/// Numbers that are written as fields of their own.
struct Columns(Vec<Decimal>);

impl Field for Columns {
    fn write_to(&self, line: &mut Vec<u8>, separator: &[u8]) {
        for (column, number) in self.0.iter().enumerate() {
            if column > 0 {
                line.extend_from_slice(separator);
            }
            number.write_to(line, separator);
        }
    }
}

#[derive(Default)]
struct Stats {
    count: u64,
    least: Decimal,
    greatest: Decimal,
    sum: Exact,
    squares: Exact,
}

impl Stats {
    fn cover(&mut self, least: Decimal, greatest: Decimal) {
        if self.count == 0 || least.compare(self.least).is_lt() {
            self.least = least;
        }
        if self.count == 0 || greatest.compare(self.greatest).is_gt() {
            self.greatest = greatest;
        }
    }

    /// As [`Self::add`] for each of these numbers, which are in units of 10^-`scale`.
    fn add_narrow(&mut self, numbers: &[i64], scale: u32) {
        let Some(&first) = numbers.first() else { return };
        let (mut least, mut greatest, mut sum, mut squares) = (first, first, 0, 0_i128);
        for &number in numbers {
            (least, greatest) = (least.min(number), greatest.max(number));
            sum += i128::from(number);
            squares = squares.saturating_add(i128::from(number).pow(2));
        }
        let scaled = |units: i128| Decimal { units, scale };
        if squares == i128::MAX {
            return numbers.iter().for_each(|&number| self.add(scaled(number.into())));
        }
        self.cover(scaled(least.into()), scaled(greatest.into()));
        self.count += numbers.len() as u64;
        self.sum.add(scaled(sum));
        self.squares.add(Decimal { units: squares, scale: 2 * scale });
    }

    fn add(&mut self, number: Decimal) {
        self.cover(number, number);
        self.count += 1;
        self.sum.add(number);
        let scale = 2 * number.scale;
        match i64::try_from(number.units).map(i128::from) {
            Ok(units) => self.squares.add(Decimal { units: units * units, scale }),
            Err(_) => self.squares.settle(BigInt::from(number.units).pow(2), scale),
        }
    }

    fn mean_and_deviation(&mut self) -> (f64, f64) {
        let ratio = |above, below| Ratio::new_raw(above, below).to_f64().unwrap_or(f64::NAN);
        let ((sum, scale), count) = (self.sum.total(0), self.count);
        let mean = ratio(sum.clone(), shifted(count.into(), scale));
        if count == 1 {
            return (mean, f64::NAN);
        }
        let (squares, of_squares) = self.squares.total(2 * scale);
        let spread = squares * count - shifted(sum.pow(2), of_squares - 2 * scale);
        (mean, ratio(spread, shifted(BigInt::from(count) * (count - 1), of_squares)).sqrt())
    }
}

/// An exact sum of any size. It is kept in a `Decimal`, and moved to a big integer whenever that
/// would overflow.
#[derive(Default)]
struct Exact {
    recent: Decimal,
    /// In units of 10^-`scale`.
    settled: BigInt,
    scale: u32,
}

impl Exact {
    #[inline(always)]
    fn add(&mut self, number: Decimal) {
        match self.recent.units.checked_add(number.units) {
            Some(units) if number.scale == self.recent.scale => self.recent.units = units,
            _ => self.add_any(number),
        }
    }

    #[inline(never)]
    fn add_any(&mut self, number: Decimal) {
        self.recent = self.recent.add(number).unwrap_or_else(|_| {
            self.settle(self.recent.units.into(), self.recent.scale);
            number
        });
    }

    fn settle(&mut self, units: BigInt, scale: u32) {
        let finest = self.scale.max(scale);
        let settled = shifted(std::mem::take(&mut self.settled), finest - self.scale);
        (self.settled, self.scale) = (settled + shifted(units, finest - scale), finest);
    }

    /// Returns the units and their scale, which is at least `scale`, and resets the sum to 0.
    fn total(&mut self, scale: u32) -> (BigInt, u32) {
        let recent = std::mem::take(&mut self.recent);
        self.settle(recent.units.into(), recent.scale);
        self.settle(BigInt::ZERO, scale);
        (std::mem::take(&mut self.settled), self.scale)
    }
}

fn shifted(units: BigInt, places: u32) -> BigInt {
    match 10_u64.checked_pow(places) {
        Some(factor) => units * factor,
        None => units * BigInt::from(10).pow(places),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::feed;

    fn stats(values: &[String]) -> String {
        stats_with(&[""], values)
    }

    fn stats_with(options: &[&str], values: &[String]) -> String {
        let input = String::from_iter(values.iter().map(|value| format!("k\t{value}\n")));
        let outcome = feed(input).run(|task| reduce(task, &clap::Parser::parse_from(options)));
        outcome.unwrap().output.to_string()
    }

    #[test]
    fn a_large_offset_costs_the_deviation_no_digits() {
        let values = ["1", "2", "3"].map(|last| format!("{}.00{last}", "9".repeat(30)));
        assert!(stats(&values).ends_with(".003\t1e30\t0.001\n"), "{}", stats(&values));
    }

    /// A number with an exponent takes the general path.
    #[test]
    fn plain_numbers_give_the_results_of_the_general_path() {
        let mut random = fastrand::Rng::with_seed(38);
        for _ in 0..200 {
            let (bits, places) = (random.u32(16..60), random.u32(..19));
            let value = |_| {
                let scale = if random.u8(..20) == 0 { places } else { random.u32(..3) };
                let mut text = Vec::new();
                Decimal { units: (random.i64(..) >> bits).into(), scale }.write_to(&mut text, b"");
                String::from_utf8(text).unwrap()
            };
            let plain = Vec::from_iter((0..200).map(value));
            let general = Vec::from_iter(plain.iter().map(|value| format!("{value}e0")));
            let options = ["", "--percentiles", "0,30,50,99"];
            assert_eq!(stats_with(&options, &plain), stats_with(&options, &general));
        }
    }

    #[test]
    fn results_agree_with_two_passes_over_floats_and_do_not_depend_on_the_order() {
        let mut random = fastrand::Rng::with_seed(33);
        for _ in 0..300 {
            let (count, reach) = (random.usize(2..30), random.i32(1..20));
            let value =
                |_| format!("{}e{}", random.i64(..) >> random.u32(..60), random.i32(-reach..reach));
            let mut values = Vec::from_iter((0..count).map(value));
            let line = stats(&values);
            random.shuffle(&mut values);
            assert_eq!(stats(&values), line);

            let floats = Vec::from_iter(values.iter().map(|value| value.parse::<f64>().unwrap()));
            let mean = floats.iter().sum::<f64>() / count as f64;
            let squares: f64 = floats.iter().map(|value| (value - mean).powi(2)).sum();
            let [least, greatest] =
                [f64::min, f64::max].map(|pick| floats.iter().copied().reduce(pick).unwrap());
            let expected =
                [count as f64, least, greatest, mean, (squares / (count - 1) as f64).sqrt()];
            for (text, expected) in line.split_whitespace().skip(1).zip(expected) {
                let error = text.parse::<f64>().unwrap() - expected;
                assert!(error.abs() <= 1e-9 * expected.abs(), "{line} for {values:?}");
            }
        }
    }
}
