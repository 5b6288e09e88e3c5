//! An MCP server with one tool, which takes the answer from an agent that has no structured output of its own.
//!
//! It only checks the call. The answer is read from the agent's output, like any other call's input.

use std::ffi::OsStr;
use std::io::{self, Write};

use serde_json::{Value, json};

use super::protocol::{Context, list, text};
use super::schema;

pub(crate) const FLAG: &str = "--internal-answer";
pub(super) const SERVER: &str = "shipwheel";
pub(super) const TOOL: &str = "answer";

/// The command that starts the server.
pub(super) fn command(context: &Context) -> io::Result<Vec<String>> {
    let schema = context.step.file("schema.json", &schema::plain(context.turn.schema).to_string())?;
    Ok(vec![context.host.exe.display().to_string(), FLAG.into(), schema])
}

/// For the end of the system prompt. `tool` is the agent's name for it.
pub(super) fn instruction(tool: &str) -> String {
    format!("When your work is done, give your structured answer by calling `{tool}`. Then end your turn.")
}

pub(crate) fn serve(schema_file: &OsStr) -> io::Result<()> {
    let schema: Value = serde_json::from_slice(&std::fs::read(schema_file)?)?;
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?).unwrap_or_default();
        let Some(id) = request.get("id") else { continue };
        let reply = match result(&request, &schema) {
            Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            None => json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}}),
        };
        io::stdout().write_all(format!("{reply}\n").as_bytes())?;
    }
    Ok(())
}

fn result(request: &Value, schema: &Value) -> Option<Value> {
    let params = &request["params"];
    Some(match text(&request["method"]) {
        "initialize" => json!({
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": SERVER, "version": env!("CARGO_PKG_VERSION")},
        }),
        "ping" => json!({}),
        "tools/list" => {
            json!({"tools": [{"name": TOOL, "description": "Gives your final answer.", "inputSchema": schema}]})
        }
        "tools/call" => {
            // The engine checks the rest, but there a mistake costs a whole turn.
            let missing = list(&schema["required"]).iter().map(text).find(|name| params["arguments"][name].is_null());
            let said = missing.map_or("Accepted.".into(), |name| format!("`{name}` is missing. Call this again."));
            json!({"content": [{"type": "text", "text": said}], "isError": missing.is_some()})
        }
        _ => return None,
    })
}
