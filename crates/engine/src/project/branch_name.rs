//! What an item's branch is called.

use shipwheel_core::task::Task;
use shipwheel_core::text::slug;

/// `template` is `land.branch`.
pub(crate) fn branch_name(task: &Task, template: Option<&str>) -> String {
    let Some(template) = template else { return task.branch() };
    let name = template.replace("{id}", &slug(task.id.as_str())).replace("{slug}", &slug(&task.title));
    // A title may have no letters at all.
    let parts = name.split('/').map(|part| part.trim_matches(['-', '.'])).filter(|part| !part.is_empty());
    Some(parts.collect::<Vec<_>>().join("/")).filter(|name| !name.is_empty()).unwrap_or_else(|| task.branch())
}
