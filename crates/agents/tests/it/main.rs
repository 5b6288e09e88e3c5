mod captures;
mod claude;
mod codex;
mod command;
mod providers;
mod sandbox;
mod supervisor;
mod world;
