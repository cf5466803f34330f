//! Internal to podvitals: the probe and cgroup files as a source of observations.
