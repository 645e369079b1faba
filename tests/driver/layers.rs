//! Holds the source to its architecture: modules depend one way.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::sandbox::in_checkout;

/// The names that lead from the crate's root to a module or an item.
type Name = Vec<String>;
/// For each module, the modules that it uses.
type Graph = BTreeMap<Name, BTreeSet<Name>>;

/// The code of each file under `folder`, without comments and tests.
fn read_modules(folder: &Path, parent: &Name, found: &mut BTreeMap<Name, String>) {
    let not_code = Regex::new(r"//.*|(?s:#\[cfg\(test\)\]\s*mod \w+ \{.*)").unwrap();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let mut name = parent.clone();
        name.extend((!matches!(stem, "mod" | "lib")).then(|| stem.to_owned()));
        if path.is_dir() {
            read_modules(&path, &name, found);
        } else if path.extension().is_some_and(|end| end == "rs") && !stem.ends_with("tests") {
            let text = std::fs::read_to_string(path).unwrap();
            found.insert(name, not_code.replace_all(&text, "").into_owned());
        }
    }
}

/// The paths that start in this crate, from `code` in `module`. `a::{b, c}` gives two.
fn paths_in(code: &str, module: &Name, modules: &BTreeMap<Name, String>) -> Vec<Name> {
    static GROUP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)([\w:]+::)\{([\w\s:,*]*)\}").unwrap());
    static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)\w+(::\w+)+").unwrap());
    let mut code = code.to_owned();
    while let Some(found) = GROUP.captures(&code) {
        let each = found[2].split(',').map(str::trim).filter(|item| !item.is_empty());
        let flat = Vec::from_iter(each.map(|item| format!("{}{item}", &found[1]))).join(",");
        code.replace_range(found.get_match().range(), &flat);
    }
    let absolute = |path: &str| {
        let (first, mut name) = (path.split("::").next()?, module.clone());
        let is_child = modules.contains_key(&[&module[..], &[first.to_owned()]].concat());
        for part in path.split("::") {
            match part {
                "crate" => name.clear(),
                "super" => drop(name.pop()),
                "self" => {}
                _ => name.push(part.to_owned()),
            }
        }
        (is_child || matches!(first, "crate" | "super" | "self")).then_some(name)
    };
    PATH.find_iter(&code).filter_map(|found| absolute(found.as_str())).collect()
}

/// An item that a module only passes on counts as a use of the module that defines it.
fn graph(modules: &BTreeMap<Name, String>) -> Graph {
    let export = Regex::new(r"(?m)^pub\S* use [^;]+;").unwrap();
    let mut exports = BTreeMap::new();
    for (module, code) in modules {
        for item in export.find_iter(code).flat_map(|at| paths_in(at.as_str(), module, modules)) {
            exports.insert([&module[..], &item[item.len() - 1..]].concat(), item);
        }
    }
    let owner = |mut name: Name| {
        while !modules.contains_key(&name) {
            match exports.get(&name).filter(|&item| *item != name) {
                Some(item) => name.clone_from(item),
                None => drop(name.pop()),
            }
        }
        name
    };
    let uses = |(module, code): (&Name, &String)| {
        let named = paths_in(&export.replace_all(code, ""), module, modules);
        (module.clone(), named.into_iter().map(owner).filter(|used| used != module).collect())
    };
    modules.iter().map(uses).collect()
}

/// The modules that use themselves by way of others.
fn in_circles(graph: &Graph) -> Vec<String> {
    let returns = |start: &&Name| {
        let (mut seen, mut open) = (BTreeSet::new(), vec![*start]);
        while let Some(module) = open.pop() {
            open.extend(graph[module].iter().filter(|used| seen.insert(*used)));
        }
        seen.contains(start)
    };
    graph.keys().filter(returns).map(|module| module.join("::")).collect()
}

/// The uses that go up the driver's `layers`, or between the driver and the bundled tasks, or
/// from the library to either.
fn upward(graph: &Graph, layers: &[&str]) -> Vec<String> {
    let place = |name: &Name| match &Vec::from_iter(name.iter().map(String::as_str))[..] {
        ["driver", layer, ..] => ("driver", layers.iter().position(|known| known == layer)),
        ["driver"] => ("driver", Some(layers.len())),
        ["jobs", ..] => ("jobs", None),
        _ => ("library", None),
    };
    let is_allowed = |user, used| {
        let ((part, layer), (used_part, used_layer)) = (place(user), place(used));
        used_part == "library" || part == used_part && used_layer <= layer
    };
    let uses = graph.iter().flat_map(|(user, all)| all.iter().map(move |used| (user, used)));
    uses.filter(|&(user, used)| !is_allowed(user, used))
        .map(|(user, used)| format!("{} uses {}", user.join("::"), used.join("::")))
        .collect()
}

#[test]
fn no_module_uses_a_layer_above_it_or_itself_by_way_of_others() {
    let mut modules = BTreeMap::new();
    read_modules(&in_checkout("src"), &Name::new(), &mut modules);
    let listing = &modules[&vec!["driver".to_owned()]];
    let layer = Regex::new(r"(?m)^(?:pub )?mod (\w+);").unwrap();
    let layers = Vec::from_iter(layer.captures_iter(listing).map(|at| at.extract::<1>().1[0]));
    assert!(layers[0] == "base" && layers.contains(&"commands"), "{layers:?}");

    let graph = graph(&modules);
    assert_eq!(upward(&graph, &layers), [""; 0]);
    assert_eq!(in_circles(&graph), [""; 0]);
}

#[test]
fn an_upward_use_and_a_circle_are_found_behind_groups_and_exports() {
    let files = [
        ("", ""),
        ("driver::low", "use crate::driver::{high::{self, Item}};"),
        ("driver::high", "pub use self::inner::Item;"),
        ("driver::high::inner", "fn call() { crate::driver::low::work() }"),
    ];
    let name = |path: &str| path.split_terminator("::").map(str::to_owned).collect();
    let graph = graph(&files.map(|(path, code)| (name(path), code.to_owned())).into());
    assert_eq!(
        upward(&graph, &["low", "high"]),
        ["driver::low uses driver::high", "driver::low uses driver::high::inner"]
    );
    assert_eq!(in_circles(&graph), ["driver::high::inner", "driver::low"]);
}
