//! Scripts written for a cluster, under `streamrun exec`.
