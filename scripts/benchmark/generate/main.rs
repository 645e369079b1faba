//! `generate KIND BYTES [held-out]` writes a seeded benchmark input of about that size to stdout.

macro_rules! put {
    ($out:expr, $($format:tt)*) => {
        write!($out, $($format)*).expect("a Vec takes any write")
    };
}

mod files;
mod random;
mod records;
mod shape;

use std::io::{self, Write};

use files::*;
use random::Random;
use records::*;
use shape::pick;

/// Appends one line.
type Rows = Box<dyn FnMut(&mut Random, &mut Vec<u8>)>;

fn rows(kind: &str, bytes: u64, random: &mut Random) -> Option<Rows> {
    let count = bytes.div_ceil(RECORD_LENGTH as u64).max(1);
    let step = keys() / count;
    let ascending = move |random: &mut Random, index| index * step + random.below(step);
    Some(match kind {
        "records" => records(random, |random, _| random.below(keys())),
        "sorted" => records(random, ascending),
        "reversed" => records(random, move |r, index| ascending(r, count - 1 - index)),
        "skewed" => records(random, one_heavy_key),
        "urls" => Box::new(url),
        "long-keys" => long_keys(vocabulary(random)),
        "binary-keys" => Box::new(binary_key),
        "long-values" => long_values(random),
        "keyless" => Box::new(|random, out| {
            out.push(b'\t');
            url(random, out);
        }),
        "grouped" => grouped(),
        "words" => text(vocabulary(random)),
        "pairs" => pairs(vocabulary(random), ""),
        "aggregates" => pairs(vocabulary(random), "LongValueSum:"),
        "orders" => orders(),
        "sales" => sales(sale_as_csv),
        "wide-sales" => sales(sale_as_wide_csv),
        "json-sales" => sales(sale_as_json),
        "badges" => badges(),
        "accesslog" => access_log(vocabulary(random)),
        "counters" => Box::new(counter_line),
        _ => return None,
    })
}

/// What comes before the rows, and after them.
fn frame(kind: &str) -> (&str, &str) {
    match kind {
        "orders" => ("order_id,student_id,time,item,amount\n", ""),
        "sales" => (
            pick(
                "id,time,region,customer,quantity,amount\n",
                "customer,amount,id,quantity,time,region\n",
            ),
            "",
        ),
        "wide-sales" => {
            ("id,time,region,customer,product,a,b,c,d,e,f,g,h,i,j,k,l,quantity,amount\n", "")
        }
        "badges" => {
            ("\u{feff}<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<badges>\n", "</badges>\n")
        }
        _ => ("", ""),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (kind, bytes) = match &arguments[..] {
        [kind, bytes] => (kind, bytes),
        [kind, bytes, shape] if shape == "held-out" => {
            shape::hold_out();
            (kind, bytes)
        }
        _ => return Err("usage: generate KIND BYTES [held-out]".into()),
    };
    let mut left: u64 = bytes.parse()?;
    let mut random = Random(pick(1, 0x5eed_0002));
    let mut row = rows(kind, left, &mut random).ok_or("unknown kind of input")?;
    let (head, tail) = frame(kind);
    let mut stdout = io::stdout().lock();
    let mut block = Vec::from(head);
    while left > 0 {
        while (block.len() as u64) < left.min(1 << 20) {
            row(&mut random, &mut block);
        }
        stdout.write_all(&block)?;
        left = left.saturating_sub(block.len() as u64);
        block.clear();
    }
    Ok(stdout.write_all(tail.as_bytes())?)
}
