//! The user's consent to what a project's settings open.

use shipwheel_agents::lists_allowing;
use shipwheel_core::events::Refusal;

use crate::config::{self, PROJECT_FILE};
use crate::project::confinement::Confinement;
use crate::system::files;
use crate::{Error, Result};

/// Accepts the project's settings as they now are.
pub fn accept(confinement: Confinement) -> Result<()> {
    let (record, text) = confinement.config.widening.acceptance(&confinement.repo.checkout, confinement.env);
    files::replace(&record, text)
}

/// Adds to the project's file what allows all of `refused`, and trusts the result.
pub fn allow(confinement: Confinement, refused: &[Refusal]) -> Result<()> {
    let Confinement { repo, env, .. } = confinement;
    let load = || config::load(&repo.checkout, &env.config_dir(), &env.home());
    // The file may have changed since it was read, and such a change is not what the user agreed to.
    Confinement { config: &load()?, repo, env }.require_trust()?;
    let path = repo.checkout.join(PROJECT_FILE);
    let text = if path.exists() { files::read_saved(&path, str::to_owned)? } else { String::new() };
    let unreadable =
        |why: String| Error::refused(format!("cannot edit {PROJECT_FILE}: {why}"), "add the lines by hand");
    let mut document: toml_edit::DocumentMut = text.parse().map_err(|why| unreadable(format!("{why}")))?;
    for (key, list) in lists_allowing(refused) {
        let value = toml::Value::Array(list).to_string().parse().map_err(|why| unreadable(format!("{why}")))?;
        let (tables, name) = key.rsplit_once('.').unwrap_or_default();
        let table = tables.split('.').fold(document.as_item_mut(), |parent, name| {
            let mut table = toml_edit::Table::new();
            table.set_implicit(true);
            let fresh = if parent.is_table() { table.into() } else { table.into_inline_table().into() };
            parent[name].or_insert(fresh)
        });
        table[name] = toml_edit::Item::Value(value);
    }
    files::replace(&path, document.to_string())?;
    accept(Confinement { config: &load()?, repo, env })
}
