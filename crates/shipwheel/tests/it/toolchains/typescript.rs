//! TypeScript that `tsc` builds into an ignored `dist`, with the user's `node_modules`.

use std::path::Path;

use shipwheel_testkit::tools::require;

use super::{assert_ships_only_what_builds, dev};
use crate::world::World;

const TSCONFIG: &str = r#"{
  "compilerOptions": {"strict": true, "module": "nodenext", "lib": ["es5"], "rootDir": "src", "outDir": "dist"},
  "include": ["src"]
}"#;
const BUILD: &str = "node node_modules/typescript/bin/tsc";
const TEST: &str = "node tests/total.test.js";

#[test]
fn the_output_of_a_renamed_source_is_not_loaded() {
    let Some(node) = require("node") else { return };
    let mut world = World::new(&dev(
        "echo 'export const tax = 0.2;' >src/tax.ts",
        "mv src/total.ts src/sum.ts",
        "echo 'export { total } from \"./sum.js\";' >src/total.ts",
    ));
    world.env.push(("PATH".into(), format!("{}:/usr/local/bin:/usr/bin:/bin", node.parent().unwrap().display())));
    world.write("tsconfig.json", TSCONFIG).write(".gitignore", "dist\nnode_modules\n");
    world.write("src/total.ts", "export const total = (prices: number[]) => prices.reduce((a, b) => a + b, 0);\n");
    world.write("tests/total.test.js", "require('node:assert').equal(require('../dist/total.js').total([1, 2]), 3);\n");
    world.commit().configure(&format!("[checks]\nbuild = '{BUILD}'\ntest = '{TEST}'"));

    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/tools/node_modules");
    let install = format!("mkdir node_modules; cp -R '{0}/typescript' '{0}/@typescript' node_modules", tools.display());
    world.sh(&install);
    assert_ships_only_what_builds(&world, &format!("{install}; {BUILD}; {TEST}"), "dist/total.js");
}
