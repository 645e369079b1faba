//! `FieldSelectionMapReduce`: a new key and value from listed fields.

use anyhow::{Context, Result, ensure};

use super::role::Role;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::java;
use crate::driver::format::record::{Sink, Types, Writable};
use crate::properties::SELECTION_SEPARATOR;

const HIGHEST_FIELD: usize = 100_000;

pub struct Selection {
    pub role: Role,
    /// Hadoop splits with the separator as a regular expression, and joins with it as plain text.
    pattern: java::Pattern,
    separator: String,
    key: Option<FieldList>,
    value: Option<FieldList>,
}

#[derive(Default)]
struct FieldList {
    fields: Vec<usize>,
    /// From an `A-` item: this field and all after it.
    rest: Option<usize>,
}

impl Selection {
    /// `spec` is the list of fields, and `name` is the property that it came from.
    pub fn new(role: Role, separator: String, name: &str, spec: &str) -> Result<Self> {
        let pattern = java::Pattern::separator(&separator)?;
        ensure!(
            !(pattern.is_match("") || pattern.is_match("a") && pattern.is_match("1")),
            diagnostic!(
                "{SELECTION_SEPARATOR} is a regular expression, and {separator:?} would split everywhere \
                 and lose the data"
            )
            .hint("use a separator that has no special meaning, such as a comma")
        );
        let mut lists = spec
            .split(':')
            .map(|list| FieldList::parse(list).with_context(|| format!("{name} is {spec:?}")));
        let key = lists.next().transpose()?.map(|list| FieldList { rest: None, ..list });
        let [key, value] =
            [key, lists.next().transpose()?].map(|list| list.filter(FieldList::names_something));
        ensure!(
            key.is_some() || value.is_some(),
            diagnostic!("{name} is {spec:?}, which selects nothing, so every record would be lost")
                .hint("write KEY:VALUE, such as 0,1:2- (an open range counts only in the value)")
        );
        // A mapper that selects no key emits the value as its key.
        let (key, value) =
            if key.is_none() && role != Role::Reducer { (value, None) } else { (key, value) };
        Ok(Self { role, pattern, separator, key, value })
    }

    /// When the key or the value selects nothing, a reducer emits null for it and a mapper emits an
    /// empty text.
    pub fn output_types(&self) -> Types {
        let kind = |list: &Option<FieldList>| {
            if list.is_none() && self.role == Role::Reducer {
                Writable::Null
            } else {
                Writable::Text
            }
        };
        Types::new(kind(&self.key), kind(&self.value))
    }

    pub fn select(&self, types: Types, key: &[u8], value: &[u8], out: &mut dyn Sink) -> Result<()> {
        let value = types.value.string(value)?;
        let text = match self.role {
            Role::Mapper { on_text: true } => value,
            Role::Mapper { on_text: false } => types.key.string(key)? + value,
            Role::Reducer => types.key.string(key)? + &*self.separator + value,
        };
        // Only the fields that a list can name are indexed, since a long line may have millions.
        let mut later = self.pattern.split(&text);
        let fields = Vec::from_iter(later.by_ref().take(HIGHEST_FIELD + 1));
        let [key, value] = [&self.key, &self.value]
            .map(|list| list.as_ref().map(|list| list.join(&fields, &mut later, &self.separator)));
        out.put(key.unwrap_or_default().as_bytes(), value.unwrap_or_default().as_bytes())
    }
}

impl FieldList {
    fn parse(text: &str) -> Result<Self> {
        let number = |text: &str| {
            let parsed = text.parse().ok().filter(|&field| field <= HIGHEST_FIELD);
            parsed.with_context(|| {
                format!("{text:?} is not a field number from 0 to {HIGHEST_FIELD}")
            })
        };
        let mut list = Self::default();
        for item in text.split(',').filter(|item| !item.is_empty()) {
            match item
                .split_once('-')
                .map(|(first, last)| (if first.is_empty() { "0" } else { first }, last))
            {
                None => list.fields.push(number(item)?),
                Some((first, "")) => list.rest = Some(number(first)?),
                Some((first, last)) => list.fields.extend(number(first)?..=number(last)?),
            }
        }
        Ok(list)
    }

    fn names_something(&self) -> bool {
        !self.fields.is_empty() || self.rest.is_some()
    }

    /// Hadoop removes one character of the last separator, however long that is.
    /// `later` has the fields after `fields`. At most one list has an open range, and takes them.
    fn join<'a>(
        &self,
        fields: &[&'a str],
        later: impl Iterator<Item = &'a str>,
        separator: &str,
    ) -> String {
        let listed =
            self.fields.iter().map(|&field| fields.get(field).copied().unwrap_or_default());
        let rest = self.rest.and_then(|first| fields.get(first..)).unwrap_or_default();
        let later = self.rest.map(|_| later).into_iter().flatten();
        let mut text = String::new();
        for field in listed.chain(rest.iter().copied()).chain(later) {
            text.extend([field, separator]);
        }
        text.pop();
        text
    }
}
