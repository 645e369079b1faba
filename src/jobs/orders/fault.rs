//! The causes under which `orders-map` counts a bad record.

use crate::jobs::read::Cause;

crate::counters!(pub enum Fault in "Bad records" {
    ShortRow = "short row",
    LongRow = "too many fields",
    Time = "unreadable time",
    Amount = "unreadable amount",
    AmbiguousAmount = "ambiguous amount",
    FractionOfPaisa = "fraction of a paisa",
});

impl Cause for Fault {
    fn hint(self) -> &'static str {
        match self {
            Self::ShortRow => "a row is order_id,student_id,time,item,amount",
            Self::LongRow => "quote a field that holds the delimiter, or name all with --columns",
            Self::Time => "write a time of day, such as 2025-01-06 20:15 or 8:15 PM",
            Self::Amount => "write a number of rupees, such as 45.50 or Rs 1200",
            Self::AmbiguousAmount => "say what marks decimals: --decimal point or --decimal comma",
            Self::FractionOfPaisa => "round the amount to two decimals",
        }
    }
}
