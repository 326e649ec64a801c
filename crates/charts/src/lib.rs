//! From collected values to chart frames.
