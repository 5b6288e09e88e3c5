//! Lockfiles, which their tools make from a manifest, so that a conflict in one needs no agent.

pub struct Lockfile {
    name: &'static str,
    pub manifest: &'static str,
    /// Brings it in line with the manifests, and keeps every version that still fits.
    pub command: &'static str,
}

const fn lockfile(name: &'static str, manifest: &'static str, command: &'static str) -> Lockfile {
    Lockfile { name, manifest, command }
}

static LOCKFILES: [Lockfile; 10] = [
    lockfile("Cargo.lock", "Cargo.toml", "cargo update --workspace"),
    lockfile("Gemfile.lock", "Gemfile", "bundle lock"),
    lockfile("bun.lock", "package.json", "bun install --lockfile-only --ignore-scripts"),
    lockfile("go.sum", "go.mod", "go mod tidy"),
    lockfile("package-lock.json", "package.json", "npm install --package-lock-only --ignore-scripts --no-audit"),
    lockfile("pdm.lock", "pyproject.toml", "pdm lock --update-reuse"),
    lockfile("pnpm-lock.yaml", "package.json", "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts"),
    lockfile("poetry.lock", "pyproject.toml", "poetry lock"),
    lockfile("uv.lock", "pyproject.toml", "uv lock"),
    lockfile("yarn.lock", "package.json", "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"),
];

pub fn find(path: &str) -> Option<&'static Lockfile> {
    LOCKFILES.iter().find(|lockfile| path.rsplit('/').next() == Some(lockfile.name))
}

pub fn is_lockfile_or_manifest(path: &str) -> bool {
    find(path).is_some() || LOCKFILES.iter().any(|lockfile| path.rsplit('/').next() == Some(lockfile.manifest))
}
