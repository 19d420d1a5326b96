mod access;
mod datacenters;
mod jobs;
mod life_cycle;
mod recovery;
mod removals;
mod upgrade;
