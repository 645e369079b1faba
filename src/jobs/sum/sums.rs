//! The sums of one key.

use bstr::ByteSlice;

use super::distinct::Distinct;
use crate::hint::Hinted;
use crate::jobs::common::reducing::{DISTINCT, explain, is_combiner};
use crate::jobs::value::decimal::Decimal;
use crate::{Field, Task, Values};

pub struct Sums {
    /// One sum for each column. This is empty until the key's first value.
    columns: Vec<Decimal>,
    /// Whether the first column counts distinct values. It is 0 until the key ends.
    is_distinct: bool,
    distinct: Distinct,
    is_combiner: bool,
}

impl Sums {
    pub fn new(task: &Task) -> Self {
        Self {
            columns: Vec::new(),
            is_distinct: false,
            distinct: Distinct::new(task.progress()),
            is_combiner: is_combiner(&task.config),
        }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.columns.clear();
        self.is_distinct = false;
    }

    #[inline(always)]
    pub fn add(&mut self, value: &[u8]) -> Result<(), Hinted> {
        if self.is_distinct
            && self.columns.len() == 1
            && let Some(text @ [_, ..]) = value.strip_prefix(DISTINCT)
            && !text.contains(&b'\t')
        {
            return self.distinct.add(text);
        }
        match (&mut self.columns[..], Decimal::plain(value, value.len(), b'.')) {
            ([], Some(number)) => self.columns.push(number),
            ([sum], Some(number))
                if !self.is_distinct
                    && let Ok(total) = sum.add(number) =>
            {
                *sum = total
            }
            _ => return self.add_any(value),
        }
        Ok(())
    }

    /// Takes some of the next values in a shorter loop, if they are distinct values and nothing more.
    #[inline(always)]
    pub fn add_following(&mut self, values: &mut Values) {
        if self.is_distinct && self.columns.len() == 1 {
            self.distinct.add_following(values);
        }
    }

    /// Ends the key, and returns its columns.
    #[inline(always)]
    pub fn finish(&mut self) -> Result<&[Decimal], Hinted> {
        if self.is_distinct {
            self.columns[0].units = self.distinct.take_count()?.into();
        }
        Ok(&self.columns)
    }

    fn add_any(&mut self, value: &[u8]) -> Result<(), Hinted> {
        let marked = value.strip_prefix(DISTINCT);
        if !self.columns.is_empty() && marked.is_some() != self.is_distinct {
            return Err(Hinted::new(
                "only some of the key's records start with \"distinct:\"",
                "count distinct values in one step, because such counts cannot be added",
            ));
        }
        let Some(marked) = marked else {
            return self.add_columns(value.trim_ascii_end().split(|&byte| byte == b'\t'));
        };
        if self.is_combiner {
            let problem = "a combiner cannot count distinct values, because it sees only some";
            return Err(Hinted::new(problem, "leave out -combiner"));
        }
        self.is_distinct = true;
        let (text, numbers) = marked.split_at(marked.find_byte(b'\t').unwrap_or(marked.len()));
        if !text.is_empty() {
            self.distinct.add(text)?;
        }
        let numbers = numbers.trim_ascii_end().split(|&byte| byte == b'\t').skip(1);
        self.add_columns([&b"0"[..]].into_iter().chain(numbers))
    }

    fn add_columns<'a>(&mut self, texts: impl Iterator<Item = &'a [u8]>) -> Result<(), Hinted> {
        let known = self.columns.len();
        let mut width = 0;
        for text in texts {
            if width == self.columns.len() {
                self.columns.push(Decimal::default());
            }
            let sum = Decimal::parse(text.trim_ascii()).and_then(|n| self.columns[width].add(n));
            self.columns[width] = sum.map_err(|fault| explain(&fault, text))?;
            width += 1;
        }
        if known != 0 && width != known {
            return Err(Hinted::new(
                format!("it has {width} value columns, and the key's earlier records have {known}"),
                "have the mapper write 0 for a value that is absent",
            ));
        }
        Ok(())
    }
}

/// Numbers that are written with tabs between.
pub struct Columns<'a>(pub &'a [Decimal]);

impl Field for Columns<'_> {
    #[inline(always)]
    fn write_to(&self, line: &mut Vec<u8>, _: &[u8]) {
        Decimal::write_columns(self.0.iter().copied(), line);
    }
}
