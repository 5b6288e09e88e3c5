mod backlog;
mod forge;
