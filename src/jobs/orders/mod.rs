//! `orders-map`: counts a canteen's orders by category, hour and student.

mod amount;
mod columns;
mod reader;
#[cfg(test)]
mod tests;
mod time;
mod titles;

use std::process::ExitCode;

use bstr::ByteSlice;

use super::program;
use super::read::Memo;
use crate::{Counter, Result, Task};
use reader::Options;
use time::Hour;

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

/// Counts the orders on standard input, which are CSV rows of
/// order_id,student_id,time,item,amount.
///
/// The counter groups are "Category", "Revenue (Rs)", "Revenue (paise)", "Orders by hour" and
/// "Bad records". With the property counters.perStudent=true (in a pipe, the variable
/// counters_perStudent=true) there is "Orders by student" too. It writes no records.
#[derive(clap::Parser)]
#[command(name = "orders-map", version)]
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
    reader::read(task, &arguments.options, |order| {
        let category = menu.get(order.item, category_of);
        categories.add(category, 1);
        rupees.add(Revenue(category), order.paise / 100);
        paise.add(Revenue(category), order.paise % 100);
        hours.add(order.hour, 1);
        if per_student {
            students.add(order.student(), 1)?;
        }
        Ok(())
    })
}

fn category_of(item: &[u8]) -> Category {
    let words = item.to_str_lossy().to_lowercase();
    match Vec::from_iter(words.split_whitespace())[..] {
        ["chai" | "coffee"] => Category::Drink,
        ["samosa"] | ["vada", "pav"] => Category::Snack,
        ["poha" | "idli"] => Category::Breakfast,
        ["dosa" | "thali"] => Category::Meal,
        _ => Category::Unknown,
    }
}
