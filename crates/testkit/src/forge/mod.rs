//! Forges for tests: a stand-in for GitHub and a real Gitea, behind one interface.
//!
//! Each [`World`] is a fresh public repository with one commit on `main`. The code under test reaches it through a
//! proxy that can lose a request or its reply; the test's own calls go straight to the forge.

mod gitea;
mod github;
mod openapi;
mod proxy;
mod site;
mod world;

pub use self::gitea::Gitea;
pub use self::github::GitHub;
pub use self::proxy::{Fault, Proxy};
pub use self::site::{Person, Site};
pub use self::world::{LineComment, Protection, Pull, Review, ScriptedCi, World};

/// Makes a module of two tests from each `fn(&dyn World)` that it is given: `github` and `gitea`.
#[macro_export]
macro_rules! on_both_forges {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            #[test]
            fn github() {
                super::$scenario(&$crate::forge::GitHub::start());
            }

            #[test]
            fn gitea() {
                if let Some(gitea) = $crate::forge::Gitea::start() {
                    super::$scenario(&gitea);
                }
            }
        }
    )*};
}
