//! The settings of the imitated cluster.

use anyhow::Result;

use crate::driver::base::notices::Notices;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::conf::Conf;
use crate::driver::job::spec::settings;
use crate::driver::storage::StorageOptions;

#[derive(clap::Args, Clone)]
pub struct SiteOptions {
    /// A setting of the imitated cluster, such as its block size or counter limits (repeatable)
    #[arg(id = "site", long = "site", value_name = "NAME=VALUE|FILE.xml")]
    pub settings: Vec<String>,
}

impl SiteOptions {
    pub fn conf(&self, notices: &Notices, storage: &StorageOptions) -> Result<Conf> {
        storage.adjust_site(Conf::of_site(&self.settings, notices)?)
    }
}

/// Applies the leading `-D` and `-conf` options of `words` to `site`, and returns the other words.
pub fn with_generic<'a>(words: &'a [String], site: &Conf) -> Result<(Conf, &'a [String])> {
    let mut arguments = Arguments::default();
    let rest = arguments.read_generic(words)?;
    arguments.warn_of_repeats(site.notices());
    Ok((settings::generic(&arguments, site)?, rest))
}
