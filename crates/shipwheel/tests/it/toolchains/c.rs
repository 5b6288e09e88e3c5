//! C with a Makefile that, as many do, knows only some of its inputs.

use shipwheel_testkit::tools::require;

use super::{assert_ships_only_what_builds, dev};
use crate::world::World;

const MAKEFILE: &str = "\
test: app
\t./app
app: main.o area.o
\t$(CC) -o app main.o area.o
main.o: version.h
version.h: VERSION
\techo \"#define VERSION $$(cat VERSION)\" >version.h
";
const MAIN: &str = "\
#include \"area.h\"
#include \"version.h\"
int main(void) { return VERSION > 0 && area(2) == SIDES ? 0 : 1; }
";

fn ships_after(careless: &str, repair: &str, error: &str) {
    let Some(_) = require("cc").and(require("make")) else { return };
    let world = World::new(&dev("echo 2 >VERSION", careless, repair));
    world.write("Makefile", MAKEFILE).write("main.c", MAIN).write("VERSION", "1\n");
    world.write("area.h", "#define SIDES 4\nint area(int side);\n");
    world.write("area.c", "#include \"area.h\"\nint area(int side) { return side * side; }\n");
    world.write(".gitignore", "*.o\n/app\n/version.h\n").commit().configure("checks.test = 'make test'");
    assert_ships_only_what_builds(&world, "make test", error);
}

#[test]
fn the_object_of_a_renamed_source_is_not_linked() {
    ships_after("mv area.c square.c", "echo '#include \"square.c\"' >area.c", "area.o");
}

#[test]
fn a_header_that_the_makefile_does_not_know_of_is_compiled() {
    ships_after("echo '#error unfinished' >>area.h", "sed -i.o 's,#error,//,' area.h", "unfinished");
}
