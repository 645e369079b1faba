//! Tables, XML and logs.

use std::io::Write;

use crate::shape::{is_held_out, pick};
use crate::{Random, Rows};

/// Advances by a random step, through a calendar of 28-day months that makes every date valid.
struct Clock(u64);

impl Clock {
    /// Returns the year, the month, the day and `HH:MM:SS`.
    fn tick(&mut self, random: &mut Random) -> (u64, u64, u64, String) {
        self.0 += random.below(pick(8, 300));
        let (days, second) = (self.0 / 86_400, self.0 % 86_400);
        let (hour, minute) = (second / 3_600, second / 60 % 60);
        let time = format!("{hour:02}:{minute:02}:{:02}", second % 60);
        (2023 + days / 336, 1 + days / 28 % 12, 1 + days % 28, time)
    }
}

pub fn orders() -> Rows {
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
        let (item, price) = random.typical(MENU);
        let (student, amount) =
            (1 + random.below(pick(2_000, 900_000)), price * random.zipf(pick(4, 30)) as u64);
        put!(out, "{id},S{student:04},{year}-{month:02}-{day:02} {time},");
        put!(out, "{item},{amount}\n");
    })
}

const REGIONS: &[&str] =
    &["North", "South", "East", "West", "Central", "North East", "South West", "Islands"];

const CITIES: &[&str] = &[
    "Lagos",
    "Rio de Janeiro",
    "Ulm",
    "São Paulo",
    "Thiruvananthapuram",
    "Oslo",
    "Xi'an",
    "Perth",
];

/// What every spelling of a sale holds.
pub struct Sale {
    id: u64,
    time: String,
    region: &'static str,
    /// One of a million, all equally likely.
    customer: u64,
    quantity: usize,
    amount: String,
}

pub fn sales(spell: fn(&Sale, &mut Random, &mut Vec<u8>)) -> Rows {
    let (mut id, mut clock) = (0, Clock(0));
    Box::new(move |random, out| {
        id += 1;
        let (year, month, day, time) = clock.tick(random);
        let cents = 99 + random.zipf(pick(500_000, 40_000));
        let sale = Sale {
            id,
            time: format!("{year}-{month:02}-{day:02} {time}"),
            region: if is_held_out() { *random.popular(CITIES) } else { random.any(REGIONS) },
            customer: random.below(1_000_000),
            quantity: random.zipf(20),
            amount: format!("{}.{:02}", cents / 100, cents % 100),
        };
        spell(&sale, random, out);
    })
}

pub fn sale_as_csv(sale: &Sale, _: &mut Random, out: &mut Vec<u8>) {
    let Sale { id, time, region, customer, quantity, amount } = sale;
    if is_held_out() {
        let customer = Random(*customer).next() >> (16 + customer % 16);
        put!(out, "u{customer:x},{amount},{id},{quantity},{time},{region}\n");
    } else {
        put!(out, "{id},{time},{region},C{customer:07},{quantity},{amount}\n");
    }
}

/// Every field is quoted, one holds commas and at times quotes, and a customer takes 48 bytes.
pub fn sale_as_wide_csv(sale: &Sale, random: &mut Random, out: &mut Vec<u8>) {
    let Sale { id, time, region, customer, quantity, amount } = sale;
    let product = random.any(&["Desk, oak", r#"Monitor, 27"" wide"#, "Chair, folding, grey"]);
    put!(out, r#""{id}","{time}","{region}","#);
    put!(out, r#""https://www.example.com/accounts/profile/{customer:07}","{product}","#);
    for _ in 0..12 {
        put!(out, r#""{}","#, random.zipf(pick(99_999_999, 9_999)));
    }
    put!(out, "\"{quantity}\",\"{amount}\"\n");
}

pub fn sale_as_json(sale: &Sale, random: &mut Random, out: &mut Vec<u8>) {
    let Sale { id, time, region, customer, quantity, amount } = sale;
    if is_held_out() {
        put!(out, r#"{{"amount": {amount}, "customer": "C{customer}", "id": {id}, "#);
        if random.below(3) == 0 {
            put!(out, r#""coupon": null, "items": [{{"sku": {}}}], "#, random.zipf(99_999));
        }
        return put!(
            out,
            "\"quantity\": {quantity}, \"region\": \"{region}\", \"time\": \"{time}\"}}\n"
        );
    }
    put!(out, r#"{{"id":{id},"time":"{time}","region":"{region}","#);
    put!(out, r#""customer":{{"id":"C{customer:07}","member":{}}},"#, customer % 3 == 0);
    if random.below(4) == 0 {
        put!(out, r#""tags":["gift","say \"thanks\""],"#);
    }
    put!(out, "\"quantity\":{quantity},\"amount\":{amount}}}\n");
}

pub fn badges() -> Rows {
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
        id += 1 + random.below(pick(3, 200));
        let (year, month, day, time) = clock.tick(random);
        let (name, class, tag) = random.typical(BADGES);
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
    for _ in 0..=random.below(pick(5, 3)) {
        put!(out, "/{}", random.popular(words));
    }
    let endings = ["/", ".html", ".png", ".css", ".js", "?page=2&sort=newest"];
    put!(out, "{}", random.any(&endings));
}

pub fn access_log(words: Vec<String>) -> Rows {
    const MONTHS: &str = "JanFebMarAprMayJunJulAugSepOctNovDec";
    let mut clock = Clock(0);
    Box::new(move |random, out| {
        let (year, month, day, time) = clock.tick(random);
        let month = &MONTHS[3 * (month as usize - 1)..][..3];
        let method = random.popular(&["GET", "GET", "GET", "GET", "POST", "HEAD"]);
        put_client(random, out);
        put!(out, " [{day:02}/{month}/{year}:{time} +0530] \"{method} ");
        put_path(&words, random, out);
        let status = match random.below(pick(4, 2)) {
            0 => *random.typical(&[304, 404, 301, 302, 206, 403, 500, 401, 503]),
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
        put!(out, "\" \"{}\"\n", random.typical(AGENTS));
    })
}

/// One of 36 counters, always in 36 bytes, so that a size stands for a number of lines.
pub fn counter_line(random: &mut Random, out: &mut Vec<u8>) {
    let group = random.any(&["Parsed", "Joined", "Stored"]);
    let (name, amount) =
        (*random.typical(&[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]), random.zipf(9));
    put!(out, "reporter:counter:{group},SOURCE_{name:02},{amount}\n");
}
