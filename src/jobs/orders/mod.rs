//! `orders-map`: counts a canteen's orders by category, hour and student.

mod amount;
mod columns;
mod layout;
mod reader;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::process::ExitCode;

use bstr::ByteSlice;

use crate::jobs::common::program;
use crate::jobs::read::Memo;
use crate::jobs::value::time::Hour;
use crate::{Counter, Result, Task, quote};
use reader::Options;

/// How many unknown items are named on standard error.
const QUOTED_ITEMS: usize = 5;

crate::counters!(enum Category in "Category" {
    Drink = "DRINK",
    Snack = "SNACK",
    Breakfast = "BREAKFAST",
    Meal = "MEAL",
    Unknown = "UNKNOWN",
});

/// Counters are integers, so revenue takes two groups. Paise are never carried into rupees:
/// how many a task could carry would depend on the splits.
#[derive(Clone, Copy)]
struct Revenue<const IN_PAISE: bool>(Category);

impl<const IN_PAISE: bool> Counter for Revenue<IN_PAISE> {
    const GROUP: &str = if IN_PAISE { "Revenue (paise)" } else { "Revenue (Rs)" };
    const NAMES: &[&str] = Category::NAMES;
    fn index(self) -> usize {
        self.0.index()
    }
}

impl Counter for Hour {
    const GROUP: &str = "Orders by hour";
    const NAMES: &[&str] = &[
        "00", "01", "02", "03", "04", "05", "06", "07", "08", "09", "10", "11", "12", "13", "14",
        "15", "16", "17", "18", "19", "20", "21", "22", "23",
    ];
    fn index(self) -> usize {
        self.0.into()
    }
}

const EXAMPLES: &str = "\
Examples:
  orders-map < orders.csv
  counters_perStudent=true orders-map --decimal point < orders.csv
  streamrun -input orders.csv -output out -mapper orders-map -numReduceTasks 0";

/// Counts the orders on standard input, which are CSV rows of
/// order_id,student_id,time,item,amount.
///
/// The counter groups are "Category", "Revenue (Rs)", "Revenue (paise)", "Orders by hour" and
/// "Bad records". With the property counters.perStudent=true (in a pipe, the variable
/// counters_perStudent=true) there is "Orders by student" too. It writes no records.
#[derive(clap::Parser)]
#[command(name = "orders-map", version, after_help = EXAMPLES)]
pub(super) struct Arguments {
    #[command(flatten)]
    options: Options,
}

pub fn main() -> ExitCode {
    program::main(map)
}

pub(super) fn map(task: &mut Task, arguments: &Arguments) -> Result {
    let (categories, hours) = (task.counters::<Category>(), task.counters::<Hour>());
    let (rupees, paise) = (task.counters::<Revenue<false>>(), task.counters::<Revenue<true>>());
    let per_student = task.config.flag("counters.perStudent")?;
    let students = task.counter_group("Orders by student");
    let mut menu = Memo::<Category, 1>::default();
    let mut unknown_items = BTreeSet::new();
    reader::read(
        task,
        &arguments.options,
        #[inline(always)]
        |order| {
            let category = menu.get(order.item, |item| {
                category_of(item).unwrap_or_else(|| {
                    if unknown_items.len() < QUOTED_ITEMS {
                        unknown_items.insert(quote(item));
                    }
                    Category::Unknown
                })
            });
            categories.add(category, 1);
            rupees.add(Revenue(category), order.paise / 100);
            paise.add(Revenue(category), order.paise % 100);
            hours.add(order.hour, 1);
            if per_student {
                students.add(order.student(), 1)?;
            }
            Ok(())
        },
    )?;
    for item in unknown_items {
        task.progress().log(&format!("unknown item: {item}"))?;
    }
    Ok(())
}

/// Letter case, spacing, punctuation and the full-width forms of letters do not count.
fn category_of(item: &[u8]) -> Option<Category> {
    let narrow =
        |c| if ('ａ'..='ｚ').contains(&c) { (c as u32 - 0xFEE0) as u8 as char } else { c };
    let item = String::from_iter(item.chars().flat_map(char::to_lowercase).map(narrow));
    let words = item.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    match Vec::from_iter(words)[..] {
        ["chai" | "coffee"] => Some(Category::Drink),
        ["samosa" | "vadapav"] | ["vada", "pav"] => Some(Category::Snack),
        ["poha" | "idli"] => Some(Category::Breakfast),
        ["dosa" | "thali"] => Some(Category::Meal),
        _ => None,
    }
}
