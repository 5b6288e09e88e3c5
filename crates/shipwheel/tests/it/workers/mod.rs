//! Runs whose turns and checks go to workers, through the real Temporal server.

mod cluster;
mod confinement;
mod crashes;
mod set_up;
mod shipping;
mod stepping_in;
