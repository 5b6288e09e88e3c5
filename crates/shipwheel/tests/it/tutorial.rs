//! Runs the tutorial's commands, and compares what they print. After a change that is meant, run this with `UPDATE_DOCS=1`.

use std::path::Path;

use regex::Regex;

use crate::world::World;

const AGENTS: &str = r#"
add() {
    printf '\ndef %s:\n    return %s\n' "$1" "$2" >>tab.py
    printf '\n    def test_%s(self):\n        self.assertEqual(tab.%s, %s)\n' "${1%%(*}" "$3" "$4" >>test_tab.py
}
dev() {
    case $ITEM$CALL in
    11) add 'tip(amount, percent)' 'amount * (100 + percent) / 100' 'tip(50, 10)' 55; finished ;;
    21) verdict '{"status": "question", "summary": "Not begun.", "question": "Who pays the odd cent?"}' ;;
    22) add 'split(cents)' '[cents - cents // 2, cents // 2]' 'split(5)' '[3, 2]'; finished ;;
    esac
}"#;

#[test]
fn the_tutorial_is_true() {
    let mut world = World::bare();
    world.agent(AGENTS).detect_checks().sh("rm -r .git .shipwheel README.md");
    let binary = Path::new(env!("CARGO_BIN_EXE_shipwheel")).parent().unwrap();
    world.env.push(("PATH".into(), format!("{}:/usr/bin:/bin", binary.display())));

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/tutorial.md");
    let page = std::fs::read_to_string(path).unwrap();
    let transcript = |line: &str| format!("$ {line}\n{}\n", world.sh(&format!("{line} 2>&1")));
    let printed =
        Regex::new(r"(?s)```(sh|console)\n(.*?)```").unwrap().replace_all(&page, |block: &regex::Captures| {
            if &block[1] == "sh" {
                world.sh(&block[2]);
                return block[0].to_owned();
            }
            let commands = block[2].lines().filter_map(|line| line.strip_prefix("$ "));
            format!("```console\n{}```", commands.map(transcript).collect::<String>())
        });
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, printed.as_ref()).unwrap();
    }
    let hashes = Regex::new(r"\b[0-9a-f]{8}\b").unwrap();
    assert!(hashes.replace_all(&printed, "") == hashes.replace_all(&page, ""), "the tutorial differs from:\n{printed}");
}
