//! The settings that maps and reducers each have of their own.

use anyhow::{Result, ensure};

use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::ids::Phase;
use crate::driver::hadoop::conf::Conf;
use crate::driver::task::process::{Client, Container, EnvRules};
use crate::properties::{MAP_PHASE, MIN_RECORDS_TO_SKIP, REDUCE_PHASE};

/// The size of a container when the job asks for none.
const DEFAULT_CONTAINER_MB: usize = 1024;

pub struct PhaseRules {
    pub attempts: usize,
    /// The share of the tasks that may fail without failing the job.
    pub tolerated_percent: usize,
    /// Whether a program may exit without reading all of its input.
    pub may_leave_input: bool,
    pub environment: EnvRules,
    pub container: Container,
}

impl PhaseRules {
    pub fn new(phase: Phase, conf: &Conf, client: &Client) -> Result<Self> {
        let skip_after =
            conf.integer::<i64>(MIN_RECORDS_TO_SKIP)?.filter(|&records| records != i64::MAX);
        ensure!(
            skip_after.is_none_or(|records| records <= 0),
            diagnostic!("with {MIN_RECORDS_TO_SKIP} above 0, Hadoop's result depends on timing")
                .hint("set it to 0")
        );
        let names = match phase {
            Phase::Map => MAP_PHASE,
            Phase::Reduce => REDUCE_PHASE,
        };
        let megabytes = Some(conf.count(names.memory)?)
            .filter(|&size| size > 0)
            .unwrap_or(DEFAULT_CONTAINER_MB);
        Ok(Self {
            attempts: conf.count(names.max_attempts)?.max(1),
            tolerated_percent: conf.count(names.failures_percent)?,
            may_leave_input: phase == Phase::Map && skip_after.is_some(),
            container: Container {
                bytes: (megabytes as u64) << 20,
                property: names.memory.to_owned(),
            },
            environment: EnvRules::new(conf, names.environment, client)?,
        })
    }
}
