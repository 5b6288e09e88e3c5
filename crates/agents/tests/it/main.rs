mod command;
mod world;
