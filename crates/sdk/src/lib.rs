//! What a collector author sees.
