//! Internal to podvitals: records shared by the probe and its loader.
