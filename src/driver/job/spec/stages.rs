//! What runs as mapper, combiner and reducer, and the types between them (`StreamJob.setJobConf`).

use std::fs;

use anyhow::Result;

use super::classes::{self, AGGREGATE_COMBINER, AGGREGATE_REDUCER};
use super::pipes;
use crate::driver::base::notices::Topic;
use crate::driver::format::record::{Types, Writable};
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::conf::Conf;
use crate::driver::task::classes::{Class, Role};
use crate::driver::task::pipe::{Pipes, Protocol};
use crate::driver::task::process::Command;
use crate::properties::{
    COMBINER_CLASS, IGNORE_KEY, MAP_KEY_CLASS, MAP_OUTPUT, MAP_PHASE, MAP_VALUE_CLASS,
    MAPPER_CLASS, OUTPUT_KEY_CLASS, OUTPUT_VALUE_CLASS, REDUCE_OUTPUT, REDUCE_PHASE, REDUCER_CLASS,
};

pub enum Stage {
    Command(Command, Pipes),
    Class(Class),
}

pub struct Stages {
    pub mapper: Stage,
    pub combiner: Option<Stage>,
    /// None in a map-only job.
    pub reducer: Option<Stage>,
}

impl Stage {
    pub const IDENTITY: Self = Self::Class(Class::Identity);

    fn new(name: &str, role: Role, conf: &Conf) -> Result<Self> {
        if let Some(class) = classes::read(name, role, conf)? {
            return Ok(Self::Class(class));
        }
        let pipes = match role {
            Role::Mapper { on_text } => {
                pipes::read(MAP_PHASE, conf.flag_or(IGNORE_KEY, on_text)?, conf)?
            }
            Role::Reducer => pipes::read(REDUCE_PHASE, false, conf)?,
        };
        Ok(Self::Command(Command::new(name)?, pipes))
    }

    /// Whether the stage is given its records' keys, and not only their values.
    pub fn sees_keys(&self) -> bool {
        !matches!(self, Self::Command(_, pipes) if pipes.ignores_key && pipes.input == Protocol::Text)
    }

    pub fn output_types(&self, input: Types) -> Types {
        match self {
            Self::Command(_, pipes) => pipes.output.types(),
            Self::Class(class) => class.output_types(input),
        }
    }

    /// The types that Streaming declares for the pipe whose protocol is in `property`, if any.
    fn pipe_types(&self, property: &str, conf: &Conf) -> Result<Option<Types>> {
        let declares = matches!(self, Self::Command(..)) || conf.raw(property).is_some();
        declares.then(|| Ok(pipes::protocol(property, conf)?.types())).transpose()
    }
}

impl Stages {
    pub fn new(
        arguments: &Arguments,
        conf: &Conf,
        on_text: bool,
        has_reducers: bool,
    ) -> Result<Self> {
        let stage = |property: &str, name: Option<&str>, role| {
            let class = conf.class(property)?;
            name.or(class.as_deref()).map(|name| Stage::new(name, role, conf)).transpose()
        };
        let mapper = stage(MAPPER_CLASS, arguments.first("mapper"), Role::Mapper { on_text })?
            .unwrap_or(Stage::IDENTITY);
        let (mut combiner, mut reducer) = (arguments.first("combiner"), arguments.first("reducer"));
        if !has_reducers {
            if let Some(unused) = combiner.or(reducer.filter(|&reducer| reducer != "NONE")) {
                let cure = if reducer == Some("NONE") {
                    "leave -combiner out"
                } else {
                    "to run it, replace that setting with -numReduceTasks 1"
                };
                conf.notices().warn(
                    Topic::MapOnlyJob,
                    format!("{unused:?} is not run, because the job asks for no reducers; {cure}"),
                );
            }
            return Ok(Self { mapper, combiner: None, reducer: None });
        }
        if reducer.is_some_and(|reducer| reducer.eq_ignore_ascii_case("aggregate")) {
            (combiner, reducer) = (Some(AGGREGATE_COMBINER), Some(AGGREGATE_REDUCER));
        }
        Ok(Self {
            mapper,
            combiner: stage(COMBINER_CLASS, combiner, Role::Reducer)?,
            reducer: Some(stage(REDUCER_CLASS, reducer, Role::Reducer)?.unwrap_or(Stage::IDENTITY)),
        })
    }

    /// With `-file`, a command may name its program by the path that it has on the client.
    pub fn call_shipped_files_by_name(&mut self, arguments: &Arguments) -> Result<()> {
        let shipped: Vec<_> =
            arguments.all("file").filter_map(|file| fs::canonicalize(file).ok()).collect();
        for stage in [Some(&mut self.mapper), self.combiner.as_mut(), self.reducer.as_mut()] {
            let Some(Stage::Command(command, _)) = stage else { continue };
            let (program, rest) =
                command.text.split_at(command.text.find(' ').unwrap_or(command.text.len()));
            if fs::canonicalize(program).is_ok_and(|path| shipped.contains(&path)) {
                *command = Command::new(&format!(
                    "{}{rest}",
                    program.rsplit('/').next().unwrap_or(program)
                ))?;
            }
        }
        Ok(())
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        let all = [Some(&self.mapper), self.combiner.as_ref(), self.reducer.as_ref()];
        all.into_iter().filter_map(|stage| {
            if let Some(Stage::Command(command, _)) = stage { Some(command) } else { None }
        })
    }

    /// The job's output classes.
    pub fn output_types(&self, conf: &Conf) -> Result<Types> {
        let of_pipe = match &self.reducer {
            Some(reducer) => reducer.pipe_types(REDUCE_OUTPUT, conf)?,
            None => Stage::IDENTITY
                .pipe_types(REDUCE_OUTPUT, conf)?
                .or(self.mapper.pipe_types(MAP_OUTPUT, conf)?),
        };
        of_pipe.map_or_else(
            || declared([OUTPUT_KEY_CLASS, OUTPUT_VALUE_CLASS], conf, || Ok(Types::LINES)),
            Ok,
        )
    }

    /// The types that the shuffle takes.
    pub fn map_output_types(&self, conf: &Conf) -> Result<Types> {
        self.mapper.pipe_types(MAP_OUTPUT, conf)?.map_or_else(
            || declared([MAP_KEY_CLASS, MAP_VALUE_CLASS], conf, || self.output_types(conf)),
            Ok,
        )
    }
}

/// The types that the properties `key` and `value` name, or `default` where one is unset.
fn declared(
    [key, value]: [&str; 2],
    conf: &Conf,
    default: impl Fn() -> Result<Types>,
) -> Result<Types> {
    let kind = |property| conf.class(property)?.map(|class| Writable::of_class(&class)).transpose();
    Ok(Types {
        key: kind(key)?.map_or_else(|| default().map(|types| types.key), Ok)?,
        value: kind(value)?.map_or_else(|| default().map(|types| types.value), Ok)?,
    })
}
