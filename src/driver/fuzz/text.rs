//! Fuzz targets for the small languages of the command line, and for logs.

use std::path::Path;

use anyhow::Result;

use crate::driver::base::java::Pattern;
use crate::driver::base::notices::Notices;
use crate::driver::format::record::Writable;
use crate::driver::hadoop::conf::Conf;
use crate::driver::hadoop::counters::{Counters, builtin};
use crate::driver::shuffle::key::{KeyFields, KeyHash, Order, Partitioner};
use crate::driver::storage::{Location, glob};
use crate::driver::view::client_log;
use crate::driver::view::gate::Check;
use crate::fuzz::{Target, same_at_any_read_size, seeds};

/// The start of the input as text. The limit keeps out patterns that are merely slow to compile.
fn short_text(input: &[u8]) -> String {
    String::from_utf8_lossy(&input[..input.len().min(120)]).into_owned()
}

pub const CLIENT_LOG: Target = Target {
    name: "client-log",
    check: check_client_log,
    seeds: || {
        seeds(&[
            include_bytes!("../../../fixtures/hadoop-client.log"),
            b"reporter:counter:a,b,1\r\nCounters: 2\n\tFruit\n\t\tfig=3\n    pear=-4\n",
            b"Job job_1 failed with state KILLED due to: a user\nStreaming Command Failed!\n",
        ])
    },
};

fn check_client_log(input: &[u8]) {
    // Without a job the text counts as a shell pipe's, and its lines go to standard error.
    same_at_any_read_size(&[b"Running job: job_1\n", input].concat(), |mut log| {
        let totals = client_log::read(&mut log, &Conf::new(&Notices::silent())).ok();
        totals.map(|totals| (totals.id, totals.total))
    });
}

pub const FAIL_IF: Target = Target {
    name: "fail-if",
    check: check_fail_if,
    seeds: || {
        seeds(&[
            b"Bad records/* < 0.5% of MAP_INPUT_RECORDS",
            b"'Bad records'/\"short\"? != -1,500.25",
            b"long < absent?",
        ])
    },
};

/// Whether some fixed counters pass a check, if it parses.
fn passes(check: &str) -> Option<bool> {
    let mut counters = Counters::default();
    counters.add("Bad records", "short", 7);
    counters.add("Bad records", "long", i64::MIN);
    counters.add(builtin::TASK, "MAP_INPUT_RECORDS", i64::MAX);
    Some(Check::parse(check).ok()?.failure(&counters, &Notices::silent()).is_none())
}

/// Counters never pass both a check and its opposite.
fn check_fail_if(input: &[u8]) {
    let check = short_text(input);
    if passes(&check) == Some(true) && !check.contains(['=', '>', '"', '\'']) {
        assert_eq!(passes(&check.replace('<', ">=")), Some(false));
    }
}

pub const GLOB: Target = Target {
    name: "glob",
    check: check_glob,
    seeds: || seeds(&[b"{orders,sales}*.[b-d]s?", br"{exec/..,.}/[!a]oe\m.txt", b"exec/../../*"]),
};

/// Every match exists, and lies inside the folder that stands in for HDFS.
fn check_glob(input: &[u8]) {
    let root = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures"));
    let pattern = format!("/{}", short_text(input));
    assert_eq!(glob::split_commas(&pattern).join(","), pattern);
    let dfs = Location::dfs(root.into());
    for entry in glob::matches(&dfs, &pattern).unwrap_or_default() {
        let path = entry.location.local_path().unwrap();
        assert!(path.symlink_metadata().is_ok(), "{path:?} does not exist");
        assert!(path.starts_with(root) && path.iter().all(|name| name != ".."), "{path:?}");
    }
}

/// The input's lines are the options, the separator, and then keys.
pub const KEY_SPEC: Target = Target {
    name: "key-spec",
    check: |input| _ = check_key_spec(input),
    seeds: || {
        seeds(&[
            b"-k1,1 -k2.2,3.1nr\n,\nfig,-1.50,x\nfig\0,007\n,,",
            b"-nr -k2 -k3.4,1r\n::\na::1.5::2\na:::b",
        ])
    },
};

/// No sort prefix starts with a different one, or the key after it would decide the order.
fn check_key_spec(input: &[u8]) -> Result<()> {
    let mut lines = input.split(|&byte| byte == b'\n');
    let [options, separator] = [(); 2].map(|()| short_text(lines.next().unwrap_or_default()));
    let separator = if separator.is_empty() { "\t".to_owned() } else { separator };
    let fields = KeyFields::new(&options, separator.into_bytes(), &Notices::silent())?;
    anyhow::ensure!(!fields.starts_before_key(), "a job with these options is refused");
    let mut partitioner =
        Partitioner::new(KeyHash::Fields(fields.clone(), Vec::new()), Writable::Text, 7);
    let (mut order, mut prefixes) = (Order::by_fields(fields), Vec::new());
    for key in lines {
        assert!(partitioner.partition(key).unwrap() < 7);
        let mut prefix = Vec::new();
        let shared = order.write_prefix(key.into(), &mut prefix);
        assert_eq!(prefix[..shared], key[..shared]);
        prefixes.push(prefix);
    }
    prefixes.sort();
    prefixes.dedup();
    assert!(prefixes.windows(2).all(|pair| !pair[1].starts_with(&pair[0])), "{prefixes:?}");
    Ok(())
}

/// The input's first line is the pattern, and the rest is the text.
pub const REGEX: Target = Target {
    name: "regex",
    check: check_regex,
    seeds: || {
        seeds(&[
            "(?i)(?<n>[^a-c]\\x44)|\\Qa.b\\E\\b\né dD a.b".as_bytes(),
            "(\\p{Upper}*|[\\s&&[^\\t]]{1,2}$)\n😀A \r\n".as_bytes(),
        ])
    },
};

fn find_all(pattern: &str, text: &str) -> Result<Vec<String>> {
    let mut found = Vec::new();
    Pattern::new(pattern)?.finder().find_all(0, text, |each| {
        found.push(each.to_owned());
        Ok(())
    })?;
    Ok(found)
}

/// A quoted pattern finds exactly its own text.
fn check_regex(input: &[u8]) {
    let input = short_text(input);
    let (pattern, text) = input.split_once('\n').unwrap_or((&input, ""));
    _ = find_all(pattern, text);
    if !pattern.is_empty() && !pattern.contains(r"\E") {
        let found = find_all(&format!(r"\Q{pattern}\E"), &input).unwrap();
        assert_eq!(found, Vec::from_iter(input.matches(pattern)));
    }
}
