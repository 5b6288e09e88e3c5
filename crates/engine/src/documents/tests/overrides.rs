use std::fs;

use super::*;

fn load(name: &str, bytes: impl AsRef<[u8]>) -> Result<Templates, TemplateError> {
    let checkout = tempfile::tempdir().unwrap();
    let folder = checkout.path().join(".shipwheel/templates");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(name), bytes).unwrap();
    Templates::load(checkout.path())
}

#[test]
fn an_override_replaces_one_document_however_it_was_saved() {
    let source = "# {{ title }}\n\n{% for round in rounds %}\n- {{ round.number }}\n{% endfor %}\n";
    let windows = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [source.as_bytes(), windows.as_bytes(), &utf16] {
        let templates = load("progress.md", bytes).unwrap();
        let progress = templates.render(Document::Progress, &sample()).unwrap();
        assert_eq!(progress, "# Retry failed webhooks\n\n- 1\n- 2\n- 3\n");
        assert_eq!(templates.render(Document::Review, &sample()).unwrap(), include_str!("expected/review.md"));
    }
}

#[test]
fn a_copy_of_a_built_in_template_is_a_valid_override() {
    for document in Document::ALL {
        let templates = load(document.file_name(), document.built_in_template()).unwrap();
        assert_eq!(templates.render(document, &sample()).unwrap(), render(document, &sample()));
    }
}

#[test]
fn a_broken_override_is_found_at_load_with_its_line() {
    for mistake in ["{% endif %}", "{{ round.nmber }}", "{{ round.number | nope }}", "{% include 'gone.md' %}"] {
        let error = load("review.md", format!("{{% for round in rounds %}}\n{mistake}\n{{% endfor %}}")).unwrap_err();
        assert!(error.to_string().starts_with(".shipwheel/templates/review.md:2: "), "{error}");
    }
    assert_eq!(
        load("review.md", b"caf\xe9").unwrap_err().to_string(),
        ".shipwheel/templates/review.md: it is not valid UTF-8 text; save it as UTF-8"
    );
}

#[test]
fn a_misnamed_override_is_refused_and_other_files_are_left_alone() {
    for name in ["test-report.md", "Test_Report.md", "test_reprot.md", "test_report"] {
        assert_eq!(load(name, "").unwrap_err().hint, "rename it to test_report.md, or move it out of this folder");
    }
    for name in ["README.md", "review.md~", "._review.md", ".DS_Store"] {
        assert!(load(name, b"\xff{%").is_ok());
    }
}
