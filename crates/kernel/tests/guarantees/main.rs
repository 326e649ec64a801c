//! Each guarantee of the kernel, held through its public interface.

mod attempts;
mod driver;
mod histories;
mod operations;
