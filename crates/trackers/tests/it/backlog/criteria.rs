use shipwheel_core::criteria::extract;

#[test]
fn items_under_any_form_of_the_heading_are_the_criteria() {
    let headings = [
        "## Acceptance Criteria",
        "### ACCEPTANCE CRITERIA:",
        "# success criteria",
        "## 3. ✅ Definition of Done",
        "**Acceptance criteria**",
        "**Acceptance Criteria:**",
        "Acceptance criteria:",
        "Text.\nDone when:",
        "Acceptance Criteria\n---",
        "## 验收标准",
        "**成功标准：**",
        "## 四、验收条件 (Acceptance)",
    ];
    for heading in headings {
        let text =
            format!("- [ ] other\n\n{heading}\n\n- [x] Uses `Vec<T>`\n- Wraps\n  over lines\n\n# Notes\n- note\n");
        assert_eq!(extract(&text), ["Uses `Vec<T>`", "Wraps over lines"], "{heading}");
    }
}

#[test]
fn a_section_takes_its_subsections_and_a_label_only_its_list() {
    assert_eq!(extract("## Success Criteria\n### API\n1. a\n   - b\n### UI\n- c\n## Risks\n- d"), ["a", "b", "c"]);
    assert_eq!(extract("**Acceptance:**\n- a\n\n**Notes:**\n- b"), ["a"]);
    assert_eq!(extract("- Acceptance criteria:\n  - a\n- Size: small"), ["a"]);
    assert_eq!(extract("## Acceptance criteria\n- Dependencies\n- a\n\nDepends on:\n- #3"), ["Dependencies", "a"]);
}

#[test]
fn without_a_heading_the_checkboxes_count_but_not_dependencies() {
    let text = "- plain\n- [ ] a\n- [ ] Blocked by #3\n- [ ] Requires a login\n\n## Depends on\n- [x] #9 Store\n";
    assert_eq!(extract(text), ["a", "Requires a login"]);
    assert_eq!(extract("# Show the acceptance criteria\n\n- not one\n"), [""; 0]);
}

#[test]
fn examples_comments_and_struck_items_are_no_criteria() {
    let text =
        "```\n## Acceptance Criteria\n- a\n```\n## Acceptance Criteria\n<!-- - b -->\n- [ ] ~~c~~\n- [ ] d\n- [ ]\n";
    assert_eq!(extract(text), ["d"]);
}

#[test]
fn pasted_and_full_width_spaces_lose_no_criterion() {
    for space in ["\u{a0}", "\u{3000}"] {
        assert_eq!(extract(&"## Acceptance Criteria\n- [ ] a b \n- c".replace(' ', space)), ["a b", "c"]);
    }
}
