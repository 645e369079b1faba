//! A local folder that stands in for HDFS, and the `hadoop fs` commands over it.
