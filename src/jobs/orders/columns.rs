//! Which field of a row is which, by default, by a header or by `--columns`.

use std::fmt;

use bstr::BString;

#[derive(Clone, Copy, PartialEq)]
enum Name {
    Order,
    Student,
    Time,
    Item,
    Amount,
}

impl Name {
    /// Only letters and digits count, so `Student ID` and `Amount (Rs)` are known.
    fn of(cell: &[u8]) -> Option<Self> {
        let letters = cell.iter().filter(|byte| byte.is_ascii_alphanumeric());
        match &Vec::from_iter(letters.map(u8::to_ascii_lowercase))[..] {
            b"orderid" | b"order" | b"orderno" => Some(Self::Order),
            b"studentid" | b"student" => Some(Self::Student),
            b"time" | b"timestamp" | b"datetime" | b"ordertime" => Some(Self::Time),
            b"item" | b"itemname" => Some(Self::Item),
            b"amount" | b"amountrs" | b"amountinr" => Some(Self::Amount),
            _ => None,
        }
    }
}

/// How many fields a row has, and the places of those that are read.
#[derive(Clone, Copy, PartialEq)]
pub struct Columns {
    pub width: usize,
    pub student: Option<usize>,
    pub time: usize,
    pub item: usize,
    pub amount: usize,
}

impl Columns {
    pub const USUAL: Self = Self { width: 5, student: Some(1), time: 2, item: 3, amount: 4 };

    pub fn is_header(cells: &[impl AsRef<[u8]>]) -> bool {
        cells.iter().map(AsRef::as_ref).filter_map(Name::of).nth(1).is_some()
    }

    pub fn from_list(list: &str) -> Result<Self, String> {
        Self::from_names(list.split(',').map(str::as_bytes)).map_err(|fault| format!("it {fault}"))
    }

    /// The error is a predicate, such as "has no time column".
    pub fn from_names<'a>(names: impl Iterator<Item = &'a [u8]>) -> Result<Self, String> {
        let names = Vec::from_iter(names.map(Name::of));
        let find = |name, label| {
            let mut places = (0..names.len()).filter(|&place| names[place] == Some(name));
            match (places.next(), places.next()) {
                (place, None) => Ok(place),
                _ => Err(format!("has two {label} columns")),
            }
        };
        let need = |name, label| find(name, label)?.ok_or(format!("has no {label} column"));
        Ok(Self {
            width: names.len(),
            student: find(Name::Student, "student_id")?,
            time: need(Name::Time, "time")?,
            item: need(Name::Item, "item")?,
            amount: need(Name::Amount, "amount")?,
        })
    }

    /// Whether a header is as wide as these columns, with no known name out of its place.
    pub fn fit(&self, header: &[BString]) -> bool {
        let fits = |(place, cell): (usize, &BString)| match (Name::of(cell), self.name_at(place)) {
            (Some(theirs), Some(ours)) => theirs == ours,
            (Some(theirs), None) => theirs == Name::Order || *self != Self::USUAL,
            (None, _) => true,
        };
        header.len() == self.width && header.iter().enumerate().all(fits)
    }

    fn name_at(&self, place: usize) -> Option<Name> {
        match place {
            _ if place == self.time => Some(Name::Time),
            _ if place == self.item => Some(Name::Item),
            _ if place == self.amount => Some(Name::Amount),
            _ => (Some(place) == self.student).then_some(Name::Student),
        }
    }
}

/// The value of `--columns` that means the same.
impl fmt::Display for Columns {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let label = |place| match self.name_at(place) {
            Some(Name::Student) => "student_id",
            Some(Name::Time) => "time",
            Some(Name::Item) => "item",
            Some(Name::Amount) => "amount",
            Some(Name::Order) | None => "other",
        };
        formatter.write_str(&Vec::from_iter((0..self.width).map(label)).join(","))
    }
}
