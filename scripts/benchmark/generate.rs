//! `generate KIND BYTES` writes a seeded benchmark input of about that size to stdout.

use std::collections::HashSet;
use std::io::{self, Write};

/// Appends one line.
type Rows = Box<dyn FnMut(&mut Random, &mut Vec<u8>)>;

/// SplitMix64.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    fn below(&mut self, limit: u64) -> u64 {
        ((u128::from(self.next()) * u128::from(limit)) >> 64) as u64
    }

    /// A number in `1..=limit` whose chance falls as its reciprocal.
    fn zipf(&mut self, limit: usize) -> usize {
        let share = (self.next() >> 11) as f64 / (1u64 << 53) as f64;
        ((share * (limit as f64 + 1.0).ln()).exp() as usize).min(limit)
    }

    fn any<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u64) as usize]
    }

    /// Favours the first items.
    fn popular<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.zipf(items.len()) - 1]
    }
}

macro_rules! put {
    ($out:expr, $($format:tt)*) => {
        write!($out, $($format)*).expect("a Vec takes any write")
    };
}

/// In byte order, so that keys sort as the numbers they spell.
const DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const KEY_LENGTH: usize = 10;
const KEYS: u64 = (DIGITS.len() as u64).pow(KEY_LENGTH as u32);
const RECORD_LENGTH: usize = 100;

/// `key<TAB>value` records. `key` is given the record's index and returns a number below `KEYS`.
fn records(random: &mut Random, key: impl Fn(&mut Random, u64) -> u64 + 'static) -> Rows {
    const VALUE_LENGTH: usize = RECORD_LENGTH - KEY_LENGTH - 2;
    let pool: Vec<u8> = (0..1 << 20).map(|_| random.any(DIGITS)).collect();
    let mut index = 0;
    Box::new(move |random, out| {
        let mut number = key(random, index);
        index += 1;
        let mut spelled = [0; KEY_LENGTH];
        for digit in spelled.iter_mut().rev() {
            *digit = DIGITS[(number % DIGITS.len() as u64) as usize];
            number /= DIGITS.len() as u64;
        }
        out.extend_from_slice(&spelled);
        out.push(b'\t');
        // Two slices, so that values under one key hardly ever repeat.
        for _ in 0..2 {
            let start = random.below((pool.len() - VALUE_LENGTH) as u64) as usize;
            out.extend_from_slice(&pool[start..][..VALUE_LENGTH / 2]);
        }
        out.push(b'\n');
    })
}

fn one_heavy_key(random: &mut Random, _index: u64) -> u64 {
    match random.below(10) {
        0 => random.below(KEYS),
        _ => KEYS / 3,
    }
}

/// One of a million URLs and a number of one to nine digits: 58 bytes on average.
fn url(random: &mut Random, out: &mut Vec<u8>) {
    let mut page = Random(random.below(1_000_000));
    let language = page.any(&["de", "en", "es", "fr", "hi", "ja", "pt", "zh"]);
    let id = page.below(10_000_000);
    let number = random.zipf(999_999_999);
    put!(out, "https://www.example.com/products/catalog/");
    put!(out, "{language}/{id:07}\t{number}\n");
}

/// Distinct words, commonest first. As in prose, rare words are longer: up to 17 letters.
fn vocabulary(random: &mut Random) -> Vec<String> {
    const LETTERS: &[u8] = b"eeeeetttaaaooiiinnnssshhrrrddllcumwfgypbvkjxqz";
    let mut seen = HashSet::new();
    let mut words = Vec::new();
    while words.len() < 300_000 {
        let rarity = u64::from((words.len() + 2).ilog2());
        let length = 1 + rarity / 6 + random.below(2 + rarity / 3) + random.below(1 + rarity / 3);
        let word: String = (0..length).map(|_| random.any(LETTERS) as char).collect();
        if seen.insert(word.clone()) {
            words.push(word);
        }
    }
    words
}

fn text(words: Vec<String>) -> Rows {
    Box::new(move |random, out| {
        for left in (0..6 + random.below(10)).rev() {
            out.extend_from_slice(random.popular(&words).as_bytes());
            out.push(if left == 0 { b'\n' } else { b' ' });
        }
    })
}

fn pairs(words: Vec<String>, prefix: &'static str) -> Rows {
    Box::new(move |random, out| {
        let (word, number) = (random.popular(&words), random.zipf(9_999));
        put!(out, "{prefix}{word}\t{number}\n");
    })
}

/// Advances by a random step, through a calendar of 28-day months that makes every date valid.
struct Clock(u64);

impl Clock {
    /// Returns the year, the month, the day and `HH:MM:SS`.
    fn tick(&mut self, random: &mut Random) -> (u64, u64, u64, String) {
        self.0 += random.below(8);
        let (days, second) = (self.0 / 86_400, self.0 % 86_400);
        let (hour, minute) = (second / 3_600, second / 60 % 60);
        let time = format!("{hour:02}:{minute:02}:{:02}", second % 60);
        (2023 + days / 336, 1 + days / 28 % 12, 1 + days % 28, time)
    }
}

fn orders() -> Rows {
    const MENU: &[(&str, u64)] = &[
        ("chai", 10),
        ("samosa", 15),
        ("coffee", 20),
        ("vada pav", 25),
        ("poha", 30),
        ("dosa", 60),
        ("idli", 35),
        ("thali", 90),
        ("mango lassi", 45),
    ];
    let (mut id, mut clock) = (0, Clock(0));
    Box::new(move |random, out| {
        id += 1;
        let (year, month, day, time) = clock.tick(random);
        let (item, price) = random.popular(MENU);
        let (student, amount) = (1 + random.below(2_000), price * random.zipf(4) as u64);
        put!(out, "{id},S{student:04},{year}-{month:02}-{day:02} {time},");
        put!(out, "{item},{amount}\n");
    })
}

const REGIONS: &[&str] =
    &["North", "South", "East", "West", "Central", "North East", "South West", "Islands"];

/// What every spelling of a sale holds.
struct Sale {
    id: u64,
    time: String,
    region: &'static str,
    /// One of a million, all equally likely.
    customer: u64,
    quantity: usize,
    amount: String,
}

fn sales(spell: fn(&Sale, &mut Random, &mut Vec<u8>)) -> Rows {
    let (mut id, mut clock) = (0, Clock(0));
    Box::new(move |random, out| {
        id += 1;
        let (year, month, day, time) = clock.tick(random);
        let cents = 99 + random.zipf(500_000);
        let sale = Sale {
            id,
            time: format!("{year}-{month:02}-{day:02} {time}"),
            region: random.any(REGIONS),
            customer: random.below(1_000_000),
            quantity: random.zipf(20),
            amount: format!("{}.{:02}", cents / 100, cents % 100),
        };
        spell(&sale, random, out);
    })
}

fn sale_as_csv(sale: &Sale, _: &mut Random, out: &mut Vec<u8>) {
    let Sale { id, time, region, customer, quantity, amount } = sale;
    put!(out, "{id},{time},{region},C{customer:07},{quantity},{amount}\n");
}

/// Every field is quoted, one holds commas and at times quotes, and a customer takes 48 bytes.
fn sale_as_wide_csv(sale: &Sale, random: &mut Random, out: &mut Vec<u8>) {
    let Sale { id, time, region, customer, quantity, amount } = sale;
    let product = random.any(&["Desk, oak", r#"Monitor, 27"" wide"#, "Chair, folding, grey"]);
    put!(out, r#""{id}","{time}","{region}","#);
    put!(out, r#""https://www.example.com/accounts/profile/{customer:07}","{product}","#);
    for _ in 0..12 {
        put!(out, r#""{}","#, random.zipf(99_999_999));
    }
    put!(out, "\"{quantity}\",\"{amount}\"\n");
}

fn sale_as_json(sale: &Sale, random: &mut Random, out: &mut Vec<u8>) {
    let Sale { id, time, region, customer, quantity, amount } = sale;
    put!(out, r#"{{"id":{id},"time":"{time}","region":"{region}","#);
    put!(out, r#""customer":{{"id":"C{customer:07}","member":{}}},"#, customer % 3 == 0);
    if random.below(4) == 0 {
        put!(out, r#""tags":["gift","say \"thanks\""],"#);
    }
    put!(out, "\"quantity\":{quantity},\"amount\":{amount}}}\n");
}

fn badges() -> Rows {
    const BADGES: &[(&str, u8, &str)] = &[
        ("Student", 3, "False"),
        ("Yearling", 2, "False"),
        ("Popular Question", 3, "False"),
        ("Autobiographer", 3, "False"),
        ("Notable Question", 2, "False"),
        ("Editor", 3, "False"),
        ("Famous Question", 1, "False"),
        ("Nice Answer", 3, "False"),
        ("c++", 3, "True"),
        ("Strunk &amp; White", 2, "False"),
        ("ruby-on-rails", 2, "True"),
        ("Fanatic", 1, "False"),
    ];
    let (mut id, mut clock) = (0, Clock(0));
    Box::new(move |random, out| {
        id += 1 + random.below(3);
        let (year, month, day, time) = clock.tick(random);
        let (name, class, tag) = random.popular(BADGES);
        let (user, millis) = (random.zipf(20_000_000), random.below(1_000));
        put!(out, r#"  <row Id="{id}" UserId="{user}" Name="{name}" "#);
        put!(out, "Date=\"{year}-{month:02}-{day:02}T{time}.{millis:03}");
        put!(out, "\" Class=\"{class}\" TagBased=\"{tag}\" />\n");
    })
}

const AGENTS: &[&str] = &[
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) \
     Chrome/126.0.0.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 \
     (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1",
    "Mozilla/5.0 (X11; Linux x86_64; rv:127.0) Gecko/20100101 Firefox/127.0",
    "Mozilla/5.0 (compatible; ExampleBot/2.1; +https://bot.example.org/about)",
    "curl/8.7.1",
];

fn put_client(random: &mut Random, out: &mut Vec<u8>) {
    let [a, b, c, kind, ..] = Random(random.zipf(500_000) as u64).next().to_le_bytes();
    match kind % 10 {
        0 => put!(out, "2001:db8:{a:x}{b:02x}::{c:x}"),
        _ => put!(out, "10.{a}.{b}.{c}"),
    }
    put!(out, " - {}", if kind < 8 { "editor" } else { "-" });
}

fn put_path(words: &[String], random: &mut Random, out: &mut Vec<u8>) {
    for _ in 0..=random.below(5) {
        put!(out, "/{}", random.popular(words));
    }
    let endings = ["/", ".html", ".png", ".css", ".js", "?page=2&sort=newest"];
    put!(out, "{}", random.any(&endings));
}

fn access_log(words: Vec<String>) -> Rows {
    const MONTHS: &str = "JanFebMarAprMayJunJulAugSepOctNovDec";
    let mut clock = Clock(0);
    Box::new(move |random, out| {
        let (year, month, day, time) = clock.tick(random);
        let month = &MONTHS[3 * (month as usize - 1)..][..3];
        let method = random.popular(&["GET", "GET", "GET", "GET", "POST", "HEAD"]);
        put_client(random, out);
        put!(out, " [{day:02}/{month}/{year}:{time} +0530] \"{method} ");
        put_path(&words, random, out);
        let status = match random.below(4) {
            0 => *random.popular(&[304, 404, 301, 302, 206, 403, 500, 401, 503]),
            _ => 200,
        };
        match status {
            304 => put!(out, " HTTP/1.1\" 304 - \""),
            _ => put!(out, " HTTP/1.1\" {status} {} \"", 99 + random.zipf(900_000)),
        }
        if random.below(3) == 0 {
            out.push(b'-');
        } else {
            put!(out, "https://www.example.com");
            put_path(&words, random, out);
        }
        put!(out, "\" \"{}\"\n", random.popular(AGENTS));
    })
}

/// One of 36 counters, always in 36 bytes, so that a size stands for a number of lines.
fn counter_line(random: &mut Random, out: &mut Vec<u8>) {
    let group = random.any(&["Parsed", "Joined", "Stored"]);
    let (name, amount) = (random.zipf(12), random.zipf(9));
    put!(out, "reporter:counter:{group},SOURCE_{name:02},{amount}\n");
}

fn rows(kind: &str, bytes: u64, random: &mut Random) -> Option<Rows> {
    let count = bytes.div_ceil(RECORD_LENGTH as u64).max(1);
    let step = KEYS / count;
    let ascending = move |random: &mut Random, index| index * step + random.below(step);
    Some(match kind {
        "records" => records(random, |random, _| random.below(KEYS)),
        "sorted" => records(random, ascending),
        "reversed" => records(random, move |r, index| ascending(r, count - 1 - index)),
        "skewed" => records(random, one_heavy_key),
        "urls" => Box::new(url),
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
        "sales" => ("id,time,region,customer,quantity,amount\n", ""),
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
    let [kind, bytes] = &arguments[..] else {
        return Err("usage: generate KIND BYTES".into());
    };
    let mut left: u64 = bytes.parse()?;
    let mut random = Random(1);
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
