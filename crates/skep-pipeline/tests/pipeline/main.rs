//! Pipelines, from their files to their runs.
