//! The evolution loop: what items cost, what was learned from that, and whether it helped.

pub mod admission;
pub mod amendment;
pub mod answers;
pub mod calibration;
pub mod evolution;
pub mod figures;
pub mod folder;
pub mod lesson;
pub mod retro;
pub mod setback;
pub mod stats;
pub mod verdict;
