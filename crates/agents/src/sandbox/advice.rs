//! Words what the sandbox refused as the settings that would allow it.

use std::collections::BTreeMap;

use shipwheel_core::events::{Refusal, RefusalKind};

/// Each list that has to grow to allow all of `refused`, by its key and with its whole new value.
pub fn lists_allowing(refused: &[Refusal]) -> BTreeMap<&str, Vec<toml::Value>> {
    let mut lists = BTreeMap::<&str, Vec<toml::Value>>::new();
    for refusal in refused {
        let list = lists.entry(&refusal.key).or_default();
        for entry in refusal.present.iter().chain([&refusal.entry]) {
            let port = entry.parse::<i64>().ok().filter(|_| refusal.kind == RefusalKind::Port);
            let value = port.map_or_else(|| entry.as_str().into(), toml::Value::from);
            if !list.contains(&value) {
                list.push(value);
            }
        }
    }
    lists
}

/// The same, as the lines of a config file.
pub fn lines_allowing(refused: &[Refusal]) -> String {
    let mut lines = String::new();
    let mut last_table = "";
    for (key, list) in lists_allowing(refused) {
        let (table, name) = key.rsplit_once('.').unwrap_or_default();
        if table != last_table {
            lines += &format!("[{table}]\n");
            last_table = table;
        }
        lines += &format!("{name} = {}\n", toml::Value::Array(list));
    }
    lines
}

/// Names each refusal, then the lines that allow them. Empty if there is none.
pub(crate) fn advice(refused: &[Refusal]) -> String {
    if refused.is_empty() {
        return String::new();
    }
    let named: String = refused.iter().map(|refusal| format!("shipwheel: {refusal}\n")).collect();
    let lines = lines_allowing(refused);
    format!(
        "{named}The user can allow that with these lines in .shipwheel/config.toml, then `shipwheel trust`:\n{lines}"
    )
}
