//! Seeded sequences of patches to a C project whose incremental build is wrong in both directions, and whose `setup` makes a header.

use std::collections::{BTreeMap, BTreeSet};

use shipwheel_testkit::tools::require;

use crate::world::{World, write};

const SEEDS: [u64; 3] = [1, 2, 3];
const RUNS: u32 = 3;
const ITEMS_PER_RUN: u32 = 3;
/// It links every object that it finds, and no object depends on `value.h`.
const MAKEFILE: &str = "\
test: $(patsubst src/%.c,build/%.o,$(wildcard src/*.c))
\t$(CC) -o build/app build/*.o && build/app
build/%.o: src/%.c
\tmkdir -p build && $(CC) -Igenerated -c -o $@ $<
";
const SETUP: &str = "mkdir -p generated && echo \"#define LIMIT $(cat limit.cfg)\" >generated/limit.h";
const MAIN: &str =
    "#include \"limit.h\"\n#include \"value.h\"\nint main(void) { return VALUE <= LIMIT && LIMIT % 2 ? 0 : 1; }\n";
/// A part returns the value, and its user ends the program unless that is the value which it knows.
const EDITS: &str = r#"
part() { printf '#include "value.h"\nint part%s(void) { return VALUE; }\n' $1 >src/part$1.c; }
user() {
    printf '#include "value.h"\nint part%s(void); void _Exit(int);\n' $1 >src/user$1.c
    printf '__attribute__((constructor)) static void use(void) { if (part%s() != VALUE) _Exit(1); }\n' $1 >>src/user$1.c
}
toggle_part() { if ls src/*part$1.c >/dev/null 2>&1; then rm src/*part$1.c; else part $1; fi; }
rename_part() { if [ -e src/part$1.c ]; then mv src/part$1.c src/old_part$1.c; else rm -f src/old_part$1.c; part $1; fi; }
toggle_user() { if [ -e src/user$1.c ]; then rm src/user$1.c; else user $1; fi; }
set_value() { echo '#define VALUE' $1 >src/value.h; }
set_limit() { echo $1 >limit.cfg; }
"#;
const ROLES: &str = r#"
dev() {
    if [ $CALL = 1 ]; then work; . "$LOG/patch-$ITEM"; finished; else verdict '{"status": "blocked", "summary": "Red."}'; fi
}
review() { if [ -e "$LOG/reject-$ITEM" ]; then judged "$(finding important Unwanted)"; else judged; fi; }
"#;
/// Notes each tree that the engine checks, and how that went.
const CHECK: &str = r#"tree=$(git rev-parse 'HEAD^{tree}')
if make -s test; then echo "$tree green" >>"$LOG/verdicts"; else echo "$tree red" >>"$LOG/verdicts"; exit 1; fi"#;

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % bound
    }

    /// What the patch touches, and its script.
    fn patch(&mut self) -> (String, String) {
        let part = self.below(2);
        match self.below(7) {
            0 => (format!("part {part}"), format!("toggle_part {part}")),
            1 => (format!("part {part}"), format!("rename_part {part}")),
            2 | 3 => (format!("user {part}"), format!("toggle_user {part}")),
            4 => ("value".into(), format!("set_value {}", self.below(10))),
            _ => ("limit".into(), format!("set_limit {}", self.below(10))),
        }
    }
}

fn project() -> World {
    let world = World::new(&format!("{EDITS}{ROLES}"));
    world.write("Makefile", MAKEFILE).write("src/main.c", MAIN).write(".gitignore", "build\ngenerated\n");
    world.sh(&format!("{EDITS}\npart 0; user 0; set_value 4; set_limit 5"));
    world.test(&world.with_log(CHECK)).configure(&format!("gate.max_rounds = 1\nchecks.setup = '{SETUP}'"));
    world
}

/// The patches of one run touch different files, so that none conflicts with another.
fn file_issues(world: &World, dice: &mut Dice, run: u32) {
    let mut touched = BTreeSet::new();
    for id in (1..=ITEMS_PER_RUN).map(|number| run * ITEMS_PER_RUN + number) {
        let mut patches = std::iter::repeat_with(|| dice.patch());
        let (_, script) = patches.find(|(subject, _)| touched.insert(subject.clone())).unwrap();
        write(&world.log.join(format!("patch-{id}")), &script);
        if dice.below(4) == 0 {
            world.release(&format!("reject-{id}"));
        }
        world.issue(id, &script);
    }
}

/// Returns what became of each item.
fn play(seed: u64) -> Vec<&'static str> {
    let world = project();
    let first = world.tip();
    let mut dice = Dice(seed);
    for run in 0..RUNS {
        file_issues(&world, &mut dice, run);
        let ran = world.run(&["loop", "--jobs", ["1", "3"][dice.below(2) as usize]]);
        assert!(matches!(ran.code, Some(0 | 1)), "seed {seed}:\n{}", ran.stderr);
    }

    let from_scratch = format!("{SETUP} && make -s test");
    let verdicts = world.logged("verdicts");
    let mut is_green = BTreeMap::new();
    for (tree, verdict) in verdicts.lines().filter_map(|line| line.split_once(' ')) {
        let fresh = *is_green.entry(tree).or_insert_with(|| world.passes_in_a_fresh_clone(tree, &from_scratch));
        assert_eq!(verdict == "green", fresh, "seed {seed}: {verdict} for\n{}", world.git(&["diff", &first, tree]));
    }
    world.assert_always_green(&first, &from_scratch);
    for commit in world.base_since(&first) {
        let tree = world.git(&["rev-parse", &format!("{commit}^{{tree}}")]);
        assert_eq!(
            is_green.get(tree.as_str()),
            Some(&true),
            "seed {seed}: the base moved to a tree that was not checked"
        );
    }
    (1..=RUNS * ITEMS_PER_RUN).map(|id| fate(&world, &id.to_string(), &is_green)).collect()
}

/// An item goes back to dev only for a red tree that holds its patch, and otherwise lands unless review rejects it.
fn fate(world: &World, id: &str, is_green: &BTreeMap<&str, bool>) -> &'static str {
    let holds_it = |tree: &str| !world.git(&["ls-tree", tree, &format!("item-{id}.txt")]).is_empty();
    let has_a_tree = |wanted: bool| is_green.iter().any(|(tree, green)| *green == wanted && holds_it(tree));
    let was_sent_back = world.dev_turns(id) > 1;
    let is_rejected = world.log.join(format!("reject-{id}")).exists();
    assert!(has_a_tree(!was_sent_back), "item {id}: {:?}", world.calls());
    assert_eq!(world.landed().contains(&id.into()), !was_sent_back && !is_rejected, "item {id}");
    match (was_sent_back, is_rejected) {
        (true, _) => "red",
        (false, true) => "rejected",
        (false, false) => "shipped",
    }
}

#[test]
fn invariant_1_the_verdict_on_every_tree_is_that_of_a_fresh_clone() {
    let Some(_) = require("cc").and(require("make")) else { return };
    let fates: Vec<_> = SEEDS.into_iter().flat_map(play).collect();
    for fate in ["red", "rejected", "shipped"] {
        assert!(fates.iter().filter(|it| **it == fate).count() >= 3, "too few were {fate}: {fates:?}");
    }
}
