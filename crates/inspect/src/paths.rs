//! The parts of a path. Paths are as git prints them: relative, with forward slashes.

use shipwheel_core::text::among;

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn stem(path: &str) -> &str {
    name(path).rsplit_once('.').map_or(name(path), |(stem, _)| stem)
}

pub fn extension(path: &str) -> &str {
    name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// Whether any folder above the file has one of these names.
pub fn is_under(path: &str, names: &str) -> bool {
    folder(path).split('/').any(|folder| among(&folder.to_ascii_lowercase(), names))
}

/// `path` as seen from `folder`, unless it leaves the repository.
pub fn join(folder: &str, path: &str) -> Option<String> {
    let mut names = Vec::new();
    for name in folder.split('/').chain(path.split('/')) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()?),
            name => names.push(name),
        }
    }
    (!path.starts_with('/')).then(|| names.join("/"))
}

pub fn stem_words(path: &str) -> impl Iterator<Item = &str> {
    stem(path).split(['_', '-', '.']).filter(|word| !word.is_empty())
}
