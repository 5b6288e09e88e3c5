//! Toolchains in the home folder, laid out as their managers lay them out, and the real Cargo and npm.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::world::{SYSTEMS, WITHOUT_NAMESPACES, World};

/// The folder on `PATH`; the program's name; where the program really is, if that is a link; and a file that it needs.
const LAYOUTS: &[(&str, &str, &str, &str)] = &[
    (".cargo/bin", "rustup", "", ".rustup/toolchains/stable/lib/a"),
    (
        ".nvm/versions/node/v22/bin",
        "by-nvm",
        ".nvm/versions/node/v22/lib/node_modules/a/cli",
        ".nvm/versions/node/v22/include/a",
    ),
    (".volta/bin", "volta", "", ".volta/tools/image/node/a"),
    (".pyenv/shims", "by-pyenv", "", ".pyenv/versions/3.13/lib/a"),
    (".asdf/shims", "asdf", "", ".tool-versions"),
    (".local/share/mise/shims", "by-mise", ".local/bin/mise", ".local/share/mise/installs/node/a"),
    (".local/bin", "by-uv", ".local/share/uv/tools/a/bin/a", ".local/share/uv/tools/a/lib/a"),
    ("sdk/go/bin", "by-go", "", "sdk/go/src/fmt/a"),
    (".sdkman/candidates/java/current/bin", "by-sdkman", "", ".sdkman/candidates/java/current/conf/a"),
    ("brew/bin", "by-brew", "brew/Cellar/a/1/bin/a", "brew/opt/b/lib/a"),
];

/// Returns a script that runs each of them, and what it should print.
pub fn install_toolchains(world: &mut World) -> (String, String) {
    let home = world.path("home");
    world.write("home/sdk/go/pkg/tool/a", "");
    let mut path = String::new();
    let mut script = String::from("set -e");
    for (number, (folder, name, real, needed)) in LAYOUTS.iter().enumerate() {
        // fnm, SDKMAN and Nix put a link on `PATH`, and not the folder itself.
        let linked = world.path(format!("shell-{number}"));
        fs::create_dir_all(home.join(folder)).unwrap();
        symlink(home.join(folder).parent().unwrap(), &linked).unwrap();
        let on_path = if name.ends_with("nvm") { linked.join("bin") } else { home.join(folder) };
        path += &format!("{}:", on_path.display());
        world.write(home.join(needed), "found\n");
        let named = home.join(folder).join(name);
        let place = if name.starts_with("by-") { home.to_str().unwrap() } else { "$HOME" };
        let real = if real.is_empty() { named.clone() } else { home.join(real) };
        world.write(&real, format!("cat \"{place}/{needed}\""));
        fs::set_permissions(&real, fs::Permissions::from_mode(0o755)).unwrap();
        if real != named {
            symlink(real, named).unwrap();
        }
        script += &format!("; sh \"$(command -v {name})\"");
    }
    world.env.set("PATH", path + world.env.get("PATH").unwrap());
    (script, "found\n".repeat(LAYOUTS.len()))
}

#[test]
fn toolchains_in_the_home_work_with_no_setting() {
    for layers in [SYSTEMS[0], WITHOUT_NAMESPACES] {
        let mut world = World::on(layers);
        let (script, expected) = install_toolchains(&mut world);
        assert_eq!(world.output(&script), expected);
    }
}

#[test]
fn git_has_the_users_name_and_certificates_and_not_their_logins() {
    let mut world = World::new();
    let (for_git, for_node) = (world.write("home/certs/git.pem", "one "), world.write("home/certs/node.pem", "two "));
    world.env.set("NODE_EXTRA_CA_CERTS", for_node);
    let settings = "[user]\nname = Tester\n[github]\ntoken = made-up\n[http]\nextraHeader = made-up\nsslCAInfo";
    world.write("home/.gitconfig", format!("{settings} = {}\n", for_git.display()));
    let script = r#"cat "$(git config http.sslCAInfo)" "$NODE_EXTRA_CA_CERTS"; git config user.name; ! grep made-up ~/.gitconfig"#;
    assert_eq!(world.output(script), "one two Tester\n");
}

#[test]
fn cargo_and_npm_work_and_write_nothing_in_the_users_home() {
    for layers in [SYSTEMS[0], WITHOUT_NAMESPACES] {
        let mut world = World::on(layers);
        let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
        world.env.set("PATH", format!("{}:{}", toolchain.display(), world.env.get("PATH").unwrap()));
        world.output(
            r#"set -e
            git init -q dep; cd dep; cargo init -q --lib; git add .; git -c user.name=t -c user.email=t@t commit -qm dep
            echo '{"name": "dep", "version": "1.0.0"}' > package.json; npm pack --silent; cd ..
            ln -s "$PWD/dep" "$TMPDIR/dep"
            cargo new -q app; cd app; echo "dep = { git = \"file://$TMPDIR/dep\" }" >> Cargo.toml; cargo run -q
            echo '{}' > package.json; npm install --offline --no-audit ../dep/dep-1.0.0.tgz"#,
        );
        world.output("test -d ~/.cargo/git/db && test -d ~/.npm/_cacache/content-v2");
        assert_eq!(fs::read_dir(world.path("home")).unwrap().count(), 0);
    }
}
