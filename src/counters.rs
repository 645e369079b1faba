//! Counters, which are summed in the task and sent in batches. Names are checked or escaped, so
//! that Hadoop never drops a counter line.

use std::cell::{Cell, RefCell};
use std::fmt::Write;
use std::io;
use std::marker::PhantomData;
use std::rc::Rc;

use hashbrown::HashMap;

use crate::protocol::TAKEN_COUNTER_NAME;
use crate::reporter::{Pending, Reporter};

/// An enum of the counters of one group. [`counters!`](crate::counters!) implements it.
///
/// ```
/// use streamrun::Counter;
///
/// streamrun::counters!(enum Coin in "coin" { Heads = "heads", Tails = "tails" });
/// assert_eq!((Coin::GROUP, Coin::NAMES[Coin::Tails.index()]), ("coin", "tails"));
/// ```
pub trait Counter: Copy + 'static {
    /// The group's name.
    const GROUP: &'static str;
    /// The counters' names.
    const NAMES: &'static [&'static str];
    /// This counter's place in `NAMES`.
    fn index(self) -> usize;
}

/// Declares an enum of the counters of one group.
///
/// ```
/// streamrun::counters!(enum Log in "access_log" { Malformed = "malformed", Bots = "bots" });
/// ```
///
/// A name that Hadoop would drop does not compile:
///
/// ```compile_fail
/// streamrun::counters!(enum Log in "access_log" { Bad = "short, or empty" });
/// ```
#[macro_export]
macro_rules! counters {
    ($(#[$meta:meta])* $vis:vis enum $enum:ident in $group:literal {
        $($(#[$variant_meta:meta])* $variant:ident = $name:literal),+ $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $vis enum $enum { $($(#[$variant_meta])* $variant),+ }

        impl $crate::Counter for $enum {
            const GROUP: &'static str = $group;
            const NAMES: &'static [&'static str] = &[$($name),+];
            fn index(self) -> usize {
                self as usize
            }
        }

        const _: () = assert!(
            $crate::is_valid_name($group) $(&& $crate::is_valid_name($name))+,
            "Hadoop drops a counter whose name has a comma or a line break, or is MAP_INPUT_BYTES",
        );
    };
}

/// Whether Hadoop keeps a counter or group of this name.
pub const fn is_valid_name(name: &str) -> bool {
    let (name, taken) = (name.as_bytes(), TAKEN_COUNTER_NAME.as_bytes());
    let mut is_taken = name.len() == taken.len();
    let mut at = 0;
    while at < name.len() {
        if matches!(name[at], b',' | b'\r' | b'\n') {
            return false;
        }
        is_taken = is_taken && name[at] == taken[at];
        at += 1;
    }
    !is_taken
}

/// Percent-encodes the bytes that would make Hadoop drop a name or merge it with another. A comma
/// becomes `%2C`.
pub(crate) fn sanitize(name: &[u8]) -> String {
    let mut safe = String::new();
    let escape = |safe: &mut String, byte: u8| write!(safe, "%{byte:02X}").unwrap_or(());
    for chunk in name.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                ',' | '\0'..' ' => escape(&mut safe, character as u8),
                _ => safe.push(character),
            }
        }
        for &byte in chunk.invalid() {
            escape(&mut safe, byte);
        }
    }
    if safe == TAKEN_COUNTER_NAME {
        return safe.replacen('_', "%5F", 1);
    }
    safe
}

struct Fixed {
    group: &'static str,
    names: &'static [&'static str],
    amounts: Box<[Cell<i64>]>,
    /// Whether the first batch was sent. It lists every name, so that a counter shows even at 0.
    announced: Cell<bool>,
}

impl Pending for Fixed {
    fn drain(&self, report: &mut dyn FnMut(&str, &str, i64)) {
        let announced = self.announced.replace(true);
        for (name, amount) in self.names.iter().zip(&self.amounts) {
            if amount.get() != 0 || !announced {
                report(&sanitize(self.group.as_bytes()), &sanitize(name.as_bytes()), amount.take());
            }
        }
    }
}

/// The counters of an enum, from [`Task::counters`](crate::Task::counters). Each is reported even at 0.
///
/// ```
/// streamrun::counters!(enum Coin in "coin" { Heads = "heads", Tails = "tails" });
///
/// let outcome = streamrun::testing::feed("").run(|task| {
///     task.counters().add(Coin::Heads, 2);
///     Ok(())
/// })?;
/// assert_eq!(outcome.stderr, "reporter:counter:coin,heads,2\nreporter:counter:coin,tails,0\n");
/// # streamrun::Result::Ok(())
/// ```
pub struct Counters<E> {
    fixed: Rc<Fixed>,
    names: PhantomData<E>,
}

impl<E: Counter> Counters<E> {
    pub(crate) fn new(reporter: &Reporter) -> Self {
        let fixed = Rc::new(Fixed {
            group: E::GROUP,
            names: E::NAMES,
            amounts: E::NAMES.iter().map(|_| Cell::new(0)).collect(),
            announced: Cell::new(false),
        });
        reporter.register(fixed.clone());
        Self { fixed, names: PhantomData }
    }

    /// Adds to a counter, wrapping at 64 bits as Hadoop does.
    #[inline]
    pub fn add(&self, counter: E, amount: i64) {
        self.fixed.amounts[counter.index()].update(|total| total.wrapping_add(amount));
    }
}

struct Dynamic {
    group: String,
    amounts: RefCell<HashMap<Vec<u8>, i64>>,
}

impl Pending for Dynamic {
    fn drain(&self, report: &mut dyn FnMut(&str, &str, i64)) {
        let mut amounts: Vec<_> = self.amounts.borrow_mut().drain().collect();
        amounts.sort_unstable();
        for (name, amount) in amounts {
            report(&self.group, &sanitize(&name), amount);
        }
    }
}

/// Counters whose names are known only at run time, from
/// [`Task::counter_group`](crate::Task::counter_group).
///
/// A comma, a control character or a byte that is not UTF-8 is written as in a URL.
///
/// ```
/// let outcome = streamrun::testing::feed("a,b\n").run(|task| {
///     let seen = task.counter_group("seen");
///     while let Some(line) = task.input.next_line()? {
///         seen.add(line, 1)?;
///     }
///     Ok(())
/// })?;
/// assert_eq!(outcome.stderr, "reporter:counter:seen,a%2Cb,1\n");
/// # streamrun::Result::Ok(())
/// ```
pub struct CounterGroup {
    dynamic: Rc<Dynamic>,
    reporter: Rc<Reporter>,
}

impl CounterGroup {
    /// When a group holds more names than this, they are sent at once to bound the memory.
    const MOST_NAMES: usize = 10_000;

    pub(crate) fn new(reporter: &Rc<Reporter>, group: &[u8]) -> Self {
        let dynamic = Rc::new(Dynamic { group: sanitize(group), amounts: RefCell::default() });
        reporter.register(dynamic.clone());
        Self { dynamic, reporter: reporter.clone() }
    }

    /// Returns a name as it is sent to Hadoop.
    ///
    /// ```
    /// assert_eq!(streamrun::CounterGroup::spelling("a,b"), "a%2Cb");
    /// ```
    #[doc(hidden)]
    pub fn spelling(name: impl AsRef<[u8]>) -> String {
        sanitize(name.as_ref())
    }

    /// Adds to a counter. An amount of 0 creates it.
    #[inline]
    pub fn add(&self, name: impl AsRef<[u8]>, amount: i64) -> io::Result<()> {
        let mut amounts = self.dynamic.amounts.borrow_mut();
        let total = amounts.entry_ref(name.as_ref()).or_insert(0);
        *total = total.wrapping_add(amount);
        if amounts.len() > Self::MOST_NAMES {
            drop(amounts);
            self.reporter.flush()?;
        }
        Ok(())
    }
}
