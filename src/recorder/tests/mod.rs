mod helm;
mod kinds;
mod metrics;
mod model;
mod rollback;
mod simulation;
mod usage;
mod whose_fault;
