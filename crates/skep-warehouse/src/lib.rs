//! The catalog, the storage and the publish protocol.
