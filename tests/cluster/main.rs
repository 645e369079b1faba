//! The bundled programs on a real Hadoop cluster.
