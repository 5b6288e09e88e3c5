//! The pieces of work that the journal names.

use serde::{Deserialize, Serialize};

use crate::events::forge::ForgeStep;
use crate::events::patch::Layer;
use crate::role::Role;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Move the work onto the base plus these prerequisites.
    Rebase {
        onto: Vec<Layer>,
    },
    Dev {
        duty: Duty,
        corrections: usize,
    },
    Checks,
    LintFix,
    Predict,
    Review {
        reviewer: String,
    },
    Qa,
    Diagnose,
    /// Make the commit that is to land.
    Stage,
    /// Move the base to the staged commit.
    Land,
    Forge(ForgeStep),
    /// Follows the end of an item, and has no say in it.
    Retro,
    /// A role that is asked outside the pipeline.
    Consult {
        role: Role,
    },
}

impl Step {
    /// The role whose agent does this step.
    pub fn role(&self) -> Option<Role> {
        match self {
            Step::Dev { .. } => Some(Role::Dev),
            Step::Predict => Some(Role::Predict),
            Step::Review { .. } => Some(Role::Review),
            Step::Qa => Some(Role::Qa),
            Step::Diagnose => Some(Role::Diagnose),
            Step::Retro => Some(Role::Retro),
            Step::Consult { role } => Some(*role),
            Step::Rebase { .. } | Step::Checks | Step::LintFix | Step::Stage | Step::Land | Step::Forge(_) => None,
        }
    }

    pub fn name(&self) -> &'static str {
        match (self, self.role()) {
            (_, Some(role)) => role.name(),
            (Step::Rebase { .. }, _) => "rebase",
            (Step::LintFix, _) => "lint_fix",
            (Step::Forge(ForgeStep::Ci), _) => "ci",
            (Step::Stage | Step::Land | Step::Forge(_), _) => "land",
            _ => "checks",
        }
    }
}

/// Why dev gets a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Duty {
    Implement,
    Resolve,
    Repair,
    Fix,
    Polish,
    /// A hook refused the commit message.
    Reword,
}
