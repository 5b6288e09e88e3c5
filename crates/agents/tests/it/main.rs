#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports, reason = "some tests are for Linux alone"))]

mod captures;
mod claude;
mod codex;
mod command;
mod conversations;
mod network;
mod providers;
mod sandbox;
mod supervisor;
mod toolchains;
mod tools;
mod whole;
mod world;
