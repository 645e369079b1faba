//! Warns about commands and shipped programs that will not do on a cluster what they seem to.

use std::path::Path;

use bstr::ByteSlice;

use crate::driver::base::notices::Topic;
use crate::driver::job::spec::JobSpec;
use crate::driver::task::bundled::BUNDLED;
use crate::driver::task::cache::Shipment;
use crate::driver::task::process::{Command, has_word, shell_mistake};
use crate::properties::PROPERTIES;
use crate::protocol::variable_name;

/// Only this many bytes of a script are searched.
const HEAD: u64 = 256 << 10;

pub fn warn(spec: &JobSpec) {
    for command in spec.stages.commands() {
        let found = [
            shell_mistake(command, &spec.shipped),
            cut_at_quote(command),
            on_this_machine(command, spec),
        ];
        let found = found.into_iter().chain([old_variable(command.text.as_bytes(), spec)]);
        found.flatten().for_each(|message| {
            spec.notices
                .warn(Topic::Lint(message.clone()), format!("{:?}: {message}", command.text))
        });
    }
    let is_run = |shipment: &&Shipment| {
        spec.stages.commands().any(|command| command.mentions(&shipment.name))
    };
    for shipment in spec.shipments.iter().filter(is_run) {
        let head = shipment.source.head(HEAD).unwrap_or_default();
        let inside = old_variable(&head, spec).filter(|_| !head.starts_with(b"\x7fELF"));
        for message in [inside, hides_program(&shipment.name, spec)].into_iter().flatten() {
            spec.notices
                .warn(Topic::Lint(message.clone()), format!("{}: {message}", shipment.name));
        }
    }
}

/// A quote mark ends a word, so `-F','` is two arguments, and `''` is none.
fn cut_at_quote(command: &Command) -> Option<String> {
    let (before, after) = command.text.split_once(['\'', '"'])?;
    let option =
        before.rsplit(' ').next().filter(|word| word.starts_with("--") && word.ends_with('='));
    if let Some(option) = option {
        return Some(format!(
            "a quote mark ends a word, so {option} and its value are two arguments, as on Hadoop; \
             quote the whole option"
        ));
    }
    (before.ends_with(' ') && after.starts_with(&command.text[before.len()..][..1])).then(|| {
        "an empty argument is dropped, as by Hadoop; put the command in a script".to_owned()
    })
}

/// An absolute path into the user's folder works on this machine, but on none of a cluster's nodes.
fn on_this_machine(command: &Command, spec: &JobSpec) -> Option<String> {
    let here =
        std::env::current_dir().ok().filter(|here| here.parent().is_some() && !spec.is_local)?;
    let is_bundled = |path: &Path| BUNDLED.iter().any(|task| path.ends_with(task));
    let is_only_here =
        |path: &&Path| path.starts_with(&here) && path.is_file() && !is_bundled(path);
    let path = command.words().iter().map(Path::new).find(is_only_here)?;
    Some(format!(
        "a cluster's nodes will not have {}; {}",
        path.display(),
        spec.shipped.cure(path.to_str()?)
    ))
}

/// A job's properties reach a task under their new names only.
fn old_variable(text: &[u8], spec: &JobSpec) -> Option<String> {
    let names = PROPERTIES
        .iter()
        .filter_map(|property| Some((property.old_name?, property.name)))
        .filter(|(old, new)| old.starts_with("mapred.") && spec.conf.raw(new).is_some());
    text.find("mapred_")?;
    let (old, new) = names
        .map(|(old, new)| (variable_name(old), variable_name(new)))
        .find(|(old, new)| has_word(text, old, b"_-") && !has_word(text, new, b"_-"))?;
    Some(format!("${old} is not set in a task, as on Hadoop; read ${new}"))
}

fn hides_program(name: &str, spec: &JobSpec) -> Option<String> {
    let is_called =
        spec.stages.commands().any(|command| command.program() == name) && !BUNDLED.contains(&name);
    let hidden = ["/usr/bin", "/bin"]
        .map(|folder| Path::new(folder).join(name))
        .into_iter()
        .find(|path| is_called && path.is_file())?;
    Some(format!(
        "the shipped file runs instead of {}, as on Hadoop; rename it, or write ./{name} if that \
         is meant",
        hidden.display()
    ))
}
