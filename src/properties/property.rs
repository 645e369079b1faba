//! One row of the table of properties.

/// What streamrun does with a property.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Handling {
    /// The driver reads it. The manual lists it under this heading.
    Read(&'static str),
    /// The driver sets it, for tasks to read.
    SetByDriver,
    /// It turns on something that streamrun does not have, so the driver refuses such a job.
    Refused,
    /// It reaches the tasks and changes no result. Some of these are listed only so that the
    /// spelling check does not take them for a misspelling of another.
    NoEffect,
}

pub(crate) struct Property {
    pub name: &'static str,
    /// The deprecated name that Hadoop still accepts for it.
    pub old_name: Option<&'static str>,
    /// The value in Hadoop 3.4's `*-default.xml` files. Tasks see it.
    pub default: Option<&'static str>,
    /// The value that Hadoop's code uses when the property is unset. Tasks do not see it.
    pub fallback: Option<&'static str>,
    pub handling: Handling,
}

impl Property {
    pub(super) const fn new(name: &'static str, handling: Handling) -> Self {
        Self { name, old_name: None, default: None, fallback: None, handling }
    }

    pub(super) const fn old(self, name: &'static str) -> Self {
        Self { old_name: Some(name), ..self }
    }

    pub(super) const fn default(self, value: &'static str) -> Self {
        Self { default: Some(value), ..self }
    }

    pub(super) const fn fallback(self, value: &'static str) -> Self {
        Self { fallback: Some(value), ..self }
    }
}
