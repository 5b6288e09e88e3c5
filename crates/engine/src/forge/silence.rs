//! How long to wait for a first check. A project without CI would otherwise pay the whole grace period for every merge.

use std::time::Duration;

use shipwheel_core::ids::Oid;

/// What the grace period is divided by in a project that seems to have no CI.
const SHORT_GRACE: u32 = 6;

/// What this run has heard from CI.
#[derive(Clone, Default)]
pub enum Silence {
    #[default]
    Untested,
    /// A whole grace period passed with no check on this commit, and none has been seen on another.
    Since(Oid),
    Broken,
}

impl Silence {
    /// Whether a commit on which nothing has reported has waited long enough.
    pub fn outlasts(&mut self, commit: &Oid, waited: Duration, grace: Duration, has_ci_files: bool) -> bool {
        match self {
            Self::Untested if waited >= grace => *self = Self::Since(commit.clone()),
            Self::Since(_) if !has_ci_files => return waited >= grace / SHORT_GRACE,
            _ => {}
        }
        waited >= grace
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_is_short_only_after_a_whole_one_in_silence_with_no_sign_of_ci() {
        let is_over = |silence: &mut Silence, waited, has_ci_files| {
            silence.outlasts(&Oid::new("a"), Duration::from_secs(waited), Duration::from_secs(60), has_ci_files)
        };
        let mut silence = Silence::Untested;
        assert_eq!(
            [0, 59, 60, 9, 10].map(|waited| is_over(&mut silence, waited, false)),
            [false, false, true, false, true]
        );
        assert!(!is_over(&mut silence, 59, true));
        silence = Silence::Broken;
        assert_eq!([60, 59].map(|waited| is_over(&mut silence, waited, false)), [true, false]);
    }
}
