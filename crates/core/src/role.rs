//! The parts that agents play, and what each may touch.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Clarify,
    Prd,
    Architect,
    Spec,
    Issues,
    ThirdParty,
    Dev,
    Predict,
    Review,
    Qa,
    Diagnose,
    Retro,
    Note,
    Context,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// No tools, in an empty directory.
    Nothing,
    Read,
    /// A shell in a copy that is thrown away.
    Run,
    /// Edits in the working directory, and a shell.
    Write,
}

impl Access {
    pub fn has_a_shell(self) -> bool {
        matches!(self, Access::Run | Access::Write)
    }
}

impl Role {
    pub const ALL: [Role; 14] = {
        use Role::*;
        [Clarify, Prd, Architect, Spec, Issues, ThirdParty, Dev, Predict, Review, Qa, Diagnose, Retro, Note, Context]
    };

    pub fn name(self) -> &'static str {
        match self {
            Role::Clarify => "clarify",
            Role::Prd => "prd",
            Role::Architect => "architect",
            Role::Spec => "spec",
            Role::Issues => "issues",
            Role::ThirdParty => "third_party",
            Role::Dev => "dev",
            Role::Predict => "predict",
            Role::Review => "review",
            Role::Qa => "qa",
            Role::Diagnose => "diagnose",
            Role::Retro => "retro",
            Role::Note => "note",
            Role::Context => "context",
        }
    }

    pub fn named(name: &str) -> Option<Role> {
        Role::ALL.into_iter().find(|role| role.name() == name)
    }

    /// Whether a run plays this role. The others are asked beside it, and are no concern of its budget or its waits.
    pub fn is_in_a_run(self) -> bool {
        matches!(self, Role::Dev | Role::Predict | Role::Review | Role::Qa | Role::Diagnose | Role::Retro)
    }

    pub fn in_a_run() -> Vec<Self> {
        Self::ALL.into_iter().filter(|role| role.is_in_a_run()).collect()
    }

    pub fn access(self) -> Access {
        match self {
            Role::Predict => Access::Nothing,
            Role::Review => Access::Run,
            Role::Dev | Role::Qa => Access::Write,
            _ => Access::Read,
        }
    }
}

impl std::fmt::Display for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}
