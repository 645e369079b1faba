//! The library's manual page against its source.

use std::fs;

#[test]
fn the_manual_names_every_public_function_that_is_not_hidden() {
    let manual = include_str!("../../docs/library.md");
    let root = include_str!("../../src/lib.rs");
    let mut checked = 0;
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().display();
        if !path.is_file() || root.contains(&format!("#[doc(hidden)]\npub mod {module};")) {
            continue;
        }
        let source = fs::read_to_string(&path).unwrap();
        // A blank line separates each item, with its attributes, from the one before.
        for item in source.split("\n\n").filter(|item| !item.contains("#[doc(hidden)]")) {
            let Some((_, signature)) = item.split_once("pub fn ") else { continue };
            let name = signature.split(['(', '<']).next().unwrap();
            let is_named = ["(", "::<"].iter().any(|next| manual.contains(&[name, next].concat()));
            assert!(is_named, "{}: add {name} to docs/library.md, or hide it", path.display());
            checked += 1;
        }
    }
    assert!(checked > 30, "only {checked} functions were found");
}
