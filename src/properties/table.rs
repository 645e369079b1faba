//! Every property that streamrun knows, grouped by what it does with them.
//!
//! A row gives the constant by which code names the property (`_` if none does), its name, and
//! then any of `old`, `default` and `fallback`, which [`Property`] explains.

use super::property::{Handling, Property};

/// Defines the constant of one row.
macro_rules! constant {
    (_ $name:literal) => {};
    ($constant:ident $name:literal) => {
        pub(crate) const $constant: &str = $name;
    };
}

/// Defines the constants and [`PROPERTIES`] from the same rows.
macro_rules! table {
    ($($handling:expr => { $($constant:tt = $name:literal $(, $key:ident $value:literal)*;)* })*) => {
        $($(constant!($constant $name);)*)*

        pub(crate) static PROPERTIES: &[Property] =
            &[$($(Property::new($name, $handling)$(.$key($value))*,)*)*];
    };
}

table! {
    Handling::Read("The job") => {
        JOB_NAME = "mapreduce.job.name", old "mapred.job.name", fallback "streamjob.jar";
        MAPS = "mapreduce.job.maps", old "mapred.map.tasks", default "2";
        REDUCES = "mapreduce.job.reduces", old "mapred.reduce.tasks", default "1";
        FRAMEWORK = "mapreduce.framework.name", default "yarn";
        DEFAULT_FS = "fs.defaultFS", old "fs.default.name", default "file:///";
        REPLICATION = "dfs.replication", default "3";
        TRASH_INTERVAL = "fs.trash.interval", fallback "0";
        MAPPER_CLASS = "mapred.mapper.class";
        COMBINER_CLASS = "mapred.combiner.class";
        REDUCER_CLASS = "mapred.reducer.class";
        SENSITIVE_KEYS = "hadoop.security.sensitive-config-keys";
    }

    Handling::Read("S3") => {
        S3_ACCESS_KEY = "fs.s3a.access.key";
        S3_SECRET_KEY = "fs.s3a.secret.key";
        S3_SESSION_TOKEN = "fs.s3a.session.token";
        S3_CREDENTIALS_PROVIDER = "fs.s3a.aws.credentials.provider";
        S3_ENDPOINT = "fs.s3a.endpoint";
        S3_REGION = "fs.s3a.endpoint.region";
        S3_PATH_STYLE = "fs.s3a.path.style.access";
        S3_USES_TLS = "fs.s3a.connection.ssl.enabled", fallback "true";
        S3_TIMEOUT = "fs.s3a.connection.timeout", fallback "10s";
        S3_RETRIES = "fs.s3a.retry.limit", fallback "7";
        S3_BLOCK_SIZE = "fs.s3a.block.size", fallback "32M";
        S3_PART_SIZE = "fs.s3a.multipart.size";
        S3_ENCRYPTION = "fs.s3a.encryption.algorithm";
        S3_ENCRYPTION_KEY = "fs.s3a.encryption.key";
        S3_REQUESTER_PAYS = "fs.s3a.requester.pays.enabled", fallback "false";
    }

    Handling::Read("Listing and splits") => {
        INPUT_DIR = "mapreduce.input.fileinputformat.inputdir", old "mapred.input.dir";
        INPUT_RECURSIVE = "mapreduce.input.fileinputformat.input.dir.recursive",
            old "mapred.input.dir.recursive",
            fallback "false";
        IGNORE_SUBDIRS = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs",
            fallback "false";
        SPLIT_MIN_SIZE = "mapreduce.input.fileinputformat.split.minsize",
            old "mapred.min.split.size",
            default "0";
        SPLIT_MAX_SIZE = "mapreduce.input.fileinputformat.split.maxsize",
            old "mapred.max.split.size";
        LINES_PER_MAP = "mapreduce.input.lineinputformat.linespermap",
            old "mapred.line.input.format.linespermap",
            default "1";
        BLOCK_SIZE = "dfs.blocksize", old "dfs.block.size", default "134217728";
    }

    Handling::Read("Records") => {
        RECORD_DELIMITER = "textinputformat.record.delimiter";
        MAX_LINE_LENGTH = "mapreduce.input.linerecordreader.line.maxlength",
            old "mapred.linerecordreader.maxlength";
        KEY_VALUE_SEPARATOR = "mapreduce.input.keyvaluelinerecordreader.key.value.separator",
            old "key.value.separator.in.input.line",
            fallback "\t";
        RECORD_READER = "stream.recordreader.class";
        RECORD_BEGIN = "stream.recordreader.begin";
        RECORD_END = "stream.recordreader.end";
    }

    Handling::Read("Pipes") => {
        MAP_INPUT = "stream.map.input", fallback "text";
        MAP_OUTPUT = "stream.map.output", fallback "text";
        REDUCE_INPUT = "stream.reduce.input", fallback "text";
        REDUCE_OUTPUT = "stream.reduce.output", fallback "text";
        MAP_INPUT_SEPARATOR = "stream.map.input.field.separator", fallback "\t";
        MAP_OUTPUT_SEPARATOR = "stream.map.output.field.separator", fallback "\t";
        REDUCE_INPUT_SEPARATOR = "stream.reduce.input.field.separator", fallback "\t";
        REDUCE_OUTPUT_SEPARATOR = "stream.reduce.output.field.separator", fallback "\t";
        MAP_KEY_FIELDS = "stream.num.map.output.key.fields", fallback "1";
        REDUCE_KEY_FIELDS = "stream.num.reduce.output.key.fields", fallback "1";
        IGNORE_KEY = "stream.map.input.ignoreKey";
    }

    Handling::Read("Keys") => {
        MAP_KEY_CLASS = "mapreduce.map.output.key.class", old "mapred.mapoutput.key.class";
        MAP_VALUE_CLASS = "mapreduce.map.output.value.class", old "mapred.mapoutput.value.class";
        OUTPUT_KEY_CLASS = "mapreduce.job.output.key.class", old "mapred.output.key.class";
        OUTPUT_VALUE_CLASS = "mapreduce.job.output.value.class", old "mapred.output.value.class";
        SORT_COMPARATOR = "mapreduce.job.output.key.comparator.class",
            old "mapred.output.key.comparator.class";
        GROUP_COMPARATOR = "mapreduce.job.output.group.comparator.class",
            old "mapred.output.value.groupfn.class";
        COMPARATOR_OPTIONS = "mapreduce.partition.keycomparator.options",
            old "mapred.text.key.comparator.options";
        PARTITIONER_CLASS = "mapred.partitioner.class";
        PARTITIONER_OPTIONS = "mapreduce.partition.keypartitioner.options",
            old "mapred.text.key.partitioner.options";
        PARTITION_FIELDS = "num.key.fields.for.partition";
        KEY_FIELD_SEPARATOR = "mapreduce.map.output.key.field.separator",
            old "map.output.key.field.separator",
            fallback "\t";
        BINARY_LEFT_OFFSET = "mapreduce.partition.binarypartitioner.left.offset",
            old "mapred.binary.partitioner.left.offset",
            fallback "0";
        BINARY_RIGHT_OFFSET = "mapreduce.partition.binarypartitioner.right.offset",
            old "mapred.binary.partitioner.right.offset",
            fallback "-1";
    }

    Handling::Read("Library classes") => {
        SELECTION_SEPARATOR = "mapreduce.fieldsel.data.field.separator",
            old "mapred.data.field.separator",
            fallback "\t";
        MAP_SELECTION = "mapreduce.fieldsel.map.output.key.value.fields.spec",
            old "map.output.key.value.fields.spec",
            fallback "0-:";
        REDUCE_SELECTION = "mapreduce.fieldsel.reduce.output.key.value.fields.spec",
            old "reduce.output.key.value.fields.spec",
            fallback "0-:";
        MAPPER_REGEX = "mapreduce.mapper.regex", old "mapred.mapper.regex";
        MAPPER_REGEX_GROUP = "mapreduce.mapper.regexmapper..group",
            old "mapred.mapper.regex.group",
            fallback "0";
        MAX_UNIQUE_VALUES = "aggregate.max.num.unique.values";
    }

    Handling::Read("Output") => {
        OUTPUT_DIR = "mapreduce.output.fileoutputformat.outputdir", old "mapred.output.dir";
        OUTPUT_SEPARATOR = "mapreduce.output.textoutputformat.separator",
            old "mapred.textoutputformat.separator",
            fallback "\t";
        COMPRESS_OUTPUT = "mapreduce.output.fileoutputformat.compress",
            old "mapred.output.compress",
            default "false";
        OUTPUT_CODEC = "mapreduce.output.fileoutputformat.compress.codec",
            old "mapred.output.compression.codec",
            default "org.apache.hadoop.io.compress.DefaultCodec";
        COMPRESSION_TYPE = "mapreduce.output.fileoutputformat.compress.type",
            old "mapred.output.compression.type",
            default "RECORD";
        SEQUENCE_BLOCK_SIZE = "io.seqfile.compress.blocksize", default "1000000";
        MARK_SUCCESS = "mapreduce.fileoutputcommitter.marksuccessfuljobs", fallback "true";
    }

    Handling::Read("Shipped files and the environment") => {
        CACHE_FILES = "mapreduce.job.cache.files", old "mapred.cache.files";
        CACHE_ARCHIVES = "mapreduce.job.cache.archives", old "mapred.cache.archives";
        MAP_ENV = "mapreduce.map.env", old "mapred.map.child.env";
        REDUCE_ENV = "mapreduce.reduce.env", old "mapred.reduce.child.env";
        CHILD_ENV = "mapred.child.env";
        TRUNCATE_LIMIT = "stream.jobconf.truncate.limit";
    }

    Handling::Read("Attempts") => {
        MAP_MAX_ATTEMPTS = "mapreduce.map.maxattempts", old "mapred.map.max.attempts", default "4";
        REDUCE_MAX_ATTEMPTS = "mapreduce.reduce.maxattempts",
            old "mapred.reduce.max.attempts",
            default "4";
        MAP_FAILURES_PERCENT = "mapreduce.map.failures.maxpercent",
            old "mapred.max.map.failures.percent",
            fallback "0";
        REDUCE_FAILURES_PERCENT = "mapreduce.reduce.failures.maxpercent",
            old "mapred.max.reduce.failures.percent",
            fallback "0";
        MAP_MEMORY = "mapreduce.map.memory.mb", old "mapred.job.map.memory.mb", default "-1";
        REDUCE_MEMORY = "mapreduce.reduce.memory.mb",
            old "mapred.job.reduce.memory.mb",
            default "-1";
        TASK_TIMEOUT = "mapreduce.task.timeout", old "mapred.task.timeout", default "600000";
        NONZERO_EXIT_FAILS = "stream.non.zero.exit.is.failure", fallback "true";
        MIN_RECORDS_TO_SKIP = "stream.minRecWrittenToEnableSkip_";
    }

    Handling::Read("Counters") => {
        MAX_COUNTERS = "mapreduce.job.counters.max",
            old "mapreduce.job.counters.limit",
            default "120";
        MAX_COUNTER_GROUPS = "mapreduce.job.counters.groups.max", default "50";
        MAX_COUNTER_NAME = "mapreduce.job.counters.counter.name.max", default "64";
        MAX_GROUP_NAME = "mapreduce.job.counters.group.name.max", default "128";
        STDERR_PREFIX = "stream.stderr.reporter.prefix", fallback "reporter:";
        MAX_STATUS_LENGTH = "mapreduce.task.max.status.length", fallback "512";
    }

    Handling::SetByDriver => {
        JOB_ID = "mapreduce.job.id", old "mapred.job.id";
        USER_NAME = "mapreduce.job.user.name";
        WORKING_DIR = "mapreduce.job.working.dir";
        TASK_ID = "mapreduce.task.id", old "mapred.tip.id";
        ATTEMPT_ID = "mapreduce.task.attempt.id", old "mapred.task.id";
        TASK_PARTITION = "mapreduce.task.partition", old "mapred.task.partition";
        TASK_IS_MAP = "mapreduce.task.ismap", old "mapred.task.is.map";
        TASK_OUTPUT_DIR = "mapreduce.task.output.dir", old "mapred.work.output.dir";
        INPUT_FILE = "mapreduce.map.input.file", old "map.input.file";
        INPUT_START = "mapreduce.map.input.start", old "map.input.start";
        INPUT_LENGTH = "mapreduce.map.input.length", old "map.input.length";
        ADDED_ENVIRONMENT = "stream.addenvironment";
        SPREAD = "streamrun.spread";
    }

    Handling::Refused => {
        MAP_SKIP_RECORDS = "mapreduce.map.skip.maxrecords",
            old "mapred.skip.map.max.skip.records",
            default "0";
        REDUCE_SKIP_GROUPS = "mapreduce.reduce.skip.maxgroups",
            old "mapred.skip.reduce.max.skip.groups",
            default "0";
        SLOW_MATCH = "stream.recordreader.slowmatch", fallback "false";
        IDENTIFIER_RESOLVER = "stream.io.identifier.resolver.class",
            fallback "org.apache.hadoop.streaming.io.IdentifierResolver";
        OUTPUT_COMMITTER = "mapred.output.committer.class",
            fallback "org.apache.hadoop.mapred.FileOutputCommitter";
        PATH_FILTER = "mapreduce.input.pathFilter.class";
        OLD_API_PATH_FILTER = "mapred.input.pathFilter.class";
        NEW_API_INPUT_FORMAT = "mapreduce.job.inputformat.class";
        NEW_API_MAPPER = "mapreduce.job.map.class";
        NEW_API_OUTPUT_FORMAT = "mapreduce.job.outputformat.class";
        NEW_API_PARTITIONER = "mapreduce.job.partitioner.class";
        NEW_API_REDUCER = "mapreduce.job.reduce.class";
    }

    Handling::NoEffect => {
        _ = "mapreduce.job.queuename", old "mapred.job.queue.name", default "default";
        _ = "hadoop.tmp.dir", default "/tmp/hadoop-${user.name}";
        _ = "io.file.buffer.size", default "4096";
        _ = "mapred.child.java.opts";
        _ = "mapred.job.tags";
        _ = "mapreduce.job.dir";
        _ = "mapreduce.job.jar";
        _ = "mapreduce.job.max.map";
        _ = "mapreduce.job.priority", old "mapred.job.priority";
        _ = "mapreduce.job.reduce.slowstart.completedmaps",
            old "mapred.reduce.slowstart.completed.maps",
            default "0.05";
        _ = "mapreduce.job.tags";
        _ = "mapreduce.job.ubertask.enable", default "false";
        _ = "mapreduce.jobtracker.address", old "mapred.job.tracker";
        _ = "mapreduce.map.combine.minspills", old "min.num.spills.for.combine";
        _ = "mapreduce.map.cpu.vcores", default "1";
        _ = "mapreduce.map.java.opts", old "mapred.map.child.java.opts";
        _ = "mapreduce.map.log.level";
        _ = "mapreduce.map.output.compress", old "mapred.compress.map.output", default "false";
        _ = "mapreduce.map.output.compress.codec",
            old "mapred.map.output.compression.codec",
            default "org.apache.hadoop.io.compress.DefaultCodec";
        _ = "mapreduce.map.sort.spill.percent", old "io.sort.spill.percent", default "0.80";
        _ = "mapreduce.map.speculative",
            old "mapred.map.tasks.speculative.execution",
            default "true";
        _ = "mapreduce.reduce.cpu.vcores", default "1";
        _ = "mapreduce.reduce.java.opts", old "mapred.reduce.child.java.opts";
        _ = "mapreduce.reduce.log.level";
        _ = "mapreduce.reduce.speculative",
            old "mapred.reduce.tasks.speculative.execution",
            default "true";
        _ = "mapreduce.task.io.sort.factor", old "io.sort.factor", default "10";
        _ = "mapreduce.task.io.sort.mb", old "io.sort.mb", default "100";
    }
}
