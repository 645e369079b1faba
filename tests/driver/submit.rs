//! `streamrun submit`, as far as it can be tested without a cluster.
