//! A scheduler, an executor and their client, on Apache DataFusion Ballista.
