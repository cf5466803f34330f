//! Internal to podvitals: the pure fold from observations to timelines.
