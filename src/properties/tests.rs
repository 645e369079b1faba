//! Holds the table to its own rules, and the manual to the table.

use std::collections::HashSet;

use super::*;

fn heading(handling: Handling) -> &'static str {
    match handling {
        Handling::Read(topic) => topic,
        Handling::SetByDriver => "Set by the driver for tasks",
        Handling::Refused => "Refused unless left at the default",
        Handling::NoEffect => "Accepted, with no effect on the result",
    }
}

fn row(property: &Property) -> String {
    let code = |text: &str| format!("`{}`", text.escape_default());
    let fallback = property.fallback.map(|value| format!("({})", code(value)));
    let default = property.default.map(code).or(fallback).unwrap_or_default();
    let old_name = property.old_name.map(code).unwrap_or_default();
    format!("| `{}` | {old_name} | {default} |\n", property.name)
}

#[test]
fn the_manual_lists_exactly_the_properties_of_the_table() {
    let mut expected = String::new();
    for group in PROPERTIES.chunk_by(|a, b| a.handling == b.handling) {
        expected += &format!("### {}\n\n", heading(group[0].handling));
        expected += "| Property | Old name | Default |\n| --- | --- | --- |\n";
        expected.extend(group.iter().map(row));
        expected += "\n";
    }
    let page = include_str!("../../docs/compatibility.md");
    let section = page.split("\n## ").find(|section| section.starts_with("Properties")).unwrap();
    let tables = &section[section.find("### ").unwrap()..];
    assert!(
        tables.trim_end() == expected.trim_end(),
        "the tables under Properties in docs/compatibility.md should be:\n\n{expected}"
    );
}

#[test]
fn no_name_stands_twice_and_no_property_has_two_defaults() {
    let mut seen = HashSet::new();
    for property in PROPERTIES {
        for name in property.old_name.into_iter().chain([property.name]) {
            assert!(seen.insert(name), "{name} is in the table twice");
        }
        assert!(property.default.and(property.fallback).is_none(), "{}", property.name);
    }
}
