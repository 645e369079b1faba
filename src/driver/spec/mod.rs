//! The job, validated once before any work and not changed after.

pub mod settings;
mod stages;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use self::settings::{OUTPUT, REDUCES};
pub use self::stages::{Stage, Stages};
use super::arguments::Arguments;
use super::cache::{self, Shipment};
use super::conf::{Conf, user_name};
use super::counters::{Limits, ReportRules};
use super::failure::IO_AT_SUBMISSION;
use super::input::{self, Format, Input, Split};
use super::key::{Order, Partitioner};
use super::output::OutputFormat;
use super::paths;
use super::process::TaskEnvironment;
use super::shuffle::Keys;
use super::stats::Phase;

const MOST_REDUCERS: i32 = 100_000;

pub struct JobSpec {
    /// As tasks see it.
    pub conf: Conf,
    pub name: String,
    pub input: Input,
    /// By task number.
    pub splits: Vec<Split>,
    pub stages: Stages,
    pub reducers: usize,
    /// None in a map-only job.
    pub keys: Option<Keys>,
    pub output: Output,
    pub shipments: Vec<Shipment>,
    /// `-jt local`: tasks run in the current folder.
    pub is_local: bool,
    pub exit_code_counts: bool,
    pub timeout: Option<Duration>,
    pub report_rules: ReportRules,
    /// On the job's total, where `-D` has no say.
    pub site_limits: Limits,
    rules: [PhaseRules; 2],
}

pub struct Output {
    /// As the user wrote it.
    pub given: String,
    pub folder: PathBuf,
    pub format: OutputFormat,
    pub is_lazy: bool,
    pub marks_success: bool,
}

pub struct PhaseRules {
    pub attempts: usize,
    pub tolerated_percent: usize,
    pub may_leave_input: bool,
    pub environment: TaskEnvironment,
}

impl JobSpec {
    pub fn new(arguments: &Arguments, site: &Conf) -> Result<Self> {
        let mut conf = settings::generic(arguments, site)?;
        settings::streaming(arguments, &mut conf)?;
        let reducers = reducers(&conf)?;
        settings::refuse_unsupported(arguments, &conf, reducers > 0)?;
        let shipments = cache::shipments(arguments, &conf)?;
        let input = Input::new(arguments.first("inputformat"), &conf)?;
        let mut stages =
            Stages::new(arguments, &conf, matches!(input.format, Format::Text), reducers > 0)?;
        stages.call_shipped_files_by_name(arguments)?;
        let keys = (reducers > 0).then(|| keys(&stages, &conf, reducers)).transpose()?;
        let output = Output::new(arguments, &conf, &stages)?;
        let (files, uris) = input::list(&conf)?;
        let splits = input::plan(&input.format, &files, &conf, site)?;

        let is_local = arguments.has("jt") || conf.text("mapreduce.framework.name")? == "local";
        let name = conf.get("mapreduce.job.name")?.unwrap_or_else(|| "streamjob.jar".to_owned());
        conf.set(input::INPUTS, &uris)?;
        conf.set(OUTPUT, &paths::uri(&output.folder))?;
        conf.set("mapreduce.job.maps", &splits.len().to_string())?;
        conf.set("mapreduce.job.name", &name)?;
        conf.set("mapreduce.job.user.name", &user_name())?;
        conf.set("mapreduce.job.working.dir", &paths::uri(&std::env::current_dir()?))?;
        let timeout = conf.integer::<i64>("mapreduce.task.timeout")?.filter(|&timeout| timeout > 0);
        Ok(Self {
            exit_code_counts: conf.flag("stream.non.zero.exit.is.failure", true)?,
            timeout: timeout.map(|timeout| Duration::from_millis(timeout as u64)),
            report_rules: ReportRules::new(&conf, Limits::new(&[&conf, site])?)?,
            site_limits: Limits::new(&[site])?,
            rules: [
                PhaseRules::new(Phase::Map, &conf, is_local)?,
                PhaseRules::new(Phase::Reduce, &conf, is_local)?,
            ],
            conf,
            name,
            input,
            splits,
            stages,
            reducers,
            keys,
            output,
            shipments,
            is_local,
        })
    }

    pub fn rules(&self, phase: Phase) -> &PhaseRules {
        &self.rules[phase as usize]
    }
}

fn reducers(conf: &Conf) -> Result<usize> {
    let count = conf.integer::<i32>(REDUCES)?.unwrap_or(1);
    ensure!(
        (0..=MOST_REDUCERS).contains(&count),
        "the job asks for {count} reducers\nhint: give from 0 to {MOST_REDUCERS}"
    );
    Ok(count as usize)
}

fn keys(stages: &Stages, conf: &Conf, reducers: usize) -> Result<Keys> {
    let types = stages.map_output_types(conf)?;
    Ok(Keys {
        types,
        order: Order::new(conf, types.key)?,
        partitioner: Partitioner::new(conf, types.key, reducers as u32)?,
    })
}

impl Output {
    fn new(arguments: &Arguments, conf: &Conf, stages: &Stages) -> Result<Self> {
        let format =
            OutputFormat::new(arguments.first("outputformat"), conf, || stages.output_types(conf))?;
        let given = conf.text(OUTPUT)?;
        let folder = paths::local(&given).context("-output")?;
        if folder.symlink_metadata().is_ok() {
            let uri = paths::uri(&folder);
            return Err(IO_AT_SUBMISSION.because(format!(
                "Output directory {uri} already exists\nhint: remove it, or give -output a new path"
            )));
        }
        let marks_success = conf.flag("mapreduce.fileoutputcommitter.marksuccessfuljobs", true)?;
        Ok(Self { given, folder, format, is_lazy: arguments.has("lazyOutput"), marks_success })
    }
}

impl PhaseRules {
    fn new(phase: Phase, conf: &Conf, is_local: bool) -> Result<Self> {
        const SKIP: &str = "stream.minRecWrittenToEnableSkip_";
        let skip_after = conf.integer::<i64>(SKIP)?.filter(|&records| records != i64::MAX);
        ensure!(
            skip_after.is_none_or(|records| records <= 0),
            "with {SKIP} above 0, Hadoop's result depends on timing\nhint: set it to 0"
        );
        let side = phase.name();
        Ok(Self {
            attempts: conf.count(&format!("mapreduce.{side}.maxattempts"))?.max(1),
            tolerated_percent: conf.count(&format!("mapreduce.{side}.failures.maxpercent"))?,
            may_leave_input: phase == Phase::Map && skip_after.is_some(),
            environment: TaskEnvironment::new(conf, side, is_local)?,
        })
    }
}
