//! The job, validated once before any work and not changed after.

mod classes;
mod input;
mod keys;
mod output;
mod phase_rules;
mod pipes;
mod refusals;
mod run_options;
pub mod settings;
mod stages;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};

pub use self::phase_rules::PhaseRules;
pub use self::pipes::protocol;
pub use self::run_options::{ReplayMode, RunOptions};
pub use self::stages::{Stage, Stages};
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::ids::Phase;
use crate::driver::base::notices::Notices;
use crate::driver::format::input::{Format, Input, Split, Spread, list, plan};
use crate::driver::format::output::Output;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::conf::{Conf, user_name};
use crate::driver::hadoop::counters::{Limits, ReportRules};
use crate::driver::shuffle::Keys;
use crate::driver::shuffle::key::Grouping;
use crate::driver::storage::{Entry, Location, Stores};
use crate::driver::task::cache;
use crate::driver::task::cache::Shipment;
use crate::driver::task::process::{Client, Shipped};
use crate::properties::{
    FRAMEWORK, INPUT_DIR, JOB_NAME, MAPS, NONZERO_EXIT_FAILS, OUTPUT_DIR, REDUCES, SPREAD,
    TASK_TIMEOUT, USER_NAME, WORKING_DIR,
};

const MOST_REDUCERS: i32 = 100_000;

pub struct JobSpec {
    /// The properties as tasks see them.
    pub conf: Conf,
    pub notices: Notices,
    pub name: String,
    pub input: Input,
    /// The input files, as they were when the splits were planned.
    pub files: Vec<Arc<Entry>>,
    /// The splits, by task number.
    pub splits: Vec<Split>,
    /// The bytes in all splits.
    pub input_length: u64,
    /// This is set under `--spread`.
    pub spread: Option<Spread>,
    /// Where a reducer's input may be cut. This is set under `--spread`, if the job has reducers.
    pub grouping: Option<Grouping>,
    pub stages: Stages,
    pub reducers: usize,
    /// A map-only job has no shuffle, and so no keys.
    pub keys: Option<Keys>,
    pub output: Output,
    pub shipments: Vec<Shipment>,
    /// The shipped files as the user wrote them, for use in hints.
    pub shipped: Arc<Shipped>,
    /// `-jt local`: tasks run in the current folder.
    pub is_local: bool,
    pub exit_code_counts: bool,
    pub timeout: Option<Duration>,
    pub report_rules: ReportRules,
    /// The limits on the job's total counters. Only the site sets them; `-D` does not.
    pub site_limits: Limits,
    pub run_options: RunOptions,
    rules: [PhaseRules; 2],
}

impl JobSpec {
    pub fn new(arguments: &Arguments, site: &Conf, run_options: RunOptions) -> Result<Self> {
        let mut conf = settings::generic(arguments, site)?;
        settings::streaming(arguments, &mut conf)?;
        let reducers = reducers(&conf)?;
        refusals::refuse_unsupported(arguments, &conf, reducers > 0)?;
        let stores = Stores::new(&run_options.storage, &conf)?;
        let shipments = cache::shipments(arguments, &conf, &stores)?;
        let input = input::read(arguments.first("inputformat"), &conf)?;
        let mut stages =
            Stages::new(arguments, &conf, matches!(input.format, Format::Text), reducers > 0)?;
        stages.call_shipped_files_by_name(arguments)?;
        let mut keys = (reducers > 0)
            .then(|| keys::read(stages.map_output_types(&conf)?, &conf, reducers as u32))
            .transpose()?;
        let output = output::read(
            arguments,
            &conf,
            &stores,
            || stages.output_types(&conf),
            run_options.overwrites,
        )?;
        let is_local = arguments.has("jt") || conf.text(FRAMEWORK)? == "local";
        if is_local && run_options.storage.is_standalone {
            // `LocalClientProtocolProvider` asks for one map, whatever the job asks for.
            conf.set(MAPS, "1")?;
        }
        let (files, uris) = list(&input::list_options(&conf)?, &stores, conf.notices())?;
        let sizes = input::split_sizes(&input.format, &conf, site)?;
        let mut splits = plan(&input.format, &files, &sizes)?;
        let spread = run_options.spread.map(|cores| Spread {
            cores,
            min_size: sizes.min,
            keeps_keys: stages.mapper.sees_keys(),
        });
        let mut grouping = None;
        if let Some((spread, keys)) = spread.zip(keys.as_mut()) {
            splits = spread.plan(&input, splits);
            grouping = Some(keys::grouping(keys.types.key, &conf)?);
            keys.is_divided = true;
            conf.set(SPREAD, "true")?;
        }
        run_options.validate([splits.len(), reducers])?;
        // Even without --overwrite, a job replaces what a killed one left half published.
        let sources = shipments.iter().map(|shipment| &shipment.source.location);
        output.check_replaceable(files.iter().map(|file| &file.location).chain(sources))?;

        let name = conf.text(JOB_NAME)?;
        for (property, value) in [
            (INPUT_DIR, uris),
            (OUTPUT_DIR, output.folder.uri()),
            (MAPS, splits.len().to_string()),
            (JOB_NAME, name.clone()),
            (USER_NAME, user_name()),
            (WORKING_DIR, Location::local(".")?.uri()),
        ] {
            conf.set(property, &value)?;
        }
        let shipped = Arc::new(Shipped::new(arguments, stores.imitates_cluster()));
        let (hides_packages, hides_s3_keys) = (run_options.hides_packages, stores.has_used_s3());
        let client = Client { is_local, hides_packages, hides_s3_keys, shipped };
        let timeout = conf.integer::<i64>(TASK_TIMEOUT)?.filter(|&timeout| timeout > 0);
        Ok(Self {
            exit_code_counts: conf.flag(NONZERO_EXIT_FAILS)?,
            timeout: timeout.map(|timeout| Duration::from_millis(timeout as u64)),
            report_rules: ReportRules::new(&conf, Limits::new(&[&conf, site])?)?,
            site_limits: Limits::new(&[site])?,
            rules: [
                PhaseRules::new(Phase::Map, &conf, &client)?,
                PhaseRules::new(Phase::Reduce, &conf, &client)?,
            ],
            files,
            input_length: splits.iter().map(Split::length).sum(),
            spread,
            grouping,
            run_options,
            notices: conf.notices().clone(),
            conf,
            name,
            input,
            splits,
            stages,
            reducers,
            keys,
            output,
            shipments,
            shipped: client.shipped,
            is_local,
        })
    }

    /// Whether the job or the site sets the number of reducers, instead of leaving Hadoop's
    /// default.
    pub fn sets_reducers(&self) -> bool {
        self.conf.given().any(|(name, _)| name == REDUCES)
    }

    /// The memory that a running task needs for a remote input or output.
    pub fn buffer_per_task(&self) -> usize {
        let reads = self.files.iter().any(|file| file.location.local_path().is_none());
        let writes = self.output.folder.local_path().is_none();
        // Only a map with no reducers does both at once.
        let files =
            if reads && writes && self.reducers == 0 { 2 } else { (reads || writes).into() };
        files * self.run_options.storage.buffer()
    }

    /// How to divide the tasks of `phase` that write parts. A library class runs inside the driver,
    /// and a replayed task stays in one process so that it can be debugged.
    pub fn spread_for(&self, phase: Phase, stage: &Stage) -> Option<Spread> {
        self.spread
            .filter(|_| matches!(stage, Stage::Command(..)) && !self.run_options.replays(phase))
    }

    pub fn rules(&self, phase: Phase) -> &PhaseRules {
        &self.rules[phase as usize]
    }
}

fn reducers(conf: &Conf) -> Result<usize> {
    let count = conf.integer::<i32>(REDUCES)?.unwrap_or(1);
    ensure!(
        (0..=MOST_REDUCERS).contains(&count),
        diagnostic!("the job asks for {count} reducers")
            .hint(format!("give from 0 to {MOST_REDUCERS}"))
    );
    Ok(count as usize)
}
