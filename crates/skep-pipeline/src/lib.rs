//! Pipelines. A file is read once, made into a plan for each day, and each task of a plan is run and recorded.
