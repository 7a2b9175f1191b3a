//! Imports, exports and their cursors.
