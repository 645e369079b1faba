//! A table that is also a bar chart.

use maud::{Html, html};

use super::words::{number, percent};
use crate::driver::base::console::printable;

pub struct Bar {
    pub name: String,
    pub value: i64,
    pub stands_out: bool,
}

impl Bar {
    /// A bar's length cannot show a sign, so one below zero stands out.
    pub fn new(name: &str, value: i64) -> Self {
        Self { name: printable(name), value, stands_out: value < 0 }
    }
}

pub fn table(bars: &[Bar]) -> Html {
    let longest = bars.iter().map(|bar| bar.value.unsigned_abs()).max().unwrap_or(0) as f64;
    html! {
        table.bars {
            @for bar in bars {
                tr {
                    th scope="row" { (bar.name) }
                    td.number { (number(bar.value)) }
                    td.track {
                        @if bar.value != 0 {
                            @let width = percent(bar.value.unsigned_abs() as f64, longest);
                            div.bar.out[bar.stands_out] style={ "width:" (width) } {}
                        }
                    }
                }
            }
        }
    }
}
