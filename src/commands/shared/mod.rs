//! The parts that several verbs have in common, and that print as they work.

pub mod cards;
pub mod checking;
pub mod comparison;
pub mod context;
pub mod exercise;
pub mod interrupt;
pub mod saves;
pub mod watching;
